"""The default `insulator inspect` against SAHI's slices, and against its own plain float32 PyTorch.

python -m benchmarks.speed.inspect_flight SET [WEIGHTS]

SET is as in benchmarks.accuracy.inspection. SAHI gets the same weights in OpenVINO too, so that row compares the
searches alone. The slower row uses every third photo. Loading is timed apart. Needs `pip install sahi`, and nothing
running beside it.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.accuracy.inspection import Labels, count_found, inspected, read_set
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.model import Model, load_model
from insulator_plugins.inference.photo import CONF
from insulator_plugins.inference.results import Detection
from insulator_plugins.ultralytics.hooks.offline import keep_offline
from insulator_plugins.zoo.weights import DEFAULT_FOR_INSPECTION

SLICE, OVERLAP = 640, 0.2

Search = Callable[[Sequence[Path]], list[list[Detection]]]  # Each photo's defects.


def ours(model: Model) -> Search:
    return lambda photos: [result.defects for result in inspected(photos, model)]


def sliced(weights: str, defect_classes: Sequence[str], scratch: str) -> Search:
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction
    from ultralytics import YOLO

    yolo = YOLO(weights)
    yolo.model.pt_path = str(Path(scratch, "model.pt"))  # The host exports beside this.
    export = YOLO(yolo.export(format="openvino", dynamic=True), task="detect")
    model = AutoDetectionModel.from_pretrained("ultralytics", model=export, confidence_threshold=CONF, image_size=SLICE)

    def defects(photo: Path) -> list[Detection]:
        found = get_sliced_prediction(str(photo), model, SLICE, SLICE, OVERLAP, OVERLAP, verbose=0)
        return [
            Detection(one.category.name, one.score.value, Rect(*map(round, one.bbox.to_xyxy())))
            for one in sorted(found.object_prediction_list, key=lambda one: -one.score.value)
            if one.category.name in defect_classes
        ]

    return lambda photos: list(map(defects, photos))


def timed(work: Callable[[], Any]) -> tuple[Any, float, float]:
    """What it returns, its seconds, and its CPU seconds."""
    started, cpu_started = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - started, time.process_time() - cpu_started


def row(name: str, search: Search, labelled: dict[Path, Labels], default_seconds: float | None = None) -> float:
    defects, seconds, cpu = timed(lambda: search(list(labelled)))
    found = sum(map(count_found, defects, labelled.values()))
    counts = f"{len(labelled)} | {found} of {sum(map(len, labelled.values()))} | {sum(map(len, defects)) - found}"
    ratio = f"{seconds / default_seconds:.1f}x" if default_seconds else ""
    print(f"| {name} | {counts} | {seconds / len(labelled):.2f} | {cpu / len(labelled):.2f} | {ratio} |", flush=True)
    return seconds


def main(labelled_set: str, weights: str = DEFAULT_FOR_INSPECTION) -> None:
    keep_offline()

    plain, plain_loading, _ = timed(lambda: load_model(Path(weights), float32=True))
    default, loading, _ = timed(lambda: load_model(Path(weights)))
    labelled = read_set(labelled_set, default)
    some = dict(list(labelled.items())[::3])
    with TemporaryDirectory() as scratch:
        sahi = sliced(weights, default.defect_classes(), scratch)
        print(
            f"\nLoading takes {loading:.1f} s for {default.runtime}, and {plain_loading:.1f} s for {plain.runtime}.\n"
        )
        print("| search | photos | found | false positives | s a photo | CPU s a photo | default is faster by |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        row(f"SAHI, {SLICE} px slices", sahi, labelled, row("default", ours(default), labelled))
    torch.set_num_threads(len(os.sched_getaffinity(0)))  # As many as OpenVINO may use. The host leaves one out.
    row("`--float32`", ours(plain), some, row("default", ours(default), some))


if __name__ == "__main__":
    main(*sys.argv[1:])
