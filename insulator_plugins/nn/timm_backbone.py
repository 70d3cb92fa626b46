"""MobileNet and GhostNet trunks, and their ImageNet weights, from timm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.folding import fold_batch_norms, has_batch_norms
from insulator_plugins.nn.pyramid import Backbone, Level

# The last of timm's `blocks` at strides 8, 16 and 32. Its `features_only` taps run on into the wide
# classifier convolution for MobileNetV3, V4 and GhostNet.
TAPS = {
    "mobilenetv1_100": (2, 3, 4),
    "mobilenetv2_100": (2, 4, 6),
    "mobilenetv3_large_100": (2, 4, 5),
    "mobilenetv4_conv_small": (1, 2, 3),
    "ghostnet_100": (4, 6, 8),
}


class TimmBackbone(Backbone):
    """A timm network, cut after the last tap.

    Args:
        name: timm's name. Its tag, as in `mobilenetv2_100.ra_in1k`, chooses weights and normalisation.
        taps: which of the network's `blocks` feed the neck.
        pretrained: what `load_pretrained` takes: True for the tag's weights, or a local file.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, taps: Sequence[int] | None = None, pretrained: bool | str = False) -> None:
        super().__init__()
        architecture = name.partition(".")[0]
        if taps is None and architecture not in TAPS:
            raise InsulatorError(f"give `taps` for {name!r}, or choose from {', '.join(TAPS)}")
        self.name, self.pretrained = name, pretrained
        self.taps = tuple(tap + 1 for tap in taps or TAPS[architecture])  # stage 0 is the stem
        network = _create(name)
        self.stages = self._cut(network)
        for statistic in ("mean", "std"):
            self.register_buffer(statistic, torch.tensor(network.pretrained_cfg[statistic]).view(1, 3, 1, 1))
        with torch.no_grad():
            features = self.eval()(torch.zeros(1, 3, 64, 64))
        self.levels = [Level(x.shape[1], 64 // x.shape[2]) for x in features]
        self.train()

    def forward(self, x: Tensor) -> list[Tensor]:
        return super().forward((x - self.mean) / self.std)

    def load_pretrained(self, weights: bool | str = False) -> None:
        """Take the weights that `pretrained` asks for. Apart from building, so that reloading is offline."""
        self.pretrained = weights or self.pretrained
        if not self.pretrained:
            return
        file = None if self.pretrained is True else Path(self.pretrained).expanduser()
        if file and not file.is_file():
            raise InsulatorError(f"the pretrained weights for {self.name} are not at {file}")
        try:
            network = _create(self.name, pretrained=True, pretrained_cfg_overlay=file and {"file": str(file)})
        except Exception as error:  # the hub, the network and each file format raise their own kinds
            raise InsulatorError(
                f"could not get the pretrained weights for {self.name} from {file or 'the Hugging Face hub'}: "
                f"{error}\nSet `pretrained` to a local file of timm weights, or to false to start from random."
            ) from error
        self.stages.load_state_dict(self._cut(network).state_dict())

    def _cut(self, network: Any) -> nn.Sequential:
        if not hasattr(network, "conv_stem") or max(self.taps) > len(network.blocks):
            raise InsulatorError(f"{self.name} lacks a `conv_stem`, or the `blocks` that `taps` names")
        stem = nn.Sequential(network.conv_stem, network.bn1, getattr(network, "act1", nn.Identity()))
        return nn.Sequential(stem, *network.blocks[: max(self.taps)])

    # Ultralytics pickles whole modules. Storing the trunk as bare tensors keeps timm's classes out of
    # checkpoints, which therefore outlive changes in timm and load under `weights_only`.
    def __getstate__(self) -> dict[str, Any]:
        trunk = dict(self.stages.state_dict(keep_vars=True))
        return {**vars(self), "_modules": {}, "trunk": trunk, "folded": not has_batch_norms(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        trunk, folded = state.pop("trunk"), state.pop("folded")
        super().__setstate__(state)
        with torch.device("meta"):  # no memory, and no draw from the random generator
            self.stages = self._cut(_create(self.name)).train(self.training)
        if folded:
            fold_batch_norms(self.stages)
        for key, tensor in trunk.items():
            owner, _, attribute = key.rpartition(".")
            setattr(self.stages.get_submodule(owner), attribute, tensor)


class MobileNetV1(TimmBackbone):
    def __init__(self, pretrained: bool | str = False) -> None:
        super().__init__("mobilenetv1_100", pretrained=pretrained)


def _create(name: str, **options: Any) -> Any:
    import timm  # a second of importing, which the other backbones need not pay

    return timm.create_model(name, **options)
