"""The anchor-free heads' loss. As in its assigner, no shape depends on a value and nothing waits for the device."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from insulator_plugins.detection.assigners import assign_aligned
from insulator_plugins.detection.box_losses import BoxLoss, ciou_loss
from insulator_plugins.detection.boxes import Targets


class Cells(NamedTuple):
    """What the cells of one or more levels predict, and where they are."""

    boxes: Tensor  # (batch, cell, 4)
    logits: Tensor  # (batch, cell, class)
    sides: Tensor | None  # (batch, cell, 4, bin): logits of the distance to each side, in cells
    points: Tensor  # (cell, 2): their centres, in pixels
    strides: Tensor  # (cell, 1)


def aligned_loss(
    cells: Cells,
    targets: Targets,
    finest_stride: int,
    *,
    label_smoothing: float = 0.0,
    class_weights: Tensor | None = None,
    box_loss: BoxLoss | None = None,
) -> dict[str, Tensor]:
    """CIoU, cross-entropy towards each positive's quality and, with `sides`, DFL. All are per unit of quality."""
    boxes, scores = assign_aligned(targets, cells.boxes, cells.logits, cells.points, finest_stride)
    quality = scores.amax(dim=2)
    wanted = scores * (1 - label_smoothing) + quality[..., None] * label_smoothing / 2
    class_errors = cross_entropy(cells.logits, wanted, class_weights, reduction="none")
    if box_loss is None:
        box_errors = quality * ciou_loss(cells.boxes, boxes)
    else:  # it sees the positives alone, at the price of one wait for the device
        positives = quality.nonzero(as_tuple=True)
        box_errors = quality[positives] * box_loss(cells.boxes[positives], boxes[positives])
    terms = {"box": box_errors, "cls": class_errors}
    if cells.sides is not None:
        distances = torch.cat([cells.points - boxes[..., :2], boxes[..., 2:] - cells.points], dim=2) / cells.strides
        terms["dfl"] = quality * side_loss(cells.sides, _between_bins(distances, cells.sides.shape[3]))
    total = quality.sum().clamp(min=1)
    return {name: errors.sum() / total for name, errors in terms.items()}


def side_loss(sides: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy towards the `wanted` distributions, as the mean of a box's four sides."""
    return -(wanted * sides.log_softmax(dim=-1)).sum(dim=-1).mean(dim=-1)


def _between_bins(distances: Tensor, num_bins: int) -> Tensor:
    """The distribution on the two nearest bins whose mean is the distance (Li et al., 2020)."""
    bins = torch.arange(num_bins, device=distances.device)
    return (1 - (bins - distances.clamp(0, num_bins - 1.01)[..., None]).abs()).clamp(min=0)
