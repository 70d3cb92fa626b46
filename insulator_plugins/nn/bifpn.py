"""The weighted bidirectional feature pyramid of EfficientDet (Tan et al., 2020)."""

from collections.abc import Sequence

from torch import Tensor, nn

from insulator_plugins.nn.blocks import CBR, make_activation
from insulator_plugins.nn.fusion import Fusion
from insulator_plugins.nn.pyramid import Level, Pyramid, channels_of


class BiFPN(Pyramid):
    """Brings every level to `width` channels, then fuses them `repeats` times.

    `extra_levels` adds coarser levels by pooling, for detectors such as RetinaNet.
    """

    def __init__(
        self,
        inputs: Sequence[Level],
        width: int = 384,
        repeats: int = 3,
        *,
        extra_levels: int = 0,
        activation: str = "hardswish",
    ) -> None:
        super().__init__()
        count = len(inputs) + extra_levels
        self.laterals = nn.ModuleList(CBR(c, width, activation="none") for c in channels_of(inputs))
        self.layers = nn.Sequential(*(BiFPNLayer(count, width, activation) for _ in range(repeats)))
        self.levels = [Level(width, inputs[0].stride * 2**index) for index in range(count)]

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        x = [lateral(feature) for lateral, feature in zip(self.laterals, features, strict=True)]
        while len(x) < len(self.levels):
            x.append(_downsample(x[-1]))
        return self.layers(x)


class BiFPNLayer(nn.Module):
    """One pass down and one up. The two outermost levels have no intermediate node."""

    def __init__(self, num_levels: int, width: int, activation: str) -> None:
        super().__init__()
        self.top_down = nn.ModuleList(FusionNode(2, width, activation) for _ in range(num_levels - 1))
        self.bottom_up = nn.ModuleList(FusionNode(n, width, activation) for n in [3] * (num_levels - 2) + [2])

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        x, top = list(inputs), len(inputs) - 1
        for i in reversed(range(top)):
            coarser = nn.functional.interpolate(x[i + 1], size=x[i].shape[2:], mode="nearest")
            x[i] = self.top_down[i]([x[i], coarser])
        for i in range(1, top + 1):
            same_level = [inputs[i]] if i == top else [inputs[i], x[i]]
            x[i] = self.bottom_up[i - 1]([*same_level, _downsample(x[i - 1])])
        return x


class FusionNode(Fusion):
    """Fast normalised fusion, an activation and a separable convolution."""

    def __init__(self, num_inputs: int, width: int, activation: str) -> None:
        super().__init__(num_inputs)
        self.activation = make_activation(activation)
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.pointwise = CBR(width, width, bias=True, activation="none")

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return self.pointwise(self.depthwise(self.activation(self.add(inputs))))

    def fold(self) -> None:
        super().fold()
        assert self.constants is not None
        largest = max(self.constants)
        if largest > 0 and isinstance(self.activation, nn.ReLU | nn.LeakyReLU | nn.Identity):
            # A positive factor passes through these, so the convolution can carry it.
            self.depthwise.weight.data = self.depthwise.weight.data * largest
            self.constants = [factor / largest for factor in self.constants]


def _downsample(x: Tensor) -> Tensor:
    return nn.functional.max_pool2d(x, 3, stride=2, padding=1)
