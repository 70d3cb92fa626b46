"""From a batch's dense predictions to its detections."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from insulator_plugins.detection.soft_nms import SoftNMS
from insulator_plugins.detection.soft_nms_loop import search
from insulator_plugins.imaging.detections import Detections


class Selection(NamedTuple):
    """Detections from a whole batch, image by image, and which dense prediction each one is."""

    found: Detections[Tensor]
    images: Tensor
    slots: Tensor


def candidates(
    boxes: Tensor,
    scores: Tensor,
    confidence: float,
    *,
    multi_label: bool,
    classes: int | Sequence[int] | None = None,
) -> Selection:
    """Of (batch, slot, ...) predictions, those above `confidence`: each class if `multi_label`, or a box's best."""
    images, slots = (scores.amax(dim=2) > confidence).nonzero(as_tuple=True)
    if multi_label:
        rows, labels = (scores[images, slots] > confidence).nonzero(as_tuple=True)
        images, slots = images[rows], slots[rows]
    else:
        labels = scores[images, slots].argmax(dim=1)
    if classes is not None:
        wanted = torch.isin(labels, torch.as_tensor(classes, device=labels.device))
        images, slots, labels = images[wanted], slots[wanted], labels[wanted]
    return Selection(
        Detections(boxes[images, slots].float(), scores[images, slots, labels].float(), labels), images, slots
    )


def suppress(
    selection: Selection, soft_nms: SoftNMS, confidence: float, max_detections: int, *, agnostic: bool = False
) -> Selection:
    """Those that Soft-NMS keeps, with their decayed scores, best first in each image."""
    found, images, slots = selection
    table = torch.column_stack([found.boxes, found.scores, found.labels, images]).detach().cpu().double().numpy()
    on_cpu = Detections(table[:, :4], table[:, 4], table[:, 5] * (not agnostic))
    rows, scores = search(on_cpu, table[:, 6].astype(np.int64), soft_nms.decay, confidence, max_detections)
    kept = torch.from_numpy(rows).to(images.device)
    return Selection(replace(found[kept], scores=torch.from_numpy(scores).to(found.scores)), images[kept], slots[kept])
