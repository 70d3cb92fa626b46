"""Build a YAML that has plugin rows.

A blank image runs through the layers as they are made. It shows each row its inputs, so no YAML has to state a
width, and it shows us which row of a wrong YAML fails.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn import tasks

from insulator_plugins.detection.soft_nms import parse_soft_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import Level, PretrainedBackbone
from insulator_plugins.ultralytics.building import row_errors, rows, user_rows
from insulator_plugins.ultralytics.building.row_errors import naming_the_row, sources_of
from insulator_plugins.ultralytics.building.row_names import is_user_name, our_name
from insulator_plugins.ultralytics.building.stock_parser import StockParser
from insulator_plugins.ultralytics.host import log

PROBE_SIZE = 256  # as the host's own probe for strides

StockParse = Callable[[dict[str, Any]], Any]  # the host's parser, from a YAML to its layers


def parse(
    stock_parse: StockParse, model: dict[str, Any], channels: int, verbose: bool
) -> tuple[nn.Sequential, list[int]]:
    """As the host's `parse_model`: the layers, and the numbers of those whose outputs later ones read."""
    parse_soft_nms(model.get("soft_nms"))
    if model.get("scales") and not model.get("scale"):
        log(f"no model scale passed. Assuming scale='{next(iter(model['scales']))}'.", warning=True)
    layers = _layers(stock_parse, model, channels)
    all_rows = model["backbone"] + model["head"]
    for row, layer in zip(all_rows, layers, strict=True) if verbose else ():
        log(f"{layer.i:>3}{row[0]!s:>20}{layer.np:>13}  {layer.type:<50}{row[3]}")
    saved = {source % index for index, row in enumerate(all_rows) for source in sources_of(row) if source != -1}
    return nn.Sequential(*layers).train(), sorted(saved)


def explain(error: Exception, stock_parse: StockParse, model: dict[str, Any], channels: int) -> None:
    """For a YAML on which the host has failed. Its error stays as it is, and gains a note with the row and its cure."""
    try:
        _layers(stock_parse, model, channels)
        note = row_errors.UNKNOWN_WIDTH if "channels" in str(error) else ""
    except Exception as ours:
        # Some stock rows need more than an image, so we may have failed for a reason of our own.
        cause = ours.__cause__ or ours
        note = str(ours) if isinstance(cause, InsulatorError) or str(cause) == str(error) else ""
    if note and hasattr(error, "add_note"):
        error.add_note(note)
    elif note:  # Python 3.10
        log(note, warning=True)


def _layers(stock_parse: StockParse, model: dict[str, Any], channels: int) -> list[Any]:
    row_errors.check_model(model)
    all_rows = model["backbone"] + model["head"]
    for index, row in enumerate(all_rows):
        with naming_the_row(model, index):
            row_errors.check_row(row, index, model)
    host = StockParser(stock_parse, model)
    host.parse([])  # a fault outside the rows is not the first row's

    layers: list[Any] = []
    outputs: list[Any] = []
    image = torch.zeros(1, channels, PROBE_SIZE, PROBE_SIZE)

    def run(row: list[Any]) -> tuple[Any, Any]:
        """The layer that this row would be in the next place, and its output."""
        source, x = _input(row, outputs or [image])
        layer = _build([source, *row[1:]], x, host, model)
        kind = type(layer[0] if isinstance(layer, nn.Sequential) else layer)
        # What the stock parser leaves on every layer.
        layer.i, layer.f = len(layers), source
        layer.type = row[2] if is_user_name(row[2]) else f"{kind.__module__}.{kind.__name__}"
        layer.np = sum(parameter.numel() for parameter in layer.parameters())
        if len(layers) == len(all_rows) - 1:  # a stock head does not run until the host has given it strides
            return layer, None
        with torch.no_grad():
            return layer, layer.eval()(x)

    for index, row in enumerate(all_rows):
        with naming_the_row(model, index):
            row_errors.check_module(row, model, run)
        with naming_the_row(model, index, partial(_cure, row, outputs or [image], run)):
            layer, output = run(row)
        layers.append(layer)
        outputs.append(output)
    return layers


def _input(row: list[Any], outputs: list[Any]) -> tuple[int | list[int], Any]:
    """The row's `from`, and what flows in. A head or neck that names a row of several levels gets those levels."""
    sources = sources_of(row)
    picked = [outputs[source] for source in sources]
    one_pyramid = all(isinstance(x, list) and x is picked[0] for x in picked)
    if isinstance(row[0], int) or (one_pyramid and (our_name(row[2]) or _is_stock_head(row[2]))):
        return sources[0], picked[0]
    return row[0], picked


def _build(row: list[Any], x: Any, host: StockParser, model: dict[str, Any]) -> Any:
    maps = x if isinstance(x, list | tuple) else [x]
    if not (our_name(row[2]) or is_user_name(row[2])):
        widths = [feature.shape[1] if isinstance(feature, Tensor) else 0 for feature in maps]
        is_head = _is_stock_head(row[2])
        if is_head and (isinstance(x, Tensor) or not all(widths)):
            raise InsulatorError("`from` must be a list of rows with one map each, or one of our backbones or necks")
        return host.layer(row, widths if is_head or isinstance(row[0], list) else widths[0], is_head=is_head)
    if not all(isinstance(feature, Tensor) for feature in maps):
        raise InsulatorError("one of its inputs is a list of feature maps")
    if is_user_name(row[2]):
        channels = x.shape[1] if isinstance(x, Tensor) else [feature.shape[1] for feature in maps]
        return user_rows.build(row, channels, host, model)
    inputs = [Level(feature.shape[1], PROBE_SIZE // feature.shape[2]) for feature in maps]
    layer: Any = rows.build(row, inputs, host, model)
    if isinstance(layer, PretrainedBackbone):
        layer.load_pretrained()
    return layer


def _is_stock_head(name: str) -> bool:
    module = getattr(tasks, name, None)
    return isinstance(module, type) and issubclass(module, tasks.Detect | tasks.RTDETRDecoder)


def _cure(row: list[Any], outputs: list[Any], run: row_errors.Run, error: Exception) -> str:
    """What to add to the error of a row that has failed."""
    _, x = _input(row, outputs)
    takes_levels = our_name(row[2]) in rows.TAKE_LEVELS or _is_stock_head(row[2])
    for source in sources_of(row):
        if isinstance(levels := outputs[source], list) and not (takes_levels and x is levels):
            number, stride = source % len(outputs), PROBE_SIZE // levels[len(levels) // 2].shape[2]
            example = f"[{number}, 1, Level, [P{stride.bit_length() - 1}]]"
            return f"Row {number} gives several levels: pick one with a row such as {example}"
    if our_name(row[2]) or is_user_name(row[2]):
        return ""
    return row_errors.cure_for_stock_row(row, x, run, error)
