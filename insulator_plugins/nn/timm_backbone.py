"""Backbones from timm, and their ImageNet weights."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.blocks import temper_gradients
from insulator_plugins.nn.folding import fold_batch_norms
from insulator_plugins.nn.mobilenets import mobilenet_v1, mobilenet_v4_small
from insulator_plugins.nn.pretrained import PretrainedBackbone
from insulator_plugins.nn.timm_features import TimmFeatures

# The last of timm's `blocks` at strides 8, 16 and 32. Its `features_only` taps run on into the wide
# classifier convolution for MobileNetV3, V4 and GhostNet.
TAPS = {
    "mobilenetv1_100": (2, 3, 4),
    "mobilenetv2_100": (2, 4, 6),
    "mobilenetv3_large_100": (2, 4, 5),
    "mobilenetv4_conv_small": (1, 2, 3),
    "ghostnet_100": (4, 6, 8),
}
_BUILT_WITHOUT_TIMM = ("mobilenetv4_conv_small", "mobilenetv4_conv_small.e2400_r224_in1k")


class TimmBackbone(PretrainedBackbone):
    """Any timm network with `features_only`. One that is in `TAPS`, or is given `taps`, is cut after its last tap.

    Args:
        name: timm's name. Its tag, as in `mobilenetv2_100.ra_in1k`, chooses weights and normalisation.
        taps: for a MobileNet or an EfficientNet, which of its `blocks` feed the neck.
        pretrained: True for the tag's weights, a local file, or False. By default, a training tries the tag's.
        out_indices: the levels to give, as timm numbers them. By default, those at strides 8, 16 and 32.
    """

    stages: Any  # a chain of the blocks up to the last tap, or `TimmFeatures` where there are no taps
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        name: str,
        taps: Sequence[int] | None = None,
        pretrained: bool | str | None = None,
        *,
        out_indices: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        self.name, self.pretrained = name, pretrained
        self.taps = tuple(tap + 1 for tap in taps or TAPS.get(name.partition(".")[0], ()))  # stage 0 is the stem
        if self.taps:
            network = self._create()
            self.stages = self._cut(network)
            temper_gradients(self)
            outputs = self.stage_outputs()
            self.levels = [outputs[tap] for tap in sorted(set(self.taps))]
            self.choose_outputs(out_indices)
        else:
            self.out_indices = out_indices
            network = self.stages = TimmFeatures(self._create, out_indices)
            self.levels = network.levels
        for statistic in ("mean", "std"):
            self.register_buffer(statistic, torch.tensor(network.pretrained_cfg[statistic]).view(1, 3, 1, 1))
        self.train()

    def forward(self, x: Tensor) -> list[Tensor]:
        x = (x - self.mean) / self.std
        return super().forward(x) if self.taps else self.stages(x)

    @property
    def hub_repository(self) -> str | None:
        import timm

        return getattr(timm.get_pretrained_cfg(self.name), "hf_hub_id", None)

    def _load(self, file: Path | None) -> None:
        weights = {"pretrained": True, "pretrained_cfg_overlay": file and {"file": str(file)}}
        if self.taps:
            self.stages.load_state_dict(self._cut(self._create(**weights)).state_dict())
        else:
            self.stages.network.load_state_dict(self._create(**weights, **self.stages.options).state_dict())
            self.stages.untrained.zero_()

    def _create(self, **options: Any) -> Any:
        if not options and self.name in _BUILT_WITHOUT_TIMM:
            return mobilenet_v4_small()
        import timm  # a second of importing, which the other backbones need not pay

        return timm.create_model(self.name, **options)

    def _cut(self, network: Any) -> nn.Sequential:
        if not all(hasattr(network, part) for part in ("conv_stem", "bn1", "blocks")):
            raise InsulatorError(f"{self.name} has no chain of `blocks`: leave `taps` out, or give `out_indices`")
        if not 0 <= min(self.taps) <= max(self.taps) <= len(network.blocks):
            raise InsulatorError(f"`taps` must be from 0 to {len(network.blocks) - 1}, the `blocks` of {self.name}")
        stem = nn.Sequential(network.conv_stem, network.bn1, getattr(network, "act1", nn.Identity()))
        return nn.Sequential(stem, *network.blocks[: max(self.taps)])

    def add_module(self, name: str, module: nn.Module | None) -> None:
        """SyncBatchNorm converters end here. They keep the activations inside timm's norms, but never call them."""
        super().add_module(name, module)
        for norm in self.modules():
            is_converted = hasattr(norm, "running_var") and not type(norm).__module__.startswith("timm.")
            if is_converted and hasattr(norm, "act") and not hasattr(norm, "is_activated"):
                norm.register_forward_hook(_activate)
                vars(norm)["is_activated"] = True

    # Ultralytics pickles whole modules. Storing the network as bare tensors keeps timm's classes out of
    # checkpoints, which therefore outlive changes in timm and load under `weights_only`.
    def __getstate__(self) -> dict[str, Any]:
        trunk = dict(self.stages.state_dict(keep_vars=True))
        is_folded = not any(key.endswith("running_var") for key in trunk)
        return {**vars(self), "_modules": {}, "trunk": trunk, "folded": is_folded}

    def __setstate__(self, state: dict[str, Any]) -> None:
        trunk, folded = state.pop("trunk"), state.pop("folded")
        super().__setstate__(state)
        if not self.taps:
            with torch.random.fork_rng(devices=[]):
                self.stages = TimmFeatures(self._create, self.out_indices).train(self.training)
            self.stages.to(self.mean).load_state_dict(trunk, assign=True)
            return
        with torch.device("meta"):  # no memory, and no draw from the random generator
            self.stages = self._cut(self._create()).train(self.training)
        if folded:
            fold_batch_norms(self.stages)
        if any(key not in trunk for key, _ in self.stages.named_buffers()):  # constants, such as a blur's kernel
            with torch.random.fork_rng(devices=[]):
                built = self._cut(self._create()).to(next(iter(trunk.values())))
            saved = built.state_dict()
            trunk |= {key: buffer for key, buffer in built.named_buffers() if key not in saved}
        for key, tensor in trunk.items():
            owner, _, attribute = key.rpartition(".")
            setattr(self.stages.get_submodule(owner), attribute, tensor)

    def __deepcopy__(self, memo: dict[int, Any]) -> "TimmBackbone":
        """An ordinary copy, which unlike a pickle keeps whatever was done to the layers."""
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


class MobileNetV1(TimmBackbone):
    """`width` multiplies every layer's channels. timm has ImageNet weights for 1 and 1.25."""

    width = 1.0

    def __init__(
        self, pretrained: bool | str | None = None, *, width: float = 1.0, out_indices: Sequence[int] | None = None
    ) -> None:
        if not (isinstance(width, (int, float)) and 0 < width <= 4):
            raise InsulatorError(f"width is {width!r}; it multiplies the channels, so give one such as 0.25 or 0.5")
        self.width = width
        name = "mobilenetv1_125" if width == 1.25 else "mobilenetv1_100"
        super().__init__(name, TAPS["mobilenetv1_100"], pretrained, out_indices=out_indices)

    @property
    def hub_repository(self) -> str | None:
        return super().hub_repository if self.width in (1, 1.25) else None

    def _create(self, **options: Any) -> Any:
        if options and self.width in (1, 1.25):
            return super()._create(**options)
        network = mobilenet_v1(self.width)
        if options:
            if not options.get("pretrained_cfg_overlay"):
                raise InsulatorError(f"timm has none for a width of {self.width}, only for 1 and 1.25")
            from timm.models import load_state_dict

            weights = load_state_dict(options["pretrained_cfg_overlay"]["file"])
            network.load_state_dict({key: weights[key] for key in network.state_dict()})  # not its classifier
        return network


def _activate(norm: Any, _: Any, normalised: Tensor) -> Tensor:
    return norm.act(norm.drop(normalised))
