"""Backbones, necks and blocks with the host's usual arguments. They are subclasses, so state dicts keep their keys."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import MODELS
from mmengine.logging import MMLogger
from mmengine.model import BaseModule
from torch import Tensor
from torch.nn import Sequential

from insulator_plugins import nn
from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.registry import register

# They choose the layers of a stock FPN. A BiFPN has its own, and makes its extra levels by pooling.
FPN_LAYER_KEYS = {"add_extra_convs", "relu_before_extra_convs", "no_norm_on_lateral", "upsample_cfg"} | {
    f"{kind}_cfg" for kind in ("conv", "norm", "act")
}


def levels(in_channels: Sequence[int], strides: Sequence[int] | None) -> list[nn.Level]:
    """A part's inputs, as configs describe them. Unless told, strides are 8, 16, 32 and so on."""
    strides = strides or [8 * 2**index for index in range(len(in_channels))]
    if len(strides) != len(in_channels):
        raise InsulatorError(f"in_channels is {in_channels} and strides is {strides}; give one of each per level")
    return list(map(nn.Level, in_channels, strides))


def width_for(neck: str, out_channels: int | Sequence[int] | None) -> dict[str, int]:
    """The setting that gives a neck these `out_channels`, if it has one."""
    if out_channels is None or neck not in ("BiFPN", "YOLOv4Neck"):
        return {}
    finest = out_channels if isinstance(out_channels, int) else out_channels[0]
    return {"width": finest if neck == "BiFPN" else finest // 2}


def _stages_through(backbone: nn.Backbone, index: int) -> int:
    """How many of the backbone's own stages `frozen_stages=index` covers: those up to stride 2 ** (index + 1)."""
    if not isinstance(getattr(backbone, "stages", None), Sequential):
        raise InsulatorError(f"this {type(backbone).__name__} is not a chain of stages: set frozen_stages=-1")
    return sum(level.stride <= 2 ** (index + 1) for level in backbone.stage_outputs())


def _backbone(core: Any) -> type:
    class Backbone(core, BaseModule):
        frozen_stages, norm_eval = 0, False  # the core calls `train` while it is being built

        def __init__(
            self,
            frozen_stages: int = -1,
            norm_eval: bool = False,
            init_cfg: Any = None,
            **settings: Any,
        ) -> None:
            super().__init__(**settings)
            self.init_cfg, self.norm_eval = init_cfg, norm_eval
            self.frozen_stages = _stages_through(self, frozen_stages) if frozen_stages >= 0 else 0
            if self.frozen_stages:
                self.stages[: self.frozen_stages].requires_grad_(False)
            self.train()

        def init_weights(self) -> None:
            self.take_pretrained()
            super().init_weights()

        def take_pretrained(self) -> None:
            if not isinstance(self, nn.PretrainedBackbone):
                return
            if self.pretrained is not None:
                self.load_pretrained()
            elif not self.init_cfg and (warning := self.try_pretrained()):
                MMLogger.get_current_instance().warning(warning)

        def train(self, mode: bool = True) -> Any:
            super().train(mode)
            for stage in self.stages[: self.frozen_stages] if self.frozen_stages else ():
                stage.eval()
            for norm in self.modules() if self.norm_eval else ():
                if hasattr(norm, "running_var"):  # BatchNorm, or one of its stand-ins for several GPUs
                    norm.eval()
            return self

    return Backbone


def _neck(core: Any) -> type:
    class Neck(core, BaseModule):
        def __init__(
            self,
            in_channels: Sequence[int],
            strides: Sequence[int] | None = None,
            out_channels: int | Sequence[int] | None = None,
            init_cfg: Any = None,
            **settings: Any,
        ) -> None:
            super().__init__(levels(in_channels, strides), **{**settings, **width_for(core.__name__, out_channels)})
            self.init_cfg = init_cfg
            given = [level.channels for level in self.levels]
            wanted = [out_channels] * len(given) if isinstance(out_channels, int) else list(out_channels or given)
            if wanted != given:
                raise InsulatorError(f"out_channels is {out_channels}, and this {core.__name__} can only give {given}")

    return Neck


def _in_place_of_fpn(neck: Any) -> type:
    class Neck(neck):
        """Takes the keys that a stock detector's config holds for its FPN, with their meaning there."""

        def __init__(
            self,
            in_channels: Sequence[int],
            strides: Sequence[int] | None = None,
            num_outs: int | None = None,
            start_level: int = 0,
            end_level: int = -1,
            **settings: Any,
        ) -> None:
            used = slice(start_level, None if end_level == -1 else end_level + 1)
            if strides is None and num_outs is not None:  # an FPN's last input is at stride 32
                strides = [32 >> place for place in reversed(range(len(in_channels)))]
            in_channels, strides = in_channels[used], strides and strides[used]
            if num_outs is not None:
                extra_levels = num_outs - len(in_channels)
                if extra_levels < 0 or settings.setdefault("extra_levels", extra_levels) != extra_levels:
                    total = len(in_channels) + settings.get("extra_levels", 0)
                    raise InsulatorError(f"num_outs is {num_outs}, and these levels need num_outs={total}")
            super().__init__(in_channels, strides, **{key: settings[key] for key in settings.keys() - FPN_LAYER_KEYS})
            self.used = used

        def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
            return tuple(super().forward(features[self.used]))

    return Neck


def _block(core: Any) -> type:
    class Block(core):
        def __init__(self, in_channels: int, **settings: Any) -> None:  # as ResNet's `plugins` call it
            super().__init__(in_channels, **settings)

    return Block


def register_as(name: str, adapter: type) -> None:
    adapter.__name__ = adapter.__qualname__ = name  # the host prints it, and names a plugin's weights after it
    register(MODELS)(adapter)


for name, backbone in nn.BACKBONES.items():
    register_as(name, _backbone(backbone))
for name, neck in nn.NECKS.items():
    register_as(name, _in_place_of_fpn(_neck(neck)) if neck is nn.BiFPN else _neck(neck))
for block in (nn.scSE, nn.ECA, nn.SimAM, nn.TimmAttention, nn.CBR, nn.CBH, nn.DBRCBR, nn.BCSP):
    register_as(block.__name__, _block(block))
