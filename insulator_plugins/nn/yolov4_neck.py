"""The necks of YOLOv4 and YOLOv3. Each ends with the widening convolution that the papers draw in the head."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from insulator_plugins.nn.attention import scSE
from insulator_plugins.nn.blocks import CBR, DBRCBR, SPP, temper_gradients
from insulator_plugins.nn.pyramid import Level, Pyramid, channels_of, upsample


@dataclass
class _Layers:
    """Makes a neck's layers, dense or depthwise-separable."""

    separable: bool
    activation: str

    def pointwise(self, in_channels: int, out_channels: int) -> nn.Module:
        return CBR(in_channels, out_channels, activation=self.activation)

    def widen(self, channels: int, stride: int = 1) -> nn.Module:
        block = DBRCBR if self.separable else CBR
        return block(channels, 2 * channels, 3, stride, activation=self.activation)

    def stack(self, in_channels: int, width: int, depth: int = 5) -> nn.Sequential:
        stack = nn.Sequential(self.pointwise(in_channels, width))
        for _ in range(depth // 2):
            stack.extend([self.widen(width), self.pointwise(2 * width, width)])
        return stack


class YOLOv4Neck(Pyramid):
    """SPP and PAN. The defaults are the MobileNet paper's improved neck.

    Args:
        separable: depthwise-separable 3x3 convolutions instead of dense ones.
        scse_inputs: scSE on the three backbone outputs.
        scse_upsampling: scSE after the two upsamplings.
        spp_depth: the number of layers after SPP.
        width: channels at the finest level; they double at each of the others.
    """

    def __init__(
        self,
        inputs: Sequence[Level],
        *,
        separable: bool = True,
        scse_inputs: bool = True,
        scse_upsampling: bool = True,
        spp_depth: int = 5,
        width: int = 128,
        activation: str = "relu6",
    ) -> None:
        super().__init__()
        channels = channels_of(inputs, 3)
        widths = [width, 2 * width, 4 * width]
        make = _Layers(separable, activation)
        self.input_gates = nn.ModuleList(scSE(c) if scse_inputs else nn.Identity() for c in channels)
        self.spp = nn.Sequential(
            make.stack(channels[2], widths[2], 3),
            SPP(),
            make.stack(SPP.GROWTH * widths[2], widths[2], spp_depth),
        )
        # Entry i of each list below works between level i and level i + 1.
        self.laterals = nn.ModuleList(map(make.pointwise, channels[:2], widths))
        self.reducers = nn.ModuleList(make.pointwise(2 * w, w) for w in widths[:2])
        self.upsampling_gates = nn.ModuleList(scSE(w) if scse_upsampling else nn.Identity() for w in widths[:2])
        self.top_down = nn.ModuleList(make.stack(2 * w, w) for w in widths[:2])
        self.downsamplers = nn.ModuleList(make.widen(w, stride=2) for w in widths[:2])
        self.bottom_up = nn.ModuleList(make.stack(2 * w, w) for w in widths[1:])
        self.outputs = nn.ModuleList(map(make.widen, widths))
        self.levels = [Level(2 * w, level.stride) for w, level in zip(widths, inputs, strict=True)]
        temper_gradients(self)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        x = [gate(feature) for gate, feature in zip(self.input_gates, features, strict=True)]
        x[2] = self.spp(x[2])
        for i in (1, 0):
            # The paper gates after upsampling. Repeating pixels changes no gate, and this is a quarter of the work.
            coarser = upsample(self.upsampling_gates[i](self.reducers[i](x[i + 1])))
            x[i] = self.top_down[i](torch.cat([self.laterals[i](x[i]), coarser], dim=1))
        for i in (0, 1):
            x[i + 1] = self.bottom_up[i](torch.cat([self.downsamplers[i](x[i]), x[i + 1]], dim=1))
        return [output(level) for output, level in zip(self.outputs, x, strict=True)]


class YOLOv3FPN(Pyramid):
    """The top-down path alone, without SPP."""

    def __init__(self, inputs: Sequence[Level]) -> None:
        super().__init__()
        channels = channels_of(inputs, 3)
        widths = [128, 256, 512]
        make = _Layers(separable=False, activation="leaky")
        self.top = make.stack(channels[2], widths[2])
        self.reducers = nn.ModuleList(make.pointwise(2 * w, w) for w in widths[:2])
        self.top_down = nn.ModuleList(make.stack(channels[i] + widths[i], widths[i]) for i in (0, 1))
        self.outputs = nn.ModuleList(map(make.widen, widths))
        self.levels = [Level(2 * w, level.stride) for w, level in zip(widths, inputs, strict=True)]
        temper_gradients(self)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        x = [*features[:2], self.top(features[2])]
        for i in (1, 0):
            x[i] = self.top_down[i](torch.cat([x[i], upsample(self.reducers[i](x[i + 1]))], dim=1))
        return [output(level) for output, level in zip(self.outputs, x, strict=True)]
