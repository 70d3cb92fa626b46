"""Speed and memory of `insulator prepare`, on generated photos and on ten times as many.

python -m benchmarks.speed.prepare [SOURCE ...]

Each SOURCE, a labelled dataset of your own, is timed too. Needs Linux or macOS.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from insulator_plugins.datasets.prepare import prepare

PHOTOS = 500
SIZE = (640, 480)
LABELS = (
    "<annotation><object><name>{}</name><bndbox>"
    "<xmin>100</xmin><ymin>100</ymin><xmax>400</xmax><ymax>200</ymax></bndbox></object></annotation>"
)


class Result(NamedTuple):
    photos: int
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def generate(folder: Path, seed: int) -> None:
    """PHOTOS grainy JPEGs with Pascal VOC labels. Every fourth is a flipped copy."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(seed)
    grain = Image.fromarray(random.integers(0, 40, (*SIZE[::-1], 3), np.uint8))
    for number in range(PHOTOS):
        if number % 4 < 3:
            scene = Image.fromarray(random.integers(0, 216, (6, 8, 3), np.uint8))
            photo = ImageChops.add(scene.resize(SIZE, Image.Resampling.BILINEAR), grain)
        else:
            photo = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        path = folder / f"{seed}-{number}.jpg"
        photo.save(path, quality=80)
        path.with_suffix(".xml").write_text(LABELS.format("insulator" if number % 9 else "defect"), "ascii")


def measure(source: Path) -> Result:
    """Leaves out Python's start, which would flatter the growth from few photos to many."""
    with TemporaryDirectory() as scratch:
        wall, cpu = time.perf_counter(), time.process_time()
        prepared = prepare(source, Path(scratch) / "out")
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Result(sum(map(len, prepared.splits.values())), wall, cpu, peak / 1e6)


def report(name: str, source: Path) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:  # A new one, for its own peak memory.
        photos, wall, cpu, peak = result = process.submit(measure, source).result()
    print(f"| {name} | {photos:,} | {wall:.1f} | {cpu:.1f} | {photos / wall:.0f} | {peak:.0f} |")
    return result


def main() -> None:
    print("| source | photos | wall s | CPU s | photos a second | peak MB |\n|---|---|---|---|---|---|")
    for source in map(Path, sys.argv[1:]):
        report(source.name, source)
    with TemporaryDirectory() as scratch:
        for seed in range(10):
            generate(Path(scratch, str(seed)), seed)
        few, many = report("generated", Path(scratch, "0")), report("generated", Path(scratch))
    print(
        f"\nTen times the photos took {many.wall_seconds / few.wall_seconds:.1f} times the wall time "
        f"and {many.cpu_seconds / few.cpu_seconds:.1f} times the CPU time."
    )


if __name__ == "__main__":
    main()
