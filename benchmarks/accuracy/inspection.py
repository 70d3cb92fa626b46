"""What `insulator inspect` finds in labelled photos, and what else it marks.

python -m benchmarks.accuracy.inspection SET... [--model WEIGHTS] [--no-read-discs] [--no-close-look] [--float32]

A SET is a folder of photos whose YOLO labels are in the matching labels/ folder, or a text file that lists photos.
A photo with no label file is healthy. Write SET=CLASS,... if its classes are not numbered like the model's.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from insulator_plugins.imaging.photos import PhotoFile, list_photos
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.model import Model, load_model
from insulator_plugins.inference.results import JUDGED, Detection, PhotoResult
from insulator_plugins.inspection import inspect_flight
from insulator_plugins.zoo.weights import DEFAULT_FOR_INSPECTION

IOU = 0.25  # Labellers draw a missing disc in very different sizes.

Labels = list[tuple[str, Rect]]


def read_set(argument: str, model: Model) -> dict[Path, Labels]:
    """Each photo's labelled defects."""
    name, _, listed = argument.partition("=")
    source, classes = Path(name), listed.split(",") if listed else model.classes
    photos = (
        list_photos(source) if source.is_dir() else [source.parent / row for row in source.read_text("utf-8").split()]
    )
    return {photo: [one for one in _labels(photo, classes) if one[0] in model.defect_classes()] for photo in photos}


def _labels(photo: Path, classes: Sequence[str]) -> Labels:
    file = Path("/labels/".join(photo.resolve().as_posix().rsplit("/images/", 1))).with_suffix(".txt")
    rows = np.array(file.read_text("ascii").split() if file.exists() else [], float).reshape(-1, 5)
    boxes = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2]) * (PhotoFile(photo).size * 2)
    return [(classes[int(row[0])], Rect(*map(round, box))) for row, box in zip(rows, boxes, strict=True)]


def count_found(defects: Sequence[Detection], labels: Labels) -> int:
    """Each label is claimed once, by the surest box of its class."""
    left = list(labels)
    for defect in defects:
        overlaps = {label: label[1].iou(defect.box) for label in left if label[0] == defect.name}
        if max(overlaps.values(), default=0) >= IOU:
            left.remove(max(overlaps, key=overlaps.__getitem__))
    return len(labels) - len(left)


def inspected(photos: Sequence[Path], model: Model, **options) -> list[PhotoResult]:
    """Through the command's own code, from the files to a written report."""
    with TemporaryDirectory() as scratch:
        (card := Path(scratch, "card")).mkdir()
        for number, photo in enumerate(photos):
            (card / f"{number:06}{photo.suffix}").symlink_to(photo.resolve())
        return inspect_flight(card, Path(scratch, "report"), model=model, **options).photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--model", type=Path, default=DEFAULT_FOR_INSPECTION)
    parser.add_argument("--close-look", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--read-discs", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--tile-size", type=int)
    parser.add_argument("--float32", action="store_true")
    options = parser.parse_args()

    model = load_model(options.model, float32=options.float32)
    print(f"{model.name} with {model.runtime}\n")
    print("| set | defects found | false positives | healthy photos with a box | photos not judged | strings counted |")
    print("|---|--:|--:|--:|--:|--:|")
    settings = {name: getattr(options, name) for name in ("close_look", "read_discs", "tile_size")}
    for argument in options.sets:
        labelled = read_set(argument, model)
        results = inspected(list(labelled), model, **settings)
        pairs = list(zip(results, labelled.values(), strict=True))
        found = sum(count_found(result.defects, labels) for result, labels in pairs)
        healthy = [result for result, labels in pairs if not labels]
        strings = [string for result in results for string in result.insulators]
        cells = (
            argument,
            f"{found} of {sum(map(len, labelled.values()))}",
            sum(len(result.defects) for result in results) - found,
            f"{sum(bool(result.defects) for result in healthy)} of {len(healthy)}",
            f"{sum(result.status not in JUDGED for result in results)} of {len(results)}",
            f"{sum(string.discs is not None for string in strings)} of {len(strings)}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
