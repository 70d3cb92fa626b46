"""Which predictions, in which cells, answer for each labelled box."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from insulator_plugins.detection.anchors import MAX_SIZE_RATIO, shape_iou, size_ratio
from insulator_plugins.detection.boxes import Targets, centres, iou, sizes

ALIGNED_PER_BOX = 10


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


@torch.no_grad()
def assign_aligned(
    targets: Targets, boxes: Tensor, logits: Tensor, points: Tensor, stride: int
) -> tuple[Tensor, Tensor]:
    """TOOD: the cells in a box whose predictions already have the best score and overlap together.

    `points` are the cells' centres, and `stride` is the finest. Returns what each cell should predict, shaped as
    `boxes` and `logits`. A positive's score is its target's best IoU, shared out by alignment; other scores are zero.

    No shape depends on a value and nothing waits for the device, so a training step can be one CUDA graph.
    A target without area gets no cell, and may serve as padding.
    """
    images, labels = targets.images, targets.labels.clamp(min=0)
    # The tables below have a row for each target and a column for each cell of its image.
    reach = (sizes(targets.boxes) / 2).clamp(min=stride)  # a box under two cells could fall between their centres
    inside = ((points - centres(targets.boxes)[:, None]).abs() <= reach[:, None]).all(dim=2)
    overlap = iou(boxes[images], targets.boxes[:, None]) * inside
    alignment = logits[images, :, labels].sigmoid().sqrt() * overlap**6
    lowest = alignment.topk(min(ALIGNED_PER_BOX, len(points))).values[:, -1:]
    chosen = (alignment >= lowest) & (alignment > 0)
    # A cell predicts one box, so of several that chose it the one that it overlaps most is kept.
    chosen &= overlap == highest(overlap * chosen, images, len(boxes))[images]

    overlap, alignment = overlap * chosen, alignment * chosen
    quality = torch.where(chosen, alignment / alignment.amax(1, keepdim=True) * overlap.amax(1, keepdim=True), 0)
    batch, cells, classes = logits.shape
    scores = highest(quality, images * classes + labels, batch * classes).view(batch, classes, cells)
    numbers = torch.arange(1, len(images) + 1, device=images.device)  # 0 is for the cells that have no target
    owners = highest(numbers[:, None] * chosen, images, batch)
    return pad(targets.boxes, (0, 0, 1, 0))[owners], scores.transpose(1, 2)


def highest(values: Tensor, groups: Tensor, num_groups: int) -> Tensor:
    """Each group's highest value, or zero if that is more. `groups` has a number for each row of `values`."""
    index = groups.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    floats = values if values.is_floating_point() else values.float()  # MPS cannot reduce int64; exact up to 2 ** 24
    zeros = floats.new_zeros(num_groups, *values.shape[1:])
    return zeros.scatter_reduce(0, index, floats, "amax").to(values.dtype)


def _centre_cells(targets: Targets, stride: int, shape: torch.Size) -> Tensor:
    cells = (centres(targets.boxes) / stride).long().clamp(min=0)
    return torch.minimum(cells, cells.new_tensor([shape[2] - 1, shape[1] - 1]))


def _slots(images: Tensor, cells: Tensor, anchors: Tensor, shape: torch.Size) -> Tensor:
    _, height, width, num_anchors = shape[:4]
    return ((images * height + cells[:, 1]) * width + cells[:, 0]) * num_anchors + anchors
