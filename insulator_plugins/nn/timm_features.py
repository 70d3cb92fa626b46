"""Any network that timm can build with `features_only`, made to give a detector's feature pyramid."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pyramid import Level

USUAL_STRIDES = (8, 16, 32)
PROBE_SHAPE = (128, 192)  # no square, as in a host's letterboxed batches

# What frees a transformer from its training size. Each family of timm's takes one of these.
_FOR_ANY_SIZE = ({"dynamic_img_size": True, "dynamic_img_pad": True}, {"strict_img_size": False})


class TimmFeatures(nn.Module):
    """timm's feature maps, channels first, each exactly its stride's share of the image.

    Args:
        create: `timm.create_model` with the network's name bound.
        out_indices: timm's own numbers. By default, those at strides 8, 16 and 32. A network that lacks one of these,
            as a plain vision transformer does, has its last three maps resized to them (Li et al., 2022).
    """

    is_foldable = False  # an unknown network may run its layers in another order than it declares them
    untrained: Tensor  # 1 until it has learnt or loaded weights. Not every network has BatchNorm statistics to show it

    def __init__(self, create: Callable[..., Any], out_indices: Sequence[int] | None) -> None:
        super().__init__()
        self.network, self.options = _for_any_size(create)
        offered = [info["reduction"] for info in self.network.feature_info.info]
        indices = _usual_indices(offered) if out_indices is None else _checked(out_indices, offered)
        self.options |= {"out_indices": indices}
        self.network = create(**self.options)
        self.pretrained_cfg = self.network.pretrained_cfg
        self.register_buffer("untrained", torch.ones(()))

        strides = [offered[index] for index in indices]
        if len(set(strides)) < len(strides) or (out_indices is None and tuple(strides) != USUAL_STRIDES):
            strides = [USUAL_STRIDES[-1] >> place for place in reversed(range(len(strides)))]
        self.levels = list(map(Level, self.network.feature_info.channels(), strides))
        self.has_channels_last, self.is_resized = [], []
        for x, (channels, stride) in zip(_probe(self.network), self.levels, strict=True):
            self.has_channels_last.append(x.shape[1] != channels == x.shape[3])
            size = x.shape[1:3] if self.has_channels_last[-1] else x.shape[2:]
            self.is_resized.append(size != tuple(side // stride for side in PROBE_SHAPE))

    def forward(self, images: Tensor) -> list[Tensor]:
        if self.training:
            self.untrained.zero_()
        maps = list(self.network(images))
        for index, (_, stride) in enumerate(self.levels):
            if self.has_channels_last[index]:
                maps[index] = maps[index].permute(0, 3, 1, 2)
            if self.is_resized[index]:
                maps[index] = interpolate(maps[index], [side // stride for side in images.shape[2:]], mode="bilinear")
        return maps


def _for_any_size(create: Callable[..., Any]) -> tuple[Any, dict[str, Any]]:
    """The network, and the options under which it takes images of any size."""
    faults = []
    for extra in ({}, *_FOR_ANY_SIZE):
        options = {"features_only": True, **extra}
        try:
            network = create(**options)
            _probe(network)
        except Exception as error:  # timm asserts
            faults.append(error)
        else:
            return network, options
    raise InsulatorError(
        f"{faults[0]}. TimmBackbone needs a network that timm builds with features_only, and that takes any image size"
    ) from faults[0]


def _probe(network: nn.Module) -> Sequence[Tensor]:
    with torch.no_grad():
        return network.eval()(torch.zeros(1, 3, *PROBE_SHAPE))


def _usual_indices(strides: list[int]) -> list[int]:
    last_with = {stride: index for index, stride in enumerate(strides)}
    if last_with.keys() >= set(USUAL_STRIDES):
        return [last_with[stride] for stride in USUAL_STRIDES]
    return list(range(len(strides)))[-len(USUAL_STRIDES) :]


def _checked(indices: Sequence[int], strides: list[int]) -> list[int]:
    numbers = range(len(strides))
    chosen = [numbers[index] for index in indices if index in range(-len(strides), len(strides))]
    if not chosen or len(chosen) != len(indices) or chosen != sorted(set(chosen)):
        raise InsulatorError(
            f"out_indices is {indices}; choose from {list(numbers)}, in that order. Their strides are {strides}"
        )
    return chosen
