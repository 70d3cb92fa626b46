"""What `yolo predict` finds in the photos of a prepared split, beside their labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torchvision.ops import box_convert, box_iou
from ultralytics import YOLO

from benchmarks.accuracy.detections import read_truth


class Boxes(NamedTuple):
    xyxy: torch.Tensor
    names: np.ndarray


def labelled_and_found(weights: str, dataset: Path, split: str, **options: object) -> Iterator[tuple[Boxes, Boxes]]:
    truth, model = read_truth(dataset, split), YOLO(weights)
    names = {kind["id"]: kind["name"] for kind in truth["categories"]}
    for photo in truth["images"]:
        labels = [label for label in truth["annotations"] if label["image_id"] == photo["id"]]
        corners = box_convert(torch.tensor([label["bbox"] for label in labels]).reshape(-1, 4), "xywh", "xyxy")
        found = model.predict(dataset / "images" / split / photo["file_name"], verbose=False, **options)[0].boxes.cpu()
        yield (
            Boxes(corners, np.array([names[label["category_id"]] for label in labels], str)),
            Boxes(found.xyxy, np.array([model.names[int(label)] for label in found.cls], str)),
        )


def hits(labelled: Boxes, found: Boxes) -> np.ndarray:
    """For each detection that has one, the index of its labelled box: the nearest of its class, from IoU 0.5."""
    overlaps = box_iou(found.xyxy, labelled.xyxy).numpy() * (found.names[:, None] == labelled.names)
    return np.array([row.argmax() for row in overlaps if (row >= 0.5).any()], int)
