"""From one image's dense predictions to its detections."""

from collections.abc import Sequence

import torch
from torch import Tensor

from insulator_plugins.detection.soft_nms import SoftNMS
from insulator_plugins.imaging.detections import Detections


def candidates(
    boxes: Tensor,
    scores: Tensor,
    confidence: float,
    *,
    multi_label: bool,
    classes: int | Sequence[int] | None = None,
) -> tuple[Detections[Tensor], Tensor]:
    """The predictions above `confidence`, and their slots: every class of a box if `multi_label`, or else its best."""
    if multi_label:
        slots, labels = (scores > confidence).nonzero(as_tuple=True)
    else:
        slots = (scores.amax(dim=1) > confidence).nonzero()[:, 0]
        labels = scores[slots].argmax(dim=1)
    if classes is not None:
        wanted = torch.isin(labels, torch.as_tensor(classes, device=labels.device))
        slots, labels = slots[wanted], labels[wanted]
    return Detections(boxes[slots], scores[slots, labels], labels), slots


def suppress(
    found: Detections[Tensor], soft_nms: SoftNMS, confidence: float, max_detections: int, *, agnostic: bool = False
) -> tuple[Detections[Tensor], Tensor]:
    """Those that Soft-NMS keeps, with their decayed scores, and their indices in `found`."""
    labels = None if agnostic else found.labels
    kept, scores = soft_nms(found.boxes, found.scores, labels, confidence, max_detections)
    return Detections(found.boxes[kept], scores, found.labels[kept]), kept
