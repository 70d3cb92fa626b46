"""Boxes, ground truth and grids."""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor


class Targets(NamedTuple):
    """The labelled boxes of a batch, one row each."""

    images: Tensor  # index in the batch
    labels: Tensor
    boxes: Tensor

    def select(self, index: Tensor) -> "Targets":
        return Targets(self.images[index], self.labels[index], self.boxes[index])

    def with_area(self) -> "Targets":
        """Without the boxes that cropping has flattened: their aspect ratio is undefined."""
        return self.select((sizes(self.boxes) > 0).all(dim=1))


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def from_centres(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def bounded_exp(log_size: Tensor) -> Tensor:
    """For a predicted size. Beyond these bounds, CIoU is not finite."""
    return log_size.clamp(-6, 6).exp()


def area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def iou(first: Tensor, second: Tensor) -> Tensor:
    """IoU of boxes that broadcast against each other. torchvision's compares all pairs of two flat lists."""
    overlap = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    intersection = area(overlap.clamp(min=0))
    return intersection / (area(sizes(first)) + area(sizes(second)) - intersection).clamp(min=1e-9)


def cell_grid(feature: Tensor) -> Tensor:
    """The (x, y) index of each cell of a feature map, shaped (height, width, 2)."""
    # An export must follow its input's size, and must not leave its fake tensors in the cache.
    make = _grid.__wrapped__ if torch.jit.is_tracing() or type(feature) is not Tensor else _grid
    return make(feature.shape[2], feature.shape[3], feature.device)


@lru_cache(maxsize=64)
def _grid(height: int, width: int, device: torch.device) -> Tensor:
    with torch.inference_mode(False):  # validation may fill the cache, and training then reads it
        rows, columns = torch.arange(height, device=device), torch.arange(width, device=device)
        y, x = torch.meshgrid(rows, columns, indexing="ij")
        return torch.stack([x, y], dim=-1).float()
