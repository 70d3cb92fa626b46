"""A user's own module as a block of a model, and how its constructor is told the channels."""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from insulator_plugins import user_code
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.attention import blend

# What authors call a constructor's input and output channels.
_INPUT = re.compile(
    r"(in|input)?_?(c|chs?|dims?)_?(1|in)?|inp|embed_dim|d_model|.*(channels?|chans|planes|feats?|features)(_in|_list)?"
)
_OUTPUT = re.compile(r"c2|oup|ouc|(out|output)_?(c|chs?|chans|channels?|planes|features|dim)|(c|ch|channels|dim)_?out")


class UserBlock(nn.Module):
    """Holds a module of the class that `name` stands for, so that a checkpoint can find that class again.

    Args:
        name: dotted, as `my_blocks.CoordAtt`.
        channels: of the input, or of each input. See `with_channels`.
        arguments, settings: the class's others, by position and by name. `start_as_identity` blends the block in by a
            learnt share that starts at 0, unless the class takes that setting itself.
    """

    def __init__(
        self, name: str, channels: int | list[int], arguments: Sequence[Any], settings: Mapping[str, Any]
    ) -> None:
        super().__init__()
        kind, settings = module_class(name), dict(settings)
        is_blended = "start_as_identity" not in parameter_names(kind) and settings.pop("start_as_identity", False)
        self.name = name
        self.block = kind(*with_channels(kind, channels, arguments, settings), **settings)
        self.share = nn.Parameter(torch.zeros(1)) if is_blended else None

    def forward(self, x: Tensor | Sequence[Tensor]) -> Tensor | list[Tensor]:
        # Our layers hand on channels-last maps, on which an author's `view` may fail.
        x = x.contiguous() if isinstance(x, Tensor) else [one.contiguous() for one in x]
        y = self.block(x)
        if self.share is None:
            return list(y) if isinstance(y, tuple) else y
        if not torch.jit.is_tracing() and not (isinstance(x, Tensor) and isinstance(y, Tensor) and x.shape == y.shape):
            raise InsulatorError(f"{self.name} changes its input's shape, so leave out start_as_identity")
        return blend(x, y, self.share)  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        return _after_importing, (self.name,), vars(self)


def _after_importing(name: str) -> UserBlock:
    """Unpickling calls this before it looks for the user's classes. Loading under `weights_only` refuses it."""
    module_class(name)
    return UserBlock.__new__(UserBlock)


def module_class(name: str) -> type[nn.Module]:
    """The class that a dotted name stands for. Nothing else is ever called."""
    kind = user_code.load(name)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InsulatorError(f"{name} is not a subclass of torch.nn.Module")
    return kind


def with_channels(
    kind: type, channels: int | list[int], arguments: Sequence[Any], settings: Mapping[str, Any]
) -> list[Any]:
    """The positional arguments for `kind`: input channels come first, and output channels default to them."""
    if not takes_channels(kind, arguments, settings):
        return list(arguments)
    if not arguments and (output := output_parameter(kind)) and output not in settings:
        return [channels, channels if isinstance(channels, int) else max(channels)]
    return [channels, *arguments]


def takes_channels(kind: type, arguments: Sequence[Any], settings: Mapping[str, Any]) -> bool:
    """Whether the first parameter is for the input's channels: by its name, or because an argument is missing."""
    parameters = _positional(kind)
    if not parameters or parameters[0].name in settings or _OUTPUT.fullmatch(parameters[0].name.lower()):
        return False
    first = parameters[0]
    is_an_axis = first.name == "dim" and first.default in range(-1, 4)
    required = [one for one in parameters if one.default is one.empty and one.name not in settings]
    return (bool(_INPUT.fullmatch(first.name.lower())) and not is_an_axis) or len(required) > len(arguments)


def output_parameter(kind: type) -> str | None:
    """The second parameter's name, if it is for the output's channels."""
    return next((one.name for one in _positional(kind)[1:2] if _OUTPUT.fullmatch(one.name.lower())), None)


def parameter_names(kind: type) -> list[str]:
    return list(inspect.signature(kind).parameters)


def _positional(kind: type) -> list[inspect.Parameter]:
    return [one for one in inspect.signature(kind).parameters.values() if one.kind < one.VAR_POSITIONAL]
