"""Count duplicate boxes at `yolo predict`'s default settings, with hard NMS and with Soft-NMS.

    python -m benchmarks.accuracy.duplicate_boxes DATASET WEIGHTS...

A duplicate is a further detection of a labelled val box that already has one, at IoU 0.5 or more.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_iou
from ultralytics import YOLO

from insulator_plugins.comparison.evaluate import Split, read_split

SETTINGS = {
    "hard NMS": {"soft_nms": False},
    "Soft-NMS": {"soft_nms": True},
    "Soft-NMS, decay alone": {"soft_nms": True, "iou": 1.0},
}


def count(weights: str, split: Split, options: dict) -> tuple[int, int]:
    """The labelled boxes found, and the duplicates."""
    model, found, hits = YOLO(weights), 0, 0
    for photo, labelled in zip(split.photos, split.labelled, strict=True):
        boxes = model.predict(photo, verbose=False, **options)[0].boxes.cpu()
        names = np.array([model.names[label] for label in boxes.cls.int().tolist()], str)
        same_class = names[:, None] == np.array(split.classes)[labelled.labels]
        overlaps = box_iou(boxes.xyxy, torch.from_numpy(labelled.boxes)).numpy() * same_class
        nearest = [row.argmax() for row in overlaps if (row >= 0.5).any()]
        found, hits = found + len(set(nearest)), hits + len(nearest)
    return found, hits - found


if __name__ == "__main__":
    split = read_split(Path(sys.argv[1]), "val")
    for weights in sys.argv[2:]:
        for name, options in SETTINGS.items():
            found, duplicates = count(weights, split, options)
            print(f"{weights}, {name}: {found} boxes found, {duplicates} duplicates")
