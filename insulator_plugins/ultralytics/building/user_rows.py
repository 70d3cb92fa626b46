"""Rows that name a user's own module, as `[-1, 1, my_blocks.CoordAtt, []]`. They read as a stock block's do."""

import inspect
import pickle
from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn
from ultralytics.nn import tasks

from insulator_plugins import user_code
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.user_block import UserBlock, module_class, output_parameter, parameter_names, takes_channels
from insulator_plugins.ultralytics.building.row_arguments import LARGEST_REDUCTION, split_arguments
from insulator_plugins.ultralytics.building.row_names import is_user_name, words_in
from insulator_plugins.ultralytics.building.stock_parser import StockParser
from insulator_plugins.ultralytics.building.yaml_text import line


def user_code_in(model: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The user's own classes and box loss, imported, by their dotted names.

    Args:
        model: a model's YAML, such as a checkpoint's `yaml`.
        settings: arguments of `yolo train`.
    """
    names: list[Any] = [*words_in(model), settings.get("box_loss")]
    return {name: user_code.load(name) for name in names if is_user_name(name)}


def refuse_under_safe_loading(name: Any) -> None:
    """A name in a checkpoint's YAML would otherwise import what the checkpoint itself may not."""
    if is_user_name(name) and getattr(tasks, "SAFE_LOAD", False):
        raise InsulatorError(f"ULTRALYTICS_SAFE_LOAD forbids importing {name}. Unset it if you trust this model")


def build(row: Sequence[Any], channels: int | list[int], host: StockParser, model: dict[str, Any]) -> nn.Module:
    """The layer for such a row, given the channels of its input, or of each of its inputs."""
    name, repeats = row[2], host.depth(row[1])
    refuse_under_safe_loading(name)
    kind = module_class(name)
    if issubclass(kind, tasks.Detect):
        raise InsulatorError("a head of your own cannot be a row: only blocks, backbones and necks can")
    arguments, settings = split_arguments(row[3], model)
    width = channels
    if takes_channels(kind, arguments, settings):
        if output := output_parameter(kind):
            if len(arguments) > 1 and _states(arguments[0], channels, host) and _is_width(arguments[1]):
                del arguments[0]  # some state input and output
            if arguments and type(arguments[0]) is int:
                width = arguments[0] = host.width(arguments[0])
            width = settings.get(output, width)
            if parameter_names(kind)[2:3] == ["n"] and "n" not in settings and output not in settings:  # as in C2f
                arguments, repeats = [*(arguments[:1] or [width]), repeats, *arguments[1:]], 1
        elif arguments and _states(arguments[0], channels, host):
            arguments = _without_channels(row, kind, arguments, settings)
    if issubclass(kind, tasks.C3k2 | tasks.A2C2f | tasks.C2fCIB):  # or an ablation would change more than its block
        host.layer([-1, 1, "C3k2", [64, False]], 64)  # having met one, the host builds the head that goes with these
        if (
            parameter_names(kind)[2:4] == ["n", "c3k"]
            and not settings.keys() & {"c2", "n", "c3k"}
            and host.scale in ("m", "l", "x")
        ):
            arguments[2:3] = [True]

    blocks = [UserBlock(name, inputs, arguments, settings) for inputs in [channels] + [width] * (repeats - 1)]
    try:
        pickle.dumps(blocks[0])
    except Exception as error:  # or the training would stop after its first epoch
        raise InsulatorError(f"no checkpoint could hold it. Use a method in place of a lambda: {error}") from error
    layer: Any = blocks[0] if len(blocks) == 1 else nn.Sequential(*blocks)
    layer.is_users = True  # for `layers.needs_plugin`
    return layer


def _states(number: Any, channels: int | list[int], host: StockParser) -> bool:
    """Whether it looks like the input's channels, which public YAMLs state, before or after scaling."""
    return _is_width(number) and channels in (number, host.width(number))


def _is_width(number: Any) -> bool:
    return type(number) is int and number > LARGEST_REDUCTION  # so neither a kernel's size nor a reduction


def _without_channels(row: Sequence[Any], kind: type, arguments: list[Any], settings: dict[str, Any]) -> list[Any]:
    """The one reading of the arguments that the class accepts: with their first number, or without."""

    def fits(rest: list[Any]) -> bool:
        try:
            inspect.signature(kind).bind(0, *rest, **settings)
        except TypeError:
            return False
        return True

    if not (fits(arguments) and fits(arguments[1:])):
        return arguments if fits(arguments) else arguments[1:]
    named = dict(zip(parameter_names(kind)[1:], arguments, strict=False))
    shorter = [*arguments[1:], settings] if settings else arguments[1:]
    raise InsulatorError(
        f"{arguments[0]} could be misread. If it is the input's channels, write {line([*row[:3], shorter])}. "
        f"Otherwise write {line([*row[:3], [named | settings]])}"
    )
