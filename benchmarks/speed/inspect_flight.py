"""Memory of `insulator inspect` from 50 to 500 photos, and the share of its time in which the model waits.

python -m benchmarks.speed.inspect_flight WEIGHTS PHOTOS

The photos are repeated under new names. The runs share a process, so a row's peak memory is the highest
so far. Needs Linux, and nothing running beside it.
"""

import resource
import sys
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from insulator_plugins.imaging.photos import list_photos
from insulator_plugins.imaging.tiles import TILE_SIZE
from insulator_plugins.inspection.inspect import inspect
from insulator_plugins.runners.model import Model, Prediction
from insulator_plugins.runners.ultralytics_model import load_model

RUNS = ((50, None), (500, None), (10, TILE_SIZE))


def measure(model: Model, originals: list[Path], count: int, tile_size: int | None) -> str:
    in_model = 0.0

    def timed(picture: Image.Image, conf: float) -> list[Prediction]:
        nonlocal in_model
        started = time.perf_counter()
        predictions = list(model.detect(picture, conf))
        in_model += time.perf_counter() - started
        return predictions

    with TemporaryDirectory() as scratch:
        for number, original in enumerate(islice(cycle(originals), count)):
            Path(scratch, f"{number}{original.suffix}").symlink_to(original.resolve())
        started, cpu_started = time.perf_counter(), time.process_time()
        inspect(Path(scratch), replace(model, detect=timed), Path(scratch, "report"), tile_size=tile_size)
        total, cpu = time.perf_counter() - started, time.process_time() - cpu_started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    outside = 1 - in_model / total
    return f"| {count} | {tile_size or 'none'} | {total / count:.3f} | {cpu / count:.3f} | {outside:.0%} | {peak:.0f} |"


def main() -> None:
    model, originals = load_model(Path(sys.argv[1])), list_photos(Path(sys.argv[2]))
    print("| photos | tiles | s a photo | CPU s a photo | the model waits | peak MB |\n|---|---|---|---|---|---|")
    for count, tile_size in RUNS:
        print(measure(model, originals, count, tile_size), flush=True)


if __name__ == "__main__":
    main()
