"""Convolution blocks of the two papers."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "none": nn.Identity,
    "relu": partial(nn.ReLU, inplace=True),
    "relu6": partial(nn.ReLU6, inplace=True),
    "leaky": partial(nn.LeakyReLU, 0.1, inplace=True),
    "hardswish": partial(nn.Hardswish, inplace=True),
    "mish": partial(nn.Mish, inplace=True),
}


def make_activation(name: str) -> nn.Module:
    if name not in ACTIVATIONS:
        raise InsulatorError(f"activation is {name!r}; choose from {', '.join(ACTIVATIONS)}")
    return ACTIVATIONS[name]()


def temper_gradients(network: nn.Module) -> None:
    """Start the BatchNorm biases of a deep network without skip connections above zero.

    From biases of zero, each BatchNorm and ReLU multiplies the gradient by about 1.2 (Yang et al., 2019), and over
    sixty layers SGD learns nothing. With most units switched on, the factor is nearer 1.
    """
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.constant_(layer.bias, 0.5)


class CBR(nn.Module):
    """Convolution, BatchNorm and ReLU6, or another activation."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        bias: bool = False,
        activation: str = "relu6",
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            in_channels, out_channels, kernel_size, stride, kernel_size // 2, groups=groups, bias=bias
        )
        # Ultralytics forces these two values, and a state dict holds neither: both hosts must agree.
        self.norm = nn.BatchNorm2d(out_channels, eps=0.001, momentum=0.03)
        self.activation = make_activation(activation)

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(self.conv(x)))


class CBH(CBR):
    """Convolution, BatchNorm and Hardswish."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int = 1, stride: int = 1) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, activation="hardswish")


class DBRCBR(nn.Module):
    """Depthwise-separable convolution: a depthwise CBR that carries the stride, then a 1x1 CBR."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 3,
        stride: int = 1,
        *,
        activation: str = "relu6",
    ) -> None:
        super().__init__()
        self.depthwise = CBR(in_channels, in_channels, kernel_size, stride, groups=in_channels, activation=activation)
        self.pointwise = CBR(in_channels, out_channels, activation=activation)

    def forward(self, x: Tensor) -> Tensor:
        return self.pointwise(self.depthwise(x))


class SPP(nn.Module):
    """Spatial pyramid pooling: the input beside its 5, 9 and 13 px max-pools, so four times the channels."""

    GROWTH = 4

    def forward(self, x: Tensor) -> Tensor:
        pyramid = [x]
        for _ in range(self.GROWTH - 1):  # 5 px pools in a chain equal the wider ones, and cost less
            pyramid.append(nn.functional.max_pool2d(pyramid[-1], 5, stride=1, padding=2))
        return torch.cat(pyramid, dim=1)


class Bottleneck(nn.Module):
    """A 1x1 and a 3x3 convolution, with or without a residual connection."""

    def __init__(self, channels: int, hidden_channels: int, activation: str, residual: bool = True) -> None:
        super().__init__()
        self.reduce = CBR(channels, hidden_channels, activation=activation)
        self.expand = CBR(hidden_channels, channels, 3, activation=activation)
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        y = self.expand(self.reduce(x))
        return x + y if self.residual else y


class BCSP(nn.Module):
    """BottleneckCSP as YOLOv5 3.1 had it. The block of that name in Ultralytics 8 is a heavier one.

    The BatchNorm after the concatenation is split between the branches. It acts on each channel alone, so
    the function and the parameter count are the same, and each half folds into its convolution.
    """

    def __init__(self, in_channels: int, out_channels: int, depth: int = 1, residual: bool = True) -> None:
        super().__init__()
        half = out_channels // 2
        self.main = nn.Sequential(
            CBH(in_channels, half),
            *(Bottleneck(half, half, "hardswish", residual) for _ in range(depth)),
            CBR(half, half, activation="leaky"),
        )
        self.bypass = CBR(in_channels, half, activation="leaky")
        self.merge = CBH(2 * half, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.main(x), self.bypass(x)], dim=1))
