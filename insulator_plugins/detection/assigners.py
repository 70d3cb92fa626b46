"""Which predictions, in which cells, answer for each labelled box."""

from typing import NamedTuple

import torch
from torch import Tensor

from insulator_plugins.detection.anchors import MAX_SIZE_RATIO, shape_iou, size_ratio
from insulator_plugins.detection.boxes import Targets, centres, iou, sizes

ALIGNED_PER_BOX = 10


class Positives(NamedTuple):
    """The matches on one level, or for `assign_aligned` on all."""

    slots: Tensor  # indices into the level's predictions, flattened from (batch, height, width, anchor)
    targets: Targets


def assign_best_anchor(targets: Targets, anchors: Tensor, level: int, stride: int, shape: torch.Size) -> Positives:
    """YOLOv4: the one anchor of all levels that is closest in shape, in the cell of the box's centre."""
    best = shape_iou(sizes(targets.boxes), anchors.flatten(0, 1)).argmax(dim=1)
    on_level = best // anchors.shape[1] == level
    targets, anchor = targets.select(on_level), best[on_level] % anchors.shape[1]
    slots = _slots(targets.images, _centre_cells(targets, stride, shape), anchor, shape)
    # A slot predicts one box, so of several that claim it the last is kept.
    slots, claim = slots.unique(return_inverse=True)
    order = torch.arange(len(claim), device=claim.device)
    return Positives(slots, targets.select(highest(order, claim, len(slots))))


def assign_nearby_anchors(targets: Targets, anchors: Tensor, level: int, stride: int, shape: torch.Size) -> Positives:
    """YOLOv5: every anchor of about the box's size, in the centre's cell and its two nearest neighbours."""
    cell = _centre_cells(targets, stride, shape)
    step = torch.where(centres(targets.boxes) / stride - cell < 0.5, -1, 1)
    cells = cell[:, None] + step[:, None] * cell.new_tensor([[0, 0], [1, 0], [0, 1]])  # (target, 3, 2)
    inside = ((cells >= 0) & (cells < cell.new_tensor([shape[2], shape[1]]))).all(dim=2)
    fits = size_ratio(sizes(targets.boxes), anchors[level]) < MAX_SIZE_RATIO
    target, neighbour, anchor = (inside[:, :, None] & fits[:, None]).nonzero(as_tuple=True)
    targets = targets.select(target)
    return Positives(_slots(targets.images, cells[target, neighbour], anchor, shape), targets)


def assign_aligned(
    targets: Targets, boxes: Tensor, logits: Tensor, points: Tensor, stride: int
) -> tuple[Positives, Tensor]:
    """TOOD: the cells in a box whose predictions already have the best score and overlap together.

    `points` are the cells' centres, and `stride` is the finest. Also returns the score that each positive should
    learn: its target's best IoU, shared out by alignment.
    """
    # A box smaller than two cells could fall between their centres.
    reach = (sizes(targets.boxes) / 2).clamp(min=stride)[:, None]
    target, cell = ((points - centres(targets.boxes)[:, None]).abs() <= reach).all(dim=2).nonzero(as_tuple=True)
    image = targets.images[target]
    overlap = iou(boxes[image, cell], targets.boxes[target])
    alignment = logits[image, cell, targets.labels[target]].sigmoid().sqrt() * overlap**6

    table = alignment.new_zeros(len(targets.boxes), len(points)).index_put_((target, cell), alignment)
    lowest = table.topk(min(ALIGNED_PER_BOX, len(points))).values[:, -1]
    chosen = (alignment >= lowest[target]) & (alignment > 0)
    # A cell predicts one box, so of several that chose it the one that it overlaps most is kept.
    slots = image * len(points) + cell
    chosen &= overlap == highest(overlap * chosen, slots, logits.shape[:2].numel())[slots]
    target, slots, overlap, alignment = (x[chosen] for x in (target, slots, overlap, alignment))

    best_overlap, best_alignment = (highest(x, target, len(targets.boxes))[target] for x in (overlap, alignment))
    return Positives(slots, targets.select(target)), best_overlap * alignment / best_alignment


def highest(values: Tensor, groups: Tensor, num_groups: int) -> Tensor:
    """Each group's highest value, or zero if that is more."""
    return values.new_zeros(num_groups).scatter_reduce(0, groups, values, "amax")


def _centre_cells(targets: Targets, stride: int, shape: torch.Size) -> Tensor:
    cells = (centres(targets.boxes) / stride).long().clamp(min=0)
    return torch.minimum(cells, cells.new_tensor([shape[2] - 1, shape[1] - 1]))


def _slots(images: Tensor, cells: Tensor, anchors: Tensor, shape: torch.Size) -> Tensor:
    _, height, width, num_anchors = shape[:4]
    return ((images * height + cells[:, 1]) * width + cells[:, 0]) * num_anchors + anchors
