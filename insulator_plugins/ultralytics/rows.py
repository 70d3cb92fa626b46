"""What each plugin name means in a YAML row."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import BACKBONES, BCSP, CBH, CBR, DBRCBR, ECA, HEADS, NECKS, SPP, Level, scSE
from insulator_plugins.ultralytics.head import PluginDetect
from insulator_plugins.zoo.specs import HEAD_ROWS

GATES = {"scSE": scSE, "ECA": ECA}  # keep their input's channels
CONVOLUTIONS = {"CBR": CBR, "CBH": CBH, "DBRCBR": DBRCBR, "BCSP": BCSP}  # first argument: output channels
SPP_ROW = "YOLOv4SPP"  # the host has an `SPP` of its own, with convolutions


def stand_in(row: Sequence[Any]) -> list[Any]:
    """A stock row that tells the stock parser this row's output channels, and has it scale them and the repeats."""
    source, repeats, name, arguments = row
    takes_one_input = name in GATES or name in CONVOLUTIONS or name in BACKBONES or name == SPP_ROW
    if takes_one_input and not isinstance(source, int):
        raise InsulatorError(f"it takes one input, and `from` is {source}")
    if repeats != 1 and name not in GATES and name not in CONVOLUTIONS:
        raise InsulatorError(f"it cannot be repeated, and `repeats` is {repeats}")
    if name in CONVOLUTIONS:
        if not arguments or not isinstance(arguments[0], int) or arguments[0] < 1:
            raise InsulatorError(f"its first argument must be the output channels, and its arguments are {arguments}")
        return [source, repeats, "Conv", arguments[:1]]
    if name == SPP_ROW:
        return [[source] * SPP.GROWTH, 1, "Concat", [1]]
    return [source if takes_one_input else -1, repeats, "nn.Identity", []]


def build(row: Sequence[Any], placeholder: nn.Module, inputs: Sequence[Level], num_classes: int) -> nn.Module:
    """The real layer, given what the stock parser made of the stand-in and what flows into the row."""
    name = row[2]
    args, settings = _split_arguments(row[3], num_classes)
    if name in NECKS:
        return NECKS[name](inputs, *args, **settings)
    if name in HEAD_ROWS:
        return PluginDetect(HEADS[HEAD_ROWS[name]](inputs, *args, **settings))
    if len(inputs) != 1:
        raise InsulatorError(f"it takes one feature map, and got {len(inputs)}; pick one with an Index row")
    channels = inputs[0].channels
    if name in BACKBONES:
        if inputs[0] != Level(3, 1):
            raise InsulatorError(f"it takes the RGB image, and got {channels} channels at stride {inputs[0].stride}")
        return BACKBONES[name](*args, **settings)
    if name == SPP_ROW:
        return SPP(*args, **settings)

    repeats: list[Any] = list(placeholder) if isinstance(placeholder, nn.Sequential) else [placeholder]
    if name in GATES:
        blocks = [GATES[name](channels, *args, **settings) for _ in repeats]
    elif name == "BCSP":  # its repeats are its bottlenecks, as in YOLOv5's own YAMLs
        blocks = [BCSP(channels, repeats[0].conv.out_channels, len(repeats), *args[1:], **settings)]
    else:
        width = repeats[0].conv.out_channels
        in_channels = [channels] + [width] * (len(repeats) - 1)
        blocks = [CONVOLUTIONS[name](c, width, *args[1:], **settings) for c in in_channels]
    return blocks[0] if len(blocks) == 1 else nn.Sequential(*blocks)


def _split_arguments(arguments: Sequence[Any], num_classes: int) -> tuple[list[Any], dict[str, Any]]:
    """Positional arguments, then an optional mapping of named ones."""
    words = {"nc": num_classes, "None": None}
    values: list[Any] = [words.get(value, value) if isinstance(value, str) else value for value in arguments]
    settings: dict[str, Any] = {}
    while values and isinstance(values[-1], dict):  # `[a: 1, b: 2]` without braces is two mappings
        settings |= values.pop()
    return values, settings
