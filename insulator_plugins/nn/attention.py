"""Attention blocks. Both pool with a mean: adaptive pooling has no deterministic backward pass on CUDA.

With `start_as_identity`, a new block passes its input on unchanged, so it can stand between trained layers.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError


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
        self._buffers.setdefault("gain", None)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if f"{prefix}conv.weight" in state_dict and f"{prefix}gain" not in state_dict:
            self.gain = None
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
