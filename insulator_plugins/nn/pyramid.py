"""What backbones and necks have in common: they return feature maps, finest first, and declare them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError

_PROBE_SIZE = 64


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

    def choose_outputs(self, out_indices: Sequence[int] | None) -> None:
        """Give these levels, and drop the stages after the last. As in MMDetection, n has stride 2 ** (n + 1)."""
        if out_indices is None or [2 ** (index + 1) for index in out_indices] == [one.stride for one in self.levels]:
            return
        outputs = self.stage_outputs()
        last_stages = {one.stride.bit_length() - 2: stage for stage, one in enumerate(outputs) if one.stride > 1}
        if not out_indices or list(out_indices) != sorted(set(out_indices) & last_stages.keys()):
            raise InsulatorError(f"out_indices is {out_indices}; choose from {list(last_stages)}, in that order")
        self.taps = tuple(last_stages[index] for index in out_indices)
        self.levels = [outputs[tap] for tap in self.taps]
        self.stages = self.stages[: self.taps[-1] + 1]

    def stage_outputs(self) -> list[Level]:
        """What each of the `stages` gives."""
        x, outputs, was_training = torch.zeros(1, 3, _PROBE_SIZE, _PROBE_SIZE), [], self.training
        with torch.no_grad():
            for stage in self.eval().stages:
                x = stage(x)
                outputs.append(Level(x.shape[1], _PROBE_SIZE // x.shape[2]))
        self.train(was_training)
        return outputs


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
