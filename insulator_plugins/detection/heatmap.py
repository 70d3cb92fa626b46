"""Score heat maps, as in section 4.4 of the YOLOv5 paper."""

from collections.abc import Sequence

import torch
from torch import Tensor


def score_map(scores: Tensor, strides: Sequence[int], height: int, width: int) -> Tensor:
    """Each pixel's highest score on any level, from the dense (slot, class) scores of a `height` x `width` input."""
    shapes = [(height // stride, width // stride) for stride in strides]
    cells = [rows * columns for rows, columns in shapes]
    per_cell = scores.reshape(sum(cells), -1).amax(dim=1).float()  # a cell's anchors are neighbours
    levels = [
        torch.nn.functional.interpolate(level.view(1, 1, *shape), size=(height, width), mode="bilinear")
        for level, shape in zip(per_cell.split(cells), shapes, strict=True)
    ]
    return torch.cat(levels).amax(dim=(0, 1))
