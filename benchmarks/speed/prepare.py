"""How the time of `insulator prepare` grows with ten times the input, on the kinds of source that strain it.

python -m benchmarks.speed.prepare [SOURCE ...]

Each SOURCE, a labelled dataset of your own, is timed too. Needs Linux or macOS.
"""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from insulator_plugins.datasets.prepare import prepare

FEW = 500
SIDE = 64  # Small photos, so that decoding does not hide what grows faster.
ROW = "0 0.5 0.5 0.3 0.3\n"
OBJECT = "<object><name>0</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"


def scene(seed: int) -> np.ndarray:
    cells = np.random.default_rng(seed).integers(40, 160, (6, 6), np.uint8)
    return np.array(Image.fromarray(cells).resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def save(folder: Path, name: str, pixels: np.ndarray, rows: str = ROW, exif: Image.Exif | bytes = b"") -> None:
    photo, labels = folder / "images" / f"{name}.jpg", folder / "labels" / f"{name}.txt"
    for path in (photo, labels):
        path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(photo, quality=90, exif=exif)
    labels.write_text(rows, "ascii")


def different_photos(folder: Path, count: int) -> None:
    for number in range(count):
        save(folder, str(number), scene(number))


def one_scene_with_moving_objects(folder: Path, count: int) -> None:
    for number, places in enumerate(np.random.default_rng(0).integers(0, SIDE - 4, (count, 2, 2))):
        pixels = scene(0)
        for x, y in places:
            pixels[y : y + 4, x : x + 4] = 255
        save(folder, str(number), pixels)


def copies_of_one_photo(folder: Path, count: int) -> None:
    different_photos(folder / "others", 2)
    for number, noise in enumerate(np.random.default_rng(0).integers(0, 4, (count, SIDE, SIDE), np.uint8)):
        save(folder, str(number), scene(2) + noise)


def shots_from_three_places(folder: Path, count: int) -> None:
    for number in range(count):
        tags = Image.Exif()
        tags[IFD.GPSInfo] = {
            GPS.GPSLatitudeRef: "N",
            GPS.GPSLatitude: (55, number % 3, number % 50 / 100),
            GPS.GPSLongitudeRef: "E",
            GPS.GPSLongitude: (48, 0, number % 70 / 100),
        }
        tags[IFD.Exif] = {Base.DateTimeOriginal: f"2024:05:01 12:{number * 20 // count:02}:{number % 60:02}"}
        save(folder, str(number), scene(number), exif=tags)


def eight_names_in_many_folders(folder: Path, count: int) -> None:
    for number in range(count):
        save(folder, f"tower_{number // 8}/frame_{number % 8}", scene(number))


def boxes_of_one_photo_in_two_files(folder: Path, count: int) -> None:
    different_photos(folder, 2)
    corners = np.random.default_rng(0).integers(0, 1990, (count, 2))
    rows = "".join(f"0 {(x + 5) / 2000} {(y + 5) / 2000} 0.005 0.005\n" for x, y in corners)
    save(folder, "full", np.zeros((2000, 2000), np.uint8), rows)
    objects = "".join(OBJECT.format(x, y, x + 10, y + 10) for x, y in corners)
    (folder / "labels/full.xml").write_text(f"<annotation>{objects}</annotation>", "ascii")


GENERATORS: list[Callable[[Path, int], None]] = [
    different_photos,
    one_scene_with_moving_objects,
    copies_of_one_photo,
    shots_from_three_places,
    eight_names_in_many_folders,
    boxes_of_one_photo_in_two_files,
]


def measure(source: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes. Python's start is left out, as it would flatter the growth."""
    with TemporaryDirectory() as scratch:
        start = time.process_time()
        prepare(source, Path(scratch) / "out")
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 1e6


def measure_alone(source: Path) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:  # A new one, for its own peak memory.
        return process.submit(measure, source).result()


def main() -> None:
    for source in map(Path, sys.argv[1:]):
        print("{}: {:.1f} CPU s, {:.0f} MB\n".format(source.name, *measure_alone(source)))
    print(f"| source | CPU s for {FEW} | for {10 * FEW:,} | ratio | peak MB |\n|---|--:|--:|--:|--:|")
    for generate in GENERATORS:
        with TemporaryDirectory() as few, TemporaryDirectory() as many:
            generate(Path(few), FEW)
            generate(Path(many), 10 * FEW)
            (short, _), (long, peak) = measure_alone(Path(few)), measure_alone(Path(many))
        name = generate.__name__.replace("_", " ")
        print(f"| {name} | {short:.2f} | {long:.2f} | {long / short:.1f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
