"""From one image's dense predictions to its detections."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from insulator_plugins.detection.soft_nms import SoftNMS


class Detections(NamedTuple):
    boxes: Tensor
    scores: Tensor
    labels: Tensor
    slots: Tensor  # which of the dense predictions each one came from


def candidates(
    boxes: Tensor,
    scores: Tensor,
    confidence: float,
    *,
    multi_label: bool,
    classes: int | Sequence[int] | None = None,
) -> Detections:
    """The predictions above `confidence`: every class of a box if `multi_label`, or else its best one."""
    if multi_label:
        slots, labels = (scores > confidence).nonzero(as_tuple=True)
    else:
        slots = (scores.amax(dim=1) > confidence).nonzero()[:, 0]
        labels = scores[slots].argmax(dim=1)
    if classes is not None:
        wanted = torch.isin(labels, torch.as_tensor(classes, device=labels.device))
        slots, labels = slots[wanted], labels[wanted]
    return Detections(boxes[slots], scores[slots, labels], labels, slots)


def suppress(
    found: Detections, soft_nms: SoftNMS, confidence: float, max_detections: int, *, agnostic: bool = False
) -> Detections:
    labels = None if agnostic else found.labels
    kept, scores = soft_nms(found.boxes, found.scores, labels, confidence, max_detections)
    return Detections(found.boxes[kept], scores, found.labels[kept], found.slots[kept])
