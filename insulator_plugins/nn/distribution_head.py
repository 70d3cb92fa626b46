"""An anchor-free head that predicts the distance to each side of a box as a distribution (Li et al., 2020)."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from insulator_plugins.nn.anchor_free_head import AnchorFreeHead
from insulator_plugins.nn.blocks import CBR, DBRCBR
from insulator_plugins.nn.pyramid import Level

BINS = 16  # a side is 0 to 15 cells away


class DistributionHead(AnchorFreeHead):
    """For each level, a box branch and a class branch, each of two 3x3 convolutions of `width` channels."""

    gains: ClassVar = {"box": 7.5, "cls": 0.5, "dfl": 1.5}
    rows_before_classes = 0

    def __init__(
        self, inputs: Sequence[Level], num_classes: int, width: int = 64, *, label_smoothing: float = 0.0
    ) -> None:
        super().__init__(inputs, num_classes, label_smoothing)
        self.predictors = nn.ModuleList(self._predictor(level, width) for level in inputs)

    def _predictor(self, level: Level, width: int) -> "Branches":
        small_boxes = (-0.4 * torch.arange(BINS)).repeat(4)  # to start from, or small objects are never assigned
        few_objects = torch.full([self.num_classes], self._class_prior(level.stride))
        return Branches(
            _branch(CBR, level.channels, width, small_boxes), _branch(DBRCBR, level.channels, width, few_objects)
        )

    def class_outputs(self) -> list[nn.Conv2d]:
        return [predictor.classes[-1] for predictor in self.predictors]  # type: ignore[index, misc]

    def _boxes_and_sides(self, values: Tensor, points: Tensor, stride: int) -> tuple[Tensor, Tensor]:
        sides = values.reshape(values.shape[0], -1, 4, BINS)
        distances = torch.arange(BINS, dtype=sides.dtype, device=sides.device)  # NCNN reads integers as floats' bits
        reach = (sides.softmax(dim=3) * distances).sum(dim=3) * stride
        return torch.cat([points - reach[..., :2], points + reach[..., 2:]], dim=2), sides


class Branches(nn.Module):
    def __init__(self, box: nn.Sequential, classes: nn.Sequential) -> None:
        super().__init__()
        self.box, self.classes = box, classes

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.box(x), self.classes(x)], dim=1)


def _branch(block: type[CBR | DBRCBR], channels: int, width: int, bias: Tensor) -> nn.Sequential:
    output = nn.Conv2d(width, len(bias), 1)
    output.bias = nn.Parameter(bias)
    return nn.Sequential(
        block(channels, width, 3, activation="relu"), block(width, width, 3, activation="relu"), output
    )
