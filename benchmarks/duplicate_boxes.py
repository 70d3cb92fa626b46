"""Count duplicate boxes at `yolo predict`'s default settings, with hard NMS and with Soft-NMS.

    python benchmarks/duplicate_boxes.py DATASET WEIGHTS...

A duplicate is a further detection of a labelled val box that already has one, at IoU 0.5 or more.
"""

import json
import sys
from pathlib import Path

import torch
from torchvision.ops import box_convert, box_iou
from ultralytics import YOLO

SETTINGS = {
    "hard NMS": {"soft_nms": False},
    "Soft-NMS": {"soft_nms": True},
    "Soft-NMS, decay alone": {"soft_nms": True, "iou": 1.0},
}


def count(weights: str, dataset: Path, options: dict) -> tuple[int, int]:
    """The labelled boxes found, and the duplicates."""
    truth = json.loads((dataset / "annotations/val.json").read_bytes())
    model, found, matches = YOLO(weights), 0, 0
    for photo in truth["images"]:
        if labels := [label for label in truth["annotations"] if label["image_id"] == photo["id"]]:
            boxes = model.predict(dataset / "images/val" / photo["file_name"], verbose=False, **options)[0].boxes.cpu()
            labelled = box_convert(torch.tensor([label["bbox"] for label in labels]), "xywh", "xyxy")
            same_class = boxes.cls[:, None] == torch.tensor([label["category_id"] - 1 for label in labels])
            overlap, nearest = (box_iou(boxes.xyxy, labelled) * same_class).max(dim=1)
            matches += int((overlap >= 0.5).sum())
            found += len(nearest[overlap >= 0.5].unique())
    return found, matches - found


if __name__ == "__main__":
    for weights in sys.argv[2:]:
        for name, options in SETTINGS.items():
            found, duplicates = count(weights, Path(sys.argv[1]), options)
            print(f"{weights}, {name}: {found} boxes found, {duplicates} duplicates")
