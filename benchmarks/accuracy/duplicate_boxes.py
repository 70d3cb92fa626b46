"""Count duplicate boxes at `yolo predict`'s default settings, with hard NMS and with Soft-NMS.

    python -m benchmarks.accuracy.duplicate_boxes DATASET WEIGHTS...

A duplicate is a further detection of a labelled val box that already has one, at IoU 0.5 or more.
"""

import sys
from pathlib import Path

from benchmarks.accuracy.predictions import hits, labelled_and_found

SETTINGS = {
    "hard NMS": {"soft_nms": False},
    "Soft-NMS": {"soft_nms": True},
    "Soft-NMS, decay alone": {"soft_nms": True, "iou": 1.0},
}


def count(weights: str, dataset: Path, options: dict) -> tuple[int, int]:
    """The labelled boxes found, and the duplicates."""
    photos = [hits(*photo) for photo in labelled_and_found(weights, dataset, "val", **options)]
    found = sum(len(set(photo)) for photo in photos)
    return found, sum(map(len, photos)) - found


if __name__ == "__main__":
    for weights in sys.argv[2:]:
        for name, options in SETTINGS.items():
            found, duplicates = count(weights, Path(sys.argv[1]), options)
            print(f"{weights}, {name}: {found} boxes found, {duplicates} duplicates")
