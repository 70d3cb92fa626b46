"""The host's numbers for a backbone's stages. As in its CSPDarknet and in timm, number n has stride 2 ** (n + 1)."""

from collections.abc import Sequence
from typing import Any

import torch

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import Level

_PROBE_SIZE = 64


def choose_outputs(backbone: Any, indices: Sequence[int]) -> None:
    """Has the backbone give these levels, and drops the stages after the last."""
    if [2 ** (index + 1) for index in indices] == [level.stride for level in backbone.levels]:
        return
    outputs = _stage_outputs(backbone, "out_indices")
    last_stages = {level.stride.bit_length() - 2: stage for stage, level in enumerate(outputs) if level.stride > 1}
    if not indices or list(indices) != sorted(set(indices) & last_stages.keys()):
        raise InsulatorError(f"out_indices is {indices}; choose from {list(last_stages)}, in that order")
    backbone.taps = tuple(last_stages[index] for index in indices)
    backbone.levels = [outputs[tap] for tap in backbone.taps]
    backbone.stages = backbone.stages[: backbone.taps[-1] + 1]


def stages_through(backbone: Any, index: int) -> int:
    """How many of the backbone's own stages `frozen_stages=index` covers."""
    return sum(level.stride <= 2 ** (index + 1) for level in _stage_outputs(backbone, "frozen_stages"))


def _stage_outputs(backbone: Any, setting: str) -> list[Level]:
    if not hasattr(backbone, "stages"):
        raise InsulatorError(f"{type(backbone).__name__} is not a chain of stages, so it cannot take this {setting}")
    x, outputs = torch.zeros(1, 3, _PROBE_SIZE, _PROBE_SIZE), []
    with torch.no_grad():
        for stage in backbone.eval().stages:
            x = stage(x)
            outputs.append(Level(x.shape[1], _PROBE_SIZE // x.shape[2]))
    return outputs
