"""A small network that reads a level strip along one insulator string, column by column."""

import torch
from torch import Tensor, nn

from insulator_plugins.imaging.strips import Output

_CONTRAST_WINDOW = 129  # Pixels. Local, so that a strip reads the same whatever its length.


class StringReader(nn.Module):
    """Takes (strips, 3, STRIP_HEIGHT, width), RGB in [0, 1]. Returns (strips, len(Output), width / COLUMN_WIDTH)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            _conv(3, 16, (5, 5), (2, 2)), _conv(16, 32, stride=(2, 2)), _conv(32, 32), _conv(32, 64, stride=(2, 1))
        )
        self.rows = nn.ModuleList(_conv(64, 64, dilation=dilation) for dilation in (1, 2))
        self.squeeze = nn.Sequential(nn.Conv2d(64, 128, (6, 1), bias=False), nn.BatchNorm2d(128), nn.ReLU())
        self.along = nn.ModuleList(_conv(128, 128, (1, 3), dilation=dilation) for dilation in (1, 2, 4, 8, 1))
        self.out = nn.Conv2d(128, 2 * len(Output), 1)  # Two columns for each cell.

    def forward(self, strips: Tensor) -> Tensor:
        centred = strips - _local_mean(strips.mean(2))
        spread = _local_mean(centred.square().mean((1, 2))[:, None]).sqrt()
        x = self.stem((centred / (spread + 0.03)).contiguous(memory_format=torch.channels_last))
        for layer in self.rows:
            x = x + layer(x)
        x = self.squeeze(x)
        for layer in self.along:
            x = x + layer(x)
        return self.out(x).float()[:, :, 0].unflatten(1, (len(Output), 2)).transpose(2, 3).flatten(2)


def _local_mean(columns: Tensor) -> Tensor:
    """From (strips, channels, width) to (strips, channels, 1, width)."""
    means = nn.functional.avg_pool1d(columns, _CONTRAST_WINDOW, 1, _CONTRAST_WINDOW // 2, count_include_pad=False)
    return means[:, :, None]


def _conv(
    inputs: int, outputs: int, kernel: tuple[int, int] = (3, 3), stride: tuple[int, int] = (1, 1), dilation: int = 1
) -> nn.Sequential:
    """Dilated along the string only."""
    padding = kernel[0] // 2, dilation * (kernel[1] // 2)
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
