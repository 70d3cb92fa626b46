"""The two MobileNets that our models use, laid out as timm's are, and nano's shorter one.

timm has the two, and supplies their ImageNet weights. But importing it takes longer than predicting on a photo does.
"""

from collections import OrderedDict
from collections.abc import Sequence

from torch import Tensor, nn

from insulator_plugins.nn.blocks import make_activation, temper_gradients
from insulator_plugins.nn.pyramid import Backbone

V1_STAGES = ((64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2))  # channels, blocks, the first's stride
# At strides 16 and 32: the channels, and each block's two kernel sizes and its expansion.
V4_SMALL_STAGES = (
    (96, ((5, 5, 3), (0, 3, 2), (0, 3, 2), (0, 3, 2), (0, 3, 2), (3, 0, 4))),
    (128, ((3, 3, 6), (5, 5, 4), (0, 5, 4), (0, 5, 3), (0, 3, 4), (0, 3, 4))),
)
NANO_BLOCKS = ((0, 1, 3, 5), (0, 1, 4))  # those of each stage that nano keeps


class MobileNet(nn.Module):
    """The layers before the classifier, for `TimmBackbone` to cut and run. `mean` and `std` normalise an image."""

    def __init__(self, stem: list[nn.Module], mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.conv_stem, self.bn1, self.act1 = stem
        self.blocks = nn.Sequential()
        self.pretrained_cfg = {"mean": mean, "std": std}


def mobilenet_v1(width: float = 1.0) -> MobileNet:
    """MobileNetV1 (Howard et al., 2017), with `width` times the channels."""
    channels = _rounded(32 * width)
    network = MobileNet(_layers(3, channels, 3, 2, activation="relu6"), (0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
    for full_width, count, first_stride in V1_STAGES:
        stage, outputs = nn.Sequential(), _rounded(full_width * width)
        for stride in [first_stride] + [1] * (count - 1):
            depthwise = _layers(channels, channels, 3, stride, groups=channels, activation="relu6")
            pointwise = _layers(channels, outputs, activation="relu6")
            stage.append(_named("conv_dw bn1 act1 conv_pw bn2 act2", *depthwise, *pointwise))
            channels = outputs
        network.blocks.append(stage)
    return network


def mobilenet_v4_small() -> MobileNet:
    """MobileNetV4-Conv-S (Qin et al., 2024)."""

    def plain(*convolutions: list[nn.Module]) -> nn.Sequential:
        return nn.Sequential(*(_named("conv bn1 act", *layers) for layers in convolutions))

    network, channels = MobileNet(_layers(3, 32, 3, 2), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), 64
    network.blocks.append(plain(_layers(32, 32, 3, 2), _layers(32, 32)))
    network.blocks.append(plain(_layers(32, 96, 3, 2), _layers(96, channels)))
    for width, (first, *others) in V4_SMALL_STAGES:
        strided = InvertedBottleneck(channels, width, *first, stride=2)
        network.blocks.append(nn.Sequential(strided, *(InvertedBottleneck(width, width, *one) for one in others)))
        channels = width
    network.blocks.append(plain(_layers(channels, 960)))
    return network


class NanoBackbone(Backbone):
    """MobileNetV4-Conv-S with five blocks fewer. One convolution replaces its first three and the normalisation."""

    def __init__(self, *, out_indices: Sequence[int] | None = None) -> None:
        super().__init__()
        stem = nn.Sequential(nn.Conv2d(3, 32, 6, 4, 2, bias=False), nn.BatchNorm2d(32), make_activation("relu"))
        _, finest, *coarser, _ = mobilenet_v4_small().blocks
        shortened = [
            nn.Sequential(*(block for index, block in enumerate(stage.children()) if index in kept))
            for stage, kept in zip(coarser, NANO_BLOCKS, strict=True)
        ]
        self.stages, self.taps = nn.Sequential(stem, finest, *shortened), (1, 2, 3)
        temper_gradients(self)
        self.levels = self.stage_outputs()[1:]
        self.choose_outputs(out_indices)


class InvertedBottleneck(nn.Module):
    """MobileNetV4's universal block: a depthwise convolution before the expansion, after it, or both. 0 is none."""

    def __init__(
        self, channels: int, width: int, first_kernel: int, second_kernel: int, expansion: int, stride: int = 1
    ) -> None:
        super().__init__()
        hidden, self.is_residual = channels * expansion, stride == 1 and channels == width
        steps = {
            "dw_start": first_kernel and _layers(channels, channels, first_kernel, groups=channels, activation="none"),
            "pw_exp": _layers(channels, hidden),
            "dw_mid": second_kernel and _layers(hidden, hidden, second_kernel, stride, groups=hidden),
            "pw_proj": _layers(hidden, width, activation="none"),
        }
        for name, layers in steps.items():
            if layers:
                self.add_module(name, _named("conv bn act", *layers))

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for step in self.children():
            y = step(y)
        return x + y if self.is_residual else y


def _layers(
    channels: int, width: int, kernel_size: int = 1, stride: int = 1, groups: int = 1, activation: str = "relu"
) -> list[nn.Module]:
    conv = nn.Conv2d(channels, width, kernel_size, stride, kernel_size // 2, groups=groups, bias=False)
    if not conv.weight.is_meta:  # as when unpickling, where this draw would import torch's compiler
        nn.init.normal_(conv.weight, std=(2 * groups / (kernel_size**2 * width)) ** 0.5)  # He's, by fan-out
    return [conv, nn.BatchNorm2d(width), make_activation(activation)]


def _named(names: str, *layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(zip(names.split(), layers, strict=True)))


def _rounded(channels: float) -> int:
    """To a multiple of 8, and never down by more than a tenth."""
    nearest = max(int(channels + 4) // 8 * 8, 8)
    return nearest if nearest >= 0.9 * channels else nearest + 8
