"""YOLOv5's backbone and neck, as in release 3.1, which the YOLOv5 paper's text and sizes point to."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.attention import ECA
from insulator_plugins.nn.blocks import BCSP, CBH, SPP
from insulator_plugins.nn.pyramid import Backbone, Level, Pyramid, channels_of, upsample


class YOLOv5Backbone(Backbone):
    """Focus, then BottleneckCSP stages, with SPP in the last.

    Args:
        width: the stem's channels, which double at each stage: 32, 48, 64 and 80 for s, m, l and x.
        depth: multiplies the number of bottlenecks: 1, 2, 3 and 4 for s, m, l and x.
        num_levels: 3 ends at stride 32, and 4 at stride 64.
        eca: end each stage that feeds the neck with ECA.
        out_indices: the levels to give, if not those from stride 8 on. Number n has stride 2 ** (n + 1).
    """

    def __init__(
        self,
        *,
        width: int = 32,
        depth: int = 1,
        num_levels: int = 3,
        eca: bool = False,
        out_indices: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        if num_levels not in (3, 4):
            raise InsulatorError(f"num_levels is {num_levels}; it must be 3 or 4")
        self.stages = nn.Sequential(nn.Sequential(nn.PixelUnshuffle(2), CBH(12, width, 3)))
        self.taps = tuple(range(2, 2 + num_levels))
        self.levels = [Level(width * 2**tap, 2 * 2**tap) for tap in self.taps]
        for index, bottlenecks in enumerate((1, 3, 3, 1, 1)[: num_levels + 1], start=1):
            channels, is_last = width * 2**index, index == self.taps[-1]
            stage = nn.Sequential(CBH(channels // 2, channels, 3, 2))
            if is_last:
                stage.extend([CBH(channels, channels // 2), SPP(), CBH(2 * channels, channels)])
            stage.append(BCSP(channels, channels, bottlenecks * depth, residual=not is_last))
            if eca and index in self.taps:
                stage.append(ECA(channels))
            self.stages.append(stage)
        self.choose_outputs(out_indices)

    def fold(self) -> None:
        """Focus and its 3x3 convolution equal one 6x6 convolution of stride 2, which every export format has."""
        focus, block = self.stages[0].children()
        if isinstance(focus, nn.PixelUnshuffle) and isinstance(block, CBH):
            conv = block.conv
            conv.weight.data = nn.functional.pixel_shuffle(conv.weight.data, 2)
            conv.in_channels, conv.kernel_size, conv.stride, conv.padding = 3, (6, 6), (2, 2), (2, 2)
            self.stages[0] = nn.Sequential(nn.Identity(), block)


class YOLOv5Neck(Pyramid):
    """PAN at the backbone's own widths. `depth` is the number of bottlenecks in each block."""

    def __init__(self, inputs: Sequence[Level], *, depth: int = 1) -> None:
        super().__init__()
        channels = channels_of(inputs)
        fine, coarse = channels[:-1], channels[1:]
        # Entry i of each list works between level i and level i + 1.
        self.reducers = nn.ModuleList(map(CBH, coarse, fine))
        self.top_down = nn.ModuleList(BCSP(2 * c, c, depth, residual=False) for c in fine)
        self.downsamplers = nn.ModuleList(CBH(c, c, 3, 2) for c in fine)
        self.bottom_up = nn.ModuleList(BCSP(2 * f, c, depth, residual=False) for f, c in zip(fine, coarse, strict=True))
        self.levels = list(inputs)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        x = list(features)
        for i in reversed(range(len(x) - 1)):
            x[i + 1] = self.reducers[i](x[i + 1])
            x[i] = self.top_down[i](torch.cat([upsample(x[i + 1]), x[i]], dim=1))
        for i in range(len(x) - 1):
            x[i + 1] = self.bottom_up[i](torch.cat([self.downsamplers[i](x[i]), x[i + 1]], dim=1))
        return x
