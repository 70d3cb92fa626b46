"""A neck that adds a block to any detector."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.registry import register


@register(MODELS)
class LevelBlocks(BaseModule):
    """Gives each level a block of its own, and then passes the levels to `neck`.

    Args:
        block: such as `dict(type="ECA", start_as_identity=True)`. It is built with each level's channels.
        neck: the detector's own neck, if it has one. A checkpoint of the stock detector still loads into it.
        in_channels: of each level. By default, the neck's.
    """

    def __init__(
        self,
        block: dict[str, Any],
        neck: dict[str, Any] | None = None,
        in_channels: Sequence[int] | None = None,
        init_cfg: Any = None,
    ) -> None:
        super().__init__(init_cfg)
        in_channels = in_channels or (neck or {}).get("in_channels")
        if not isinstance(in_channels, Sequence):
            raise InsulatorError("LevelBlocks needs in_channels, or a neck that has them, with one for each level")
        self.blocks = nn.ModuleList(MODELS.build({**block, "in_channels": channels}) for channels in in_channels)
        self.neck = MODELS.build(neck) if neck else nn.Identity()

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
