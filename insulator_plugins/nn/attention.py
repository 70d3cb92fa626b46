"""Attention blocks. They pool with a mean: adaptive pooling has no deterministic backward pass on CUDA.

With `start_as_identity`, a new block passes its input on unchanged, so it can stand between trained layers.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError


def blend(x: Tensor, output: Tensor, share: Tensor) -> Tensor:
    """A block's input at a share of 0, and its output at 1. With a learnt share, any block starts as the identity."""
    return x + (output - x) * share[0]


class scSE(nn.Module):
    """Concurrent spatial and channel squeeze-and-excitation (Roy et al., 2018)."""

    def __init__(self, channels: int, reduction: int = 2, *, start_as_identity: bool = False) -> None:
        super().__init__()
        if reduction < 1:
            raise InsulatorError(f"reduction is {reduction}; it must be 1 or more")
        hidden = max(channels // reduction, 1)
        self.squeeze = nn.Conv2d(channels, hidden, 1)
        self.excite = nn.Conv2d(hidden, channels, 1)
        self.spatial = nn.Conv2d(channels, 1, 1)
        if start_as_identity:  # both gates are then 1/2
            for parameter in (*self.excite.parameters(), *self.spatial.parameters()):
                nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        channel_gate = self.excite(self.squeeze(x.mean((2, 3), keepdim=True)).relu()).sigmoid()
        return x * (channel_gate + self.spatial(x).sigmoid())


class ECA(nn.Module):
    """Efficient channel attention (Wang et al., 2020). The kernel follows the channels unless given."""

    gain: Tensor | None

    def __init__(self, channels: int, kernel_size: int | None = None, *, start_as_identity: bool = False) -> None:
        super().__init__()
        if kernel_size is None:
            kernel_size = int((math.log2(channels) + 1) / 2) | 1  # YOLOv5 paper, eq. 7, raised to odd
        if kernel_size < 1 or kernel_size % 2 == 0:
            raise InsulatorError(
                f"kernel_size is {kernel_size}; it must be odd. "
                "If that is a channel count, leave it out: channels come from the input"
            )
        self.conv = nn.Conv1d(1, 1, kernel_size, padding=kernel_size // 2, bias=False)
        # A sigmoid stays below 1, so the gate is doubled to start there.
        self.register_buffer("gain", torch.tensor(2.0) if start_as_identity else None)
        if start_as_identity:
            nn.init.zeros_(self.conv.weight)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.conv(x.mean((2, 3)).unsqueeze(1)).sigmoid()  # (batch, 1, channels)
        if self.gain is not None:
            gate = gate * self.gain
        return x * gate.transpose(1, 2).unsqueeze(3)

    # Weights that were trained without a gain keep their meaning, in a pickle or in a state dict.
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if not hasattr(self, "gain"):
            self.register_buffer("gain", None)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if f"{prefix}conv.weight" in state_dict and f"{prefix}gain" not in state_dict:
            self.gain = None
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class SimAM(nn.Module):
    """Parameter-free attention (Yang et al., 2021): a unit counts by how far it stands out in its channel."""

    def __init__(self, channels: int, e_lambda: float = 1e-4, *, start_as_identity: bool = False) -> None:
        super().__init__()
        if not e_lambda > 0:
            raise InsulatorError(f"e_lambda is {e_lambda}; it must be above 0")
        self.e_lambda = e_lambda
        self.share = nn.Parameter(torch.zeros(1)) if start_as_identity else None

    def forward(self, x: Tensor) -> Tensor:
        deviation = (x - x.mean((2, 3), keepdim=True)).square()
        variance = deviation.mean((2, 3), keepdim=True)
        attended = x * (deviation / (4 * (variance + self.e_lambda)) + 0.5).sigmoid()  # the inverse of the energy
        return attended if self.share is None else blend(x, attended, self.share)
