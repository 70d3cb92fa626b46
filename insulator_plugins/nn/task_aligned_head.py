"""An anchor-free head for small models, with the task-aligned learning of TOOD (Feng et al., 2021)."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from insulator_plugins.detection.assigners import assign_aligned
from insulator_plugins.detection.boxes import Targets, bounded_exp, cell_grid, from_centres
from insulator_plugins.detection.losses import task_aligned_loss
from insulator_plugins.nn.blocks import CBR
from insulator_plugins.nn.head import Head
from insulator_plugins.nn.pyramid import Level

STARTING_SIDE = 4  # of a box, in cells


class TaskAlignedHead(Head):
    """For each level, `depth` 3x3 convolutions of `width` channels. Each cell predicts one box and its classes.

    There is no objectness: a class's score says how well the box fits an object of that class.
    """

    def __init__(
        self,
        inputs: Sequence[Level],
        num_classes: int,
        width: int = 64,
        depth: int = 2,
        *,
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(inputs, num_classes, label_smoothing)
        self.predictors = nn.ModuleList(self._predictor(level, [level.channels] + [width] * depth) for level in inputs)

    def _predictor(self, level: Level, channels: list[int]) -> nn.Sequential:
        output = nn.Conv2d(channels[-1], 4 + self.num_classes, 1)
        # Start from a few objects in a 640 px image, or background swamps the first steps.
        prior = math.log(4 / self.num_classes / (640 / level.stride) ** 2)
        output.bias = nn.Parameter(torch.tensor([0.0] * 4 + [prior] * self.num_classes))
        return nn.Sequential(*(CBR(*pair, 3, activation="relu") for pair in pairwise(channels)), output)

    def decode_level(self, raw: Tensor, level: int) -> tuple[Tensor, Tensor]:
        boxes, logits = self._boxes_and_logits(raw, level)
        return boxes, logits.sigmoid()

    def loss(self, maps: Sequence[Tensor], targets: Targets) -> dict[str, Tensor]:
        levels = [self._boxes_and_logits(raw, level) for level, raw in enumerate(maps)]
        boxes, logits = (torch.cat(parts, dim=1) for parts in zip(*levels, strict=True))
        points = torch.cat([_cell_centres(raw) * stride for raw, stride in zip(maps, self.strides, strict=True)])
        positives, quality = assign_aligned(
            targets.with_area(), boxes.detach(), logits.detach(), points, self.strides[0]
        )
        return task_aligned_loss(boxes, logits, positives, quality, self.label_smoothing)

    def _boxes_and_logits(self, raw: Tensor, level: int) -> tuple[Tensor, Tensor]:
        values, stride = raw.float().flatten(2).transpose(1, 2), self.strides[level]
        centre = (_cell_centres(raw) + values[..., :2]) * stride
        size = bounded_exp(values[..., 2:4]) * (STARTING_SIDE * stride)
        return from_centres(centre, size), values[..., 4:]


def _cell_centres(raw: Tensor) -> Tensor:
    return cell_grid(raw).flatten(0, 1) + 0.5
