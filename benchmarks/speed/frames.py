"""The time that `YOLO.predict` takes for a frame, from pixels in memory to boxes, in each format.

    python -m benchmarks.speed.frames DATASET MODELS

MODELS is a folder for the checkpoints and exports, which a later run takes up again. Run it once under
`taskset -c 0` and once on all cores, with nothing beside it.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from ultralytics import YOLO

from benchmarks.speed.peers import OURS, PEERS, checkpoint
from benchmarks.speed.timing import spread
from insulator_plugins.comparison.evaluate import take_turns

PAPERS = ("mnv1_yolov4_scse", "mnv1_yolov4", "yolov5s_eca_bifpn", "yolov5su")
CASES = {  # the size, and the export's arguments
    "PyTorch, 416 px": (416, None),
    "PyTorch, 640 px": (640, None),
    "PyTorch, 1280 px": (1280, None),
    "TorchScript, 640 px": (640, {"format": "torchscript"}),
    "ONNX, 640 px": (640, {"format": "onnx"}),
    "OpenVINO, 640 px": (640, {"format": "openvino"}),
    "OpenVINO INT8, 416 px": (416, {"format": "openvino", "quantize": 8, "fraction": 0.1}),
    "OpenVINO INT8, 640 px": (640, {"format": "openvino", "quantize": 8, "fraction": 0.1}),
}
ROUNDS = 15


def model_file(name: str, case: str, dataset: Path, models: Path) -> Path:
    size, export = CASES[case]
    weights = checkpoint(name, dataset, models / name / (case if export else "").replace(" ", "_").replace(",", ""))
    if export is None:
        return weights
    if not (done := weights.with_name("exported.txt")).exists():
        calibration = {"data": dataset / "data.yaml"} if "quantize" in export else {}
        done.write_text(Path(YOLO(weights).export(imgsz=size, **export, **calibration)).name, encoding="utf-8")
    return weights.with_name(done.read_text(encoding="utf-8"))


def time_case(names: tuple[str, ...], case: str, dataset: Path, models: Path) -> dict[str, np.ndarray]:
    size = CASES[case][0]
    # Square, because an export pads every frame to a square and PyTorch does not.
    frame = np.array(Image.open(min((dataset / "images/val").iterdir())).convert("RGB").resize((size, size)))
    loaded = {name: YOLO(model_file(name, case, dataset, models), task="detect") for name in names}
    candidates = {name: partial(model.predict, frame, imgsz=size, verbose=False) for name, model in loaded.items()}
    for warm_up in candidates.values():
        warm_up()
    torch.set_num_threads(len(os.sched_getaffinity(0)))  # the host leaves one core out
    return take_turns(candidates, ROUNDS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path, help="a folder made by `insulator prepare`")
    parser.add_argument("models", type=Path)
    args = parser.parse_args()
    places = args.dataset.absolute(), args.models.absolute()

    lines = [f"| ms a frame | {' | '.join((OURS, *PEERS))} | against the faster |", "|---|--:|--:|--:|--:|"]
    for case in CASES:
        times = time_case((OURS, *PEERS), case, *places)
        faster = min((times[name] for name in PEERS), key=np.median)
        medians = " | ".join(f"{np.median(values):.1f}" for values in times.values())
        lines.append(f"| {case} | {medians} | {spread(faster / times[OURS], '.2f')} |")
    times = time_case((*PAPERS, "insulator_base"), "PyTorch, 640 px", *places)
    lines += ["", "| PyTorch, 640 px | ms a frame |", "|---|--:|"]
    lines += [f"| {name} | {spread(values, '.0f')} |" for name, values in times.items()]
    lines.append(f"| the dense {PAPERS[1]} over {PAPERS[0]} | {spread(times[PAPERS[1]] / times[PAPERS[0]], '.2f')} |")
    print(f"\n{torch.get_num_threads()} threads\n", *lines, sep="\n")
