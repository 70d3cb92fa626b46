"""A neck that adds a block to any detector."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.model import BaseModule
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.parts import levels
from insulator_plugins.mmdet.registry import register
from insulator_plugins.nn import Level, Pyramid
from insulator_plugins.nn.user_block import UserBlock, parameter_names, with_channels
from insulator_plugins.user_code import is_dotted

_PROBE_SIZE = 32


@register(MODELS)
class LevelBlocks(BaseModule):
    """Gives each level a block of its own, and then passes the levels to `neck`.

    Args:
        block: such as `dict(type="ECA", start_as_identity=True)`, or its type alone. The type is a registered one, or a
            dotted name as `my_blocks.CoordAtt`. A block that takes channels is given each level's.
        neck: the detector's own neck, if it has one. A checkpoint of the stock detector still loads into it.
        in_channels, strides: of each level. By default, the neck's. `InsulatorDetector` gives its backbone's.
    """

    neck: Any
    levels: list[Level] | None  # what it gives, unless that is up to a stock neck

    def __init__(
        self,
        block: dict[str, Any] | str,
        neck: dict[str, Any] | None = None,
        in_channels: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
        init_cfg: Any = None,
    ) -> None:
        super().__init__(init_cfg)
        in_channels = in_channels or (neck or {}).get("in_channels")
        if not isinstance(in_channels, Sequence):
            raise InsulatorError("LevelBlocks needs in_channels, or a neck that has them, with one for each level")
        block = {"type": block} if isinstance(block, str) else block
        self.blocks = nn.ModuleList(_build_block(block, channels) for channels in in_channels)
        widths = list(map(_out_channels, self.blocks, in_channels))
        if not neck:
            self.neck, self.levels = nn.Identity(), levels(widths, strides)
            return
        is_ours = issubclass(_registered(neck["type"]) or object, Pyramid)
        self.neck = MODELS.build({**({"strides": strides} if is_ours else {}), **neck, "in_channels": widths})
        self.levels = self.neck.levels if is_ours else None

    def forward(self, features: Sequence[Tensor]) -> Sequence[Tensor]:
        if len(features) != len(self.blocks):
            raise InsulatorError(f"LevelBlocks has in_channels for {len(self.blocks)} levels, and got {len(features)}")
        return self.neck(tuple(block(level) for block, level in zip(self.blocks, features, strict=True)))

    def _load_from_state_dict(self, weights: dict[str, Tensor], prefix: str, *args: Any, **kwargs: Any) -> None:
        """The stock neck's weights lie one step further in than they did."""
        ours = (f"{prefix}blocks.", f"{prefix}neck.")
        for key in [key for key in weights if key.startswith(prefix) and not key.startswith(ours)]:
            weights[f"{prefix}neck.{key.removeprefix(prefix)}"] = weights.pop(key)
        super()._load_from_state_dict(weights, prefix, *args, **kwargs)


def _build_block(block: dict[str, Any], channels: int) -> nn.Module:
    settings = {key: value for key, value in block.items() if key not in ("type", "_scope_")}
    if is_dotted(block["type"]) and not _is_scoped(block["type"]):
        return UserBlock(block["type"], channels, [], settings)
    if kind := _registered(block["type"]):
        settings |= zip(parameter_names(kind), with_channels(kind, channels, [], settings), strict=False)
    return MODELS.build({**block, **settings})


def _is_scoped(name: str) -> bool:
    """Whether it names a registry, as `mmdet.DyReLU` does."""
    return name.count(".") == 1 and name.partition(".")[0] in {*MODULE2PACKAGE, *MODELS.parent.children}


def _registered(kind: Any) -> Any:
    return MODELS.get(kind) if isinstance(kind, str) else kind


def _out_channels(block: nn.Module, channels: int) -> int:
    with torch.no_grad():
        output = block.eval()(torch.zeros(1, channels, _PROBE_SIZE, _PROBE_SIZE))
    block.train()
    return output.shape[1]
