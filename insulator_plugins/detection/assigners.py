"""Which anchors, in which cells, answer for each labelled box."""

from typing import NamedTuple

import torch
from torch import Tensor

from insulator_plugins.detection.anchors import MAX_SIZE_RATIO, shape_iou, size_ratio
from insulator_plugins.detection.boxes import Targets, centres, sizes


class Positives(NamedTuple):
    """The matches on one level."""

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
    return Positives(slots, targets.select(torch.zeros_like(slots).scatter_reduce(0, claim, order, "amax")))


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


def _centre_cells(targets: Targets, stride: int, shape: torch.Size) -> Tensor:
    cells = (centres(targets.boxes) / stride).long().clamp(min=0)
    return torch.minimum(cells, cells.new_tensor([shape[2] - 1, shape[1] - 1]))


def _slots(images: Tensor, cells: Tensor, anchors: Tensor, shape: torch.Size) -> Tensor:
    _, height, width, num_anchors = shape[:4]
    return ((images * height + cells[:, 1]) * width + cells[:, 0]) * num_anchors + anchors
