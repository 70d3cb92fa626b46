"""The backbones of the YOLOv3 and YOLOv4 baselines."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from insulator_plugins.nn.blocks import CBR, Bottleneck
from insulator_plugins.nn.pyramid import Backbone, Level

STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))  # width, depth


class Darknet53(Backbone):
    activation = "leaky"

    def __init__(self, *, out_indices: Sequence[int] | None = None) -> None:
        super().__init__()
        self.stages = nn.Sequential(CBR(3, 32, 3, activation=self.activation))
        for width, depth in STAGES:
            downsample = CBR(width // 2, width, 3, 2, activation=self.activation)
            self.stages.append(nn.Sequential(downsample, self._body(width, depth)))
        self.taps = (3, 4, 5)
        self.levels = [Level(256, 8), Level(512, 16), Level(1024, 32)]
        self.choose_outputs(out_indices)

    def _body(self, width: int, depth: int) -> nn.Module:
        return nn.Sequential(*(Bottleneck(width, width // 2, self.activation) for _ in range(depth)))


class CSPDarknet53(Darknet53):
    activation = "mish"

    def _body(self, width: int, depth: int) -> nn.Module:
        return CrossStage(width, depth, self.activation)


class CrossStage(nn.Module):
    def __init__(self, width: int, depth: int, activation: str) -> None:
        super().__init__()
        branch = width if depth == 1 else width // 2  # the first stage keeps its full width
        self.main = nn.Sequential(
            CBR(width, branch, activation=activation),
            *(Bottleneck(branch, width // 2, activation) for _ in range(depth)),
            CBR(branch, branch, activation=activation),
        )
        self.bypass = CBR(width, branch, activation=activation)
        self.merge = CBR(2 * branch, width, activation=activation)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.main(x), self.bypass(x)], dim=1))
