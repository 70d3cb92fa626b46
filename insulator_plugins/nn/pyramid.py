"""What backbones and necks have in common: they return feature maps, finest first, and declare them."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError


class Level(NamedTuple):
    channels: int
    stride: int


class Pyramid(nn.Module):
    levels: list[Level]


class Backbone(Pyramid):
    """Takes RGB images in [0, 1] through `stages`, and returns the outputs of those numbered in `taps`."""

    stages: nn.Sequential
    taps: tuple[int, ...]

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index in self.taps:
                features.append(x)
        return features


def channels_of(levels: Sequence[Level], count: int | None = None) -> list[int]:
    """The channels of a neck's inputs, which must be `count` levels that halve in size one by one."""
    strides = [level.stride for level in levels]
    if len(levels) < 2 or count not in (None, len(levels)):
        raise InsulatorError(f"it takes {count or 'two or more'} feature levels, and got {len(levels)}")
    if strides != [strides[0] * 2**index for index in range(len(levels))]:
        raise InsulatorError(f"its inputs have strides {strides}; each must be twice the one before")
    return [level.channels for level in levels]


def upsample(x: Tensor) -> Tensor:
    return nn.functional.interpolate(x, scale_factor=2.0, mode="nearest")
