"""Backbones, necks and blocks under their own names. They are subclasses, so state dicts keep their keys."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import MODELS
from mmengine.model import BaseModule

from insulator_plugins import nn
from insulator_plugins.errors import InsulatorError


def levels(in_channels: Sequence[int], strides: Sequence[int] | None) -> list[nn.Level]:
    """A part's inputs, as configs describe them. Unless told, strides are 8, 16, 32 and so on."""
    strides = strides or [8 * 2**index for index in range(len(in_channels))]
    if len(strides) != len(in_channels):
        raise InsulatorError(f"in_channels is {in_channels} and strides is {strides}; give one of each per level")
    return list(map(nn.Level, in_channels, strides))


def _backbone(core: Any) -> type:
    class Backbone(core, BaseModule):
        def __init__(self, init_cfg: Any = None, **settings: Any) -> None:
            super().__init__(**settings)
            self.init_cfg = init_cfg

        def init_weights(self) -> None:
            if isinstance(self, nn.TimmBackbone):
                self.load_pretrained()
            super().init_weights()

    return Backbone


def _neck(core: Any) -> type:
    class Neck(core, BaseModule):
        def __init__(
            self,
            in_channels: Sequence[int],
            strides: Sequence[int] | None = None,
            init_cfg: Any = None,
            **settings: Any,
        ) -> None:
            super().__init__(levels(in_channels, strides), **settings)
            self.init_cfg = init_cfg

    return Neck


def _block(core: Any) -> type:
    class Block(core):
        def __init__(self, in_channels: int, **settings: Any) -> None:  # as ResNet's `plugins` call it
            super().__init__(in_channels, **settings)

    return Block


def register(name: str, adapter: type) -> None:
    adapter.__name__ = adapter.__qualname__ = name  # the host prints it, and names a plugin's weights after it
    MODELS.register_module(module=adapter)


for name, backbone in nn.BACKBONES.items():
    register(name, _backbone(backbone))
for name, neck in nn.NECKS.items():
    register(name, _neck(neck))
for block in (nn.scSE, nn.ECA, nn.CBR, nn.CBH, nn.DBRCBR, nn.BCSP):
    register(block.__name__, _block(block))
