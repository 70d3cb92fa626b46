"""Backbones that can start from weights which someone else trained, and fetching those from the Hugging Face hub."""

from concurrent.futures import Future, wait
from pathlib import Path
from threading import Thread

from torch import nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pyramid import Backbone

HUB_PATIENCE = 7  # seconds
_HUB_FILE = "model.safetensors"
_hub_failures: list[str] = []  # of this process, so that a study's later runs need not wait again


class PretrainedBackbone(Backbone):
    name: str  # of the weights, on the Hugging Face hub
    # True for the hub's weights, a local file, or False for none. With None, a training takes the hub's if it can.
    pretrained: bool | str | None

    @property
    def hub_repository(self) -> str | None:
        """Where its weights are published, if they are on the hub."""
        return self.name

    def load_pretrained(self, weights: bool | str = False) -> None:
        """Take the weights that `pretrained` asks for. Apart from building, so that reloading is offline."""
        self.pretrained = weights or self.pretrained
        if not self.pretrained:
            return
        self._take()

    def _take(self, *, insist: bool = True) -> None:
        assert self.pretrained
        file = None if self.pretrained is True else Path(self.pretrained).expanduser()
        if file and not file.is_file():
            raise InsulatorError(f"the pretrained weights for {self.name} are not at {file}")
        try:
            self._load(file or _cached_or_reachable(self.hub_repository, ask_again=insist))
        except Exception as error:  # the hub, the network and each file format raise their own kinds
            raise InsulatorError(
                f"could not get the pretrained weights for {self.name} from {file or 'the Hugging Face hub'}: "
                f"{error}\nSet `pretrained` to a local copy of those weights, or to false to start from random."
            ) from error

    def try_pretrained(self) -> str | None:
        """Take the hub's weights. Returns a warning if they cannot be had, at once if the hub has failed before."""
        self.pretrained = True
        try:
            self._take(insist=False)
        except InsulatorError as error:
            self.pretrained = False
            return (
                f"The weights of {self.name} cannot be had, so the backbone starts from random ones and will learn "
                f"less from few photos. Cause: {error.__cause__}"
            )
        return None

    def _load(self, file: Path | None) -> None:
        """From `file`, or else from the hub."""
        raise NotImplementedError


def _cached_or_reachable(repository: str | None, *, ask_again: bool) -> Path | None:
    """The cached copy of the weights, or None once it is known that downloading them will not hang.

    The hub's client retries for a minute when offline, and for many behind a firewall that drops packets.
    """
    from huggingface_hub import try_to_load_from_cache

    if repository is None:
        return None
    if isinstance(cached := try_to_load_from_cache(repository, _HUB_FILE), str):
        return Path(cached)
    if ask_again or not _hub_failures:
        _hub_failures.clear()
        answer: Future[str | None] = Future()
        # A thread, since no timeout bounds a DNS look-up. A daemon, or Python would wait for it on exit.
        Thread(target=lambda: answer.set_result(_ask_hub(repository)), daemon=True).start()
        has_answered = wait([answer], HUB_PATIENCE).done
        if failure := answer.result() if has_answered else f"the hub gave no answer within {HUB_PATIENCE} seconds":
            _hub_failures.append(failure)
    if _hub_failures:
        raise ConnectionError(_hub_failures[0])
    return None


def _ask_hub(repository: str) -> str | None:
    """Why the hub cannot serve files, or None if it can."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.utils import get_session

    try:
        location = get_hf_file_metadata(hf_hub_url(repository, _HUB_FILE), timeout=HUB_PATIENCE).location
        get_session().head(location, timeout=HUB_PATIENCE)  # files lie on other servers, which a firewall may block
    except Exception as error:  # each release of the client has another HTTP library
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status not in (401, 404):  # those are answers about this one file, which the download explains
            return f"the hub cannot be reached: {error}"
    return None


def is_untrained(module: nn.Module) -> bool:
    """Whether no batch has moved its BatchNorm statistics, here or in weights that it has loaded."""
    return all(
        (buffer == 1).all() for name, buffer in module.named_buffers() if name.endswith(("running_var", "untrained"))
    )


def is_random(backbone: nn.Module, checkpoint_loaded: bool) -> bool:
    """Whether it has no trained weights. BatchNorm tells where there is any: a checkpoint may not have fitted it."""
    if any(getattr(layer, "pretrained", False) for layer in backbone.modules()):
        return False
    has_statistics = any(name.endswith(("running_var", "untrained")) for name, _ in backbone.named_buffers())
    return is_untrained(backbone) if has_statistics else not checkpoint_loaded
