"""Attention blocks. Both pool with a mean: adaptive pooling has no deterministic backward pass on CUDA."""

import math

from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError


class scSE(nn.Module):
    """Concurrent spatial and channel squeeze-and-excitation (Roy et al., 2018)."""

    def __init__(self, channels: int, reduction: int = 2) -> None:
        super().__init__()
        if reduction < 1:
            raise InsulatorError(f"reduction is {reduction}; it must be 1 or more")
        hidden = max(channels // reduction, 1)
        self.squeeze = nn.Conv2d(channels, hidden, 1)
        self.excite = nn.Conv2d(hidden, channels, 1)
        self.spatial = nn.Conv2d(channels, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        channel_gate = self.excite(self.squeeze(x.mean((2, 3), keepdim=True)).relu()).sigmoid()
        return x * (channel_gate + self.spatial(x).sigmoid())


class ECA(nn.Module):
    """Efficient channel attention (Wang et al., 2020). The kernel follows the channels unless given."""

    def __init__(self, channels: int, kernel_size: int | None = None) -> None:
        super().__init__()
        if kernel_size is None:
            kernel_size = int((math.log2(channels) + 1) / 2) | 1  # YOLOv5 paper, eq. 7, raised to odd
        if kernel_size < 1 or kernel_size % 2 == 0:
            raise InsulatorError(
                f"kernel_size is {kernel_size}; it must be odd. "
                "If that is a channel count, leave it out: channels come from the input"
            )
        self.conv = nn.Conv1d(1, 1, kernel_size, padding=kernel_size // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.conv(x.mean((2, 3)).unsqueeze(1)).sigmoid()  # (batch, 1, channels)
        return x * gate.transpose(1, 2).unsqueeze(3)
