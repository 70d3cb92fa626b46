"""The anchor heads' losses. Equation numbers are those of the paper that each head comes from."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot

from insulator_plugins.detection.assigners import Positives, highest
from insulator_plugins.detection.box_losses import BoxLoss, giou_loss
from insulator_plugins.detection.boxes import area, iou, sizes

IGNORE_IOU = 0.5
OBJECTNESS_BALANCE = (4.0, 1.0, 0.25, 0.06, 0.02)  # finest level first


class Predictions(NamedTuple):
    """One level's output, flattened to (batch, slot, ...)."""

    boxes: Tensor
    objectness: Tensor  # logits
    classes: Tensor  # logits

    def at(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        return self.boxes.flatten(0, 1)[slots], self.classes.flatten(0, 1)[slots]


MatchedLevels = Sequence[tuple[Predictions, Positives]]


def yolov4_loss(
    levels: MatchedLevels,
    image_area: int,
    label_smoothing: float,
    class_weights: Tensor | None,
    box_loss: BoxLoss | None,
) -> dict[str, Tensor]:
    """CIoU weighted towards small boxes, and cross-entropies (eqs. 11-17), summed per positive."""
    from torchvision.ops import complete_box_iou_loss  # slow to import, and prediction needs none of it

    box_loss = box_loss or complete_box_iou_loss
    terms = []
    for predictions, (slots, targets) in levels:
        boxes, classes = predictions.at(slots)
        small_box_weight = 2 - area(sizes(targets.boxes)) / image_area
        box = (small_box_weight * box_loss(boxes, targets.boxes)).sum()

        # An unassigned prediction that covers a target anyway is neither right nor wrong.
        overlap = iou(predictions.boxes.detach()[targets.images], targets.boxes[:, None])
        covers = torch.zeros_like(predictions.objectness)
        covers.index_add_(0, targets.images, (overlap >= IGNORE_IOU).float())
        is_object = _spread(slots, torch.ones_like(small_box_weight), predictions.objectness)
        counted = torch.maximum(is_object, (covers == 0).float())
        objectness = cross_entropy(predictions.objectness, is_object, counted, reduction="sum")

        terms.append(
            torch.stack([box, objectness, _class_loss(classes, targets.labels, label_smoothing, class_weights)])
        )
    positives = sum(len(level.slots) for _, level in levels)
    return _named(torch.stack(terms).sum(dim=0) / max(positives, 1))


def yolov5_loss(
    levels: MatchedLevels,
    image_area: int,
    label_smoothing: float,
    class_weights: Tensor | None,
    box_loss: BoxLoss | None,
) -> dict[str, Tensor]:
    """GIoU and cross-entropies (eqs. 3-6), as means per level, with the gains of YOLOv5 3.1."""
    terms = []
    for index, (predictions, (slots, targets)) in enumerate(levels):
        boxes, classes = predictions.at(slots)
        positives, num_classes = max(len(slots), 1), classes.shape[1]
        box = 0.05 * (box_loss or giou_loss)(boxes, targets.boxes).sum() / positives

        quality = _spread(slots, 1 - giou_loss(boxes.detach(), targets.boxes), predictions.objectness)
        gain = OBJECTNESS_BALANCE[index] * image_area / 640**2
        objectness = gain * cross_entropy(predictions.objectness, quality)

        # The gain of 0.5 * classes / 80 times the mean over classes. One class needs no telling apart.
        gain = 0.5 / 80 if num_classes > 1 else 0.0
        label = gain * _class_loss(classes, targets.labels, label_smoothing, class_weights) / positives
        terms.append(torch.stack([box, objectness, label]))
    return _named(torch.stack(terms).sum(dim=0) * 3 / len(levels))


def _spread(slots: Tensor, values: Tensor, like: Tensor) -> Tensor:
    """A map of zeros with the highest value, if above zero, that each slot is given."""
    return highest(values, slots, like.numel()).view_as(like)


def _class_loss(logits: Tensor, labels: Tensor, smoothing: float, class_weights: Tensor | None) -> Tensor:
    wanted = one_hot(labels, logits.shape[1]) * (1 - smoothing) + smoothing / 2
    return cross_entropy(logits, wanted, class_weights, reduction="sum")


def _named(terms: Tensor) -> dict[str, Tensor]:
    return dict(zip(("box", "obj", "cls"), terms, strict=True))
