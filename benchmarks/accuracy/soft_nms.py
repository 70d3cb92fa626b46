"""Soft-NMS at its defaults against hard NMS at two IoU thresholds, on val.

    python -m benchmarks.accuracy.soft_nms DATASET WEIGHTS

Gains have 95% intervals over paired resamples of the photos. Boxes are counted at `yolo predict`'s confidence: a
duplicate is a further detection of a labelled box that already has one, at IoU 0.5 or more.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_iou
from ultralytics import YOLO

from benchmarks.accuracy.model_card import row, score
from insulator_plugins.comparison.evaluate import Split, detect, read_split
from insulator_plugins.comparison.statistics import over_photos

SETTINGS = {
    "Soft-NMS": {"soft_nms": True},
    "Hard NMS at IoU 0.7": {"soft_nms": False, "iou": 0.7},
    "Hard NMS at IoU 0.5": {"soft_nms": False, "iou": 0.5},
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
    dataset, weights = sys.argv[1:]
    split = read_split(Path(dataset), "val")
    scores = {name: score(detect(weights, split, **options), split)["mAP50"] for name, options in SETTINGS.items()}
    print(row("NMS", ["mAP50", "Soft-NMS's gain", "Boxes found", "Duplicates"]), "|---|--:|--:|--:|--:|", sep="\n")
    for name, options in SETTINGS.items():
        gain = "" if options["soft_nms"] else f"{over_photos(scores['Soft-NMS'] - scores[name]):+.3f}"
        print(row(name, [f"{scores[name][0]:.3f}", gain, *map(str, count(weights, split, options))]))
