"""An anchor-free head for small models: one branch, which predicts a box's centre and size."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn

from insulator_plugins.detection.boxes import bounded_exp, from_centres
from insulator_plugins.nn.anchor_free_head import AnchorFreeHead
from insulator_plugins.nn.blocks import CBR
from insulator_plugins.nn.pyramid import Level

STARTING_SIDE = 4  # of a box, in cells


class TaskAlignedHead(AnchorFreeHead):
    """For each level, `depth` 3x3 convolutions of `width` channels."""

    gains: ClassVar = {"box": 5.0, "cls": 1.0}
    rows_before_classes = 4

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
        output.bias = nn.Parameter(torch.tensor([0.0] * 4 + [self._class_prior(level.stride)] * self.num_classes))
        return nn.Sequential(*(CBR(*pair, 3, activation="relu") for pair in pairwise(channels)), output)

    def class_outputs(self) -> list[nn.Conv2d]:
        return [predictor[-1] for predictor in self.predictors]  # type: ignore[index]

    def _boxes_and_sides(self, values: Tensor, points: Tensor, stride: int) -> tuple[Tensor, None]:
        size = bounded_exp(values[..., 2:]) * (STARTING_SIDE * stride)
        return from_centres(points + values[..., :2] * stride, size), None
