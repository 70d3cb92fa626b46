"""What each plugin name means in a YAML row."""

from collections.abc import Sequence
from typing import Any

from torch import nn
from ultralytics.nn.modules import Index

from insulator_plugins import nn as ours
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import BACKBONES, HEADS, NECKS, Level
from insulator_plugins.ultralytics.building.row_arguments import (
    check_concat_arguments,
    gate_arguments,
    split_arguments,
    sum_width,
)
from insulator_plugins.ultralytics.building.row_names import is_stock_name, our_name
from insulator_plugins.ultralytics.building.separable import make_separable
from insulator_plugins.ultralytics.building.stock_parser import StockParser
from insulator_plugins.ultralytics.building.yaml_text import line
from insulator_plugins.ultralytics.head import PluginDetect
from insulator_plugins.zoo.specs import HEAD_ROWS

# These keep their input's channels.
GATES = {"scSE": ours.scSE, "ECA": ours.ECA, "SimAM": ours.SimAM, "TimmAttention": ours.TimmAttention}
CONVOLUTIONS = {"CBR": ours.CBR, "CBH": ours.CBH, "DBRCBR": ours.DBRCBR, "BCSP": ours.BCSP}
FUSIONS = ("BiFPN_Concat", "BiFPN_Add")
SPP_ROW = "YOLOv4SPP"  # the host has an `SPP` of its own, with convolutions
TAKE_LEVELS = (*NECKS, *HEAD_ROWS, "Level")


def build(row: Sequence[Any], inputs: Sequence[Level], host: StockParser, model: dict[str, Any]) -> nn.Module:
    """The layer for one of our rows, given what flows into it."""
    source, repeats, name = row[0], row[1], our_name(row[2]) or row[2]
    args, settings = split_arguments(row[3], model)
    if repeats != 1 and name not in (*GATES, *CONVOLUTIONS, "Separable"):
        raise InsulatorError(f"it cannot be repeated, and `repeats` is {repeats}")
    if name in NECKS:
        return _neck(name, source, inputs, args, settings)
    if name in HEAD_ROWS:
        return PluginDetect(HEADS[HEAD_ROWS[name]](inputs, *args, **settings))
    if name in FUSIONS:
        return _fusion(name, inputs, [*args, *settings.items()], host)
    if not isinstance(source, int):
        raise InsulatorError(f"it takes one input, and `from` is {source}")
    if name == "Level":
        return _level(inputs, row[3])
    if len(inputs) != 1:
        raise InsulatorError(f"it takes one feature map, and got {len(inputs)}")

    channels = inputs[0].channels
    if name in BACKBONES:
        if inputs[0] != Level(3, 1):
            raise InsulatorError(f"it takes the RGB image, and got {channels} channels at stride {inputs[0].stride}")
        return BACKBONES[name](*args, **settings)
    if name == SPP_ROW:
        return ours.SPP(*args, **settings)
    if name == "Separable":
        if not (args and isinstance(args[0], str) and is_stock_name(args[0])):
            raise InsulatorError("its arguments are a stock block and that block's own, as in [C3k2, 512, false]")
        if args[0] == "Conv":
            raise InsulatorError(f"for a Conv, write {line([source, repeats, 'DBRCBR', row[3][1:4]])}")
        return make_separable(host.layer([source, repeats, args[0], row[3][1:]], channels))
    if name in GATES:
        args = gate_arguments(name, args, channels, host.width)
        settings = {"start_as_identity": True} | settings
        blocks = [GATES[name](channels, *args, **settings) for _ in range(host.depth(repeats))]
    else:
        if not args or not isinstance(args[0], int) or args[0] < 1:
            raise InsulatorError(f"its first argument must be the output channels, and its arguments are {row[3]}")
        width, depth = host.width(args[0]), host.depth(repeats)
        if name == "BCSP":  # its repeats are its bottlenecks, as in YOLOv5's own YAMLs
            return ours.BCSP(channels, width, depth, *args[1:], **settings)
        blocks = [CONVOLUTIONS[name](c, width, *args[1:], **settings) for c in [channels] + [width] * (depth - 1)]
    return blocks[0] if len(blocks) == 1 else nn.Sequential(*blocks)


def _neck(name: str, source: Any, inputs: Sequence[Level], args: list[Any], settings: dict[str, Any]) -> nn.Module:
    strides = [level.stride for level in inputs]
    if name == "BiFPN" and len(strides) > len(set(strides)) == 1:  # public YAMLs also give this name to one node
        raise InsulatorError(
            f"its inputs have strides {strides}, but BiFPN is a whole neck, whose `from` has one row for each level, "
            "finest first. To fuse maps of one size, write "
            + " or ".join(line([source, 1, fusion, []]) for fusion in FUSIONS)
        )
    return NECKS[name](inputs, *args, **settings)


def _fusion(name: str, inputs: Sequence[Level], args: list[Any], host: StockParser) -> nn.Module:
    in_channels, strides = [level.channels for level in inputs], [level.stride for level in inputs]
    if len(inputs) < 2:
        raise InsulatorError("it takes two or more inputs: make `from` a list of rows whose maps are of one size")
    if len(set(strides)) > 1:
        raise InsulatorError(
            f"its inputs have strides {strides}, and must be of one size: check `from`, or resize one with an "
            "nn.Upsample row or a strided Conv"
        )
    if name == "BiFPN_Add":
        return ours.WeightedSum(in_channels, sum_width(args, in_channels, host.width))
    check_concat_arguments(name, args, in_channels)
    return ours.WeightedConcat(in_channels)


def _level(inputs: Sequence[Level], arguments: list[Any]) -> nn.Module:
    if len(inputs) < 2:
        raise InsulatorError("`from` must be one of our backbones or necks, which give several levels")
    choices = [[f"P{level.stride.bit_length() - 1}"] for level in inputs]
    if arguments not in choices:
        raise InsulatorError(f"its arguments must be one of {', '.join(map(line, choices))}")
    return Index(choices.index(arguments))
