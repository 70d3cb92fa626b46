"""Trunks that can start from weights which someone else trained."""

from pathlib import Path

from torch import nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pyramid import Backbone


class PretrainedBackbone(Backbone):
    name: str  # of the weights, on the Hugging Face hub
    # True for the hub's weights, a local file, or False for none. With None, a training takes the hub's if it can.
    pretrained: bool | str | None

    def load_pretrained(self, weights: bool | str = False) -> None:
        """Take the weights that `pretrained` asks for. Apart from building, so that reloading is offline."""
        self.pretrained = weights or self.pretrained
        if not self.pretrained:
            return
        file = None if self.pretrained is True else Path(self.pretrained).expanduser()
        if file and not file.is_file():
            raise InsulatorError(f"the pretrained weights for {self.name} are not at {file}")
        try:
            self._load(file)
        except Exception as error:  # the hub, the network and each file format raise their own kinds
            raise InsulatorError(
                f"could not get the pretrained weights for {self.name} from {file or 'the Hugging Face hub'}: "
                f"{error}\nSet `pretrained` to a local copy of those weights, or to false to start from random."
            ) from error

    def try_pretrained(self) -> str | None:
        """Take the hub's weights. Returns a warning if they cannot be had."""
        try:
            self.load_pretrained(True)
        except InsulatorError as error:
            self.pretrained = False
            return (
                f"The weights of {self.name} cannot be had, so the trunk starts from random ones and will learn "
                f"less from few photos. Cause: {error.__cause__}"
            )
        return None

    def _load(self, file: Path | None) -> None:
        """From `file`, or else from the hub."""
        raise NotImplementedError


def is_untrained(module: nn.Module) -> bool:
    """Whether no batch has moved its BatchNorm statistics, here or in weights that it has loaded."""
    return all((buffer == 1).all() for name, buffer in module.named_buffers() if name.endswith("running_var"))


def is_random(backbone: nn.Module, checkpoint_loaded: bool) -> bool:
    """Whether it has no trained weights. BatchNorm tells where there is any: a checkpoint may not have fitted it."""
    if any(getattr(layer, "pretrained", False) for layer in backbone.modules()):
        return False
    has_statistics = any(name.endswith("running_var") for name, _ in backbone.named_buffers())
    return is_untrained(backbone) if has_statistics else not checkpoint_loaded
