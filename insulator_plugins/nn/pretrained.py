"""Trunks that can start from weights which someone else trained."""

from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pyramid import Backbone


class PretrainedBackbone(Backbone):
    name: str  # of the weights, on the Hugging Face hub
    pretrained: bool | str  # what `load_pretrained` takes: True for the hub's weights, or a local file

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

    def _load(self, file: Path | None) -> None:
        """From `file`, or else from the hub."""
        raise NotImplementedError
