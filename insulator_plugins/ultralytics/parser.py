"""Build a YAML that has plugin rows.

The stock parser cannot learn how a new layer changes channels. So it parses stand-ins, and then a blank image
runs through the layers: it shows each plugin row its inputs, and shows us which row of a wrong YAML fails.
"""

import copy
import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn import tasks

from insulator_plugins.detection.soft_nms import parse_soft_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import Level, TimmBackbone
from insulator_plugins.ultralytics import rows
from insulator_plugins.ultralytics.host import log
from insulator_plugins.ultralytics.row_names import ROW_NAMES, is_stock_name
from insulator_plugins.zoo.specs import HEAD_ROWS

PROBE_SIZE = 256  # as the host's own probe for strides


def parse(
    stock_parse: Callable[..., Any], model: dict[str, Any], channels: int, verbose: bool
) -> tuple[nn.Sequential, list[int]]:
    parse_soft_nms(model.get("soft_nms"))
    all_rows = model["backbone"] + model["head"]
    stand_ins = []
    for index, row in enumerate(all_rows):
        with _naming_the_row(model, index):
            _check(row, index, is_last=index == len(all_rows) - 1)
            stand_ins.append(row if is_stock_name(row[2]) else rows.stand_in(row))
    layers = _parse_stand_ins(stock_parse, model, stand_ins, channels)

    outputs: list[Any] = []
    previous: Any = torch.zeros(1, channels, PROBE_SIZE, PROBE_SIZE)
    for index, row in enumerate(all_rows):
        picked = [previous if source == -1 else outputs[source] for source in _sources(row)]
        x = picked[0] if isinstance(row[0], int) else picked
        with _naming_the_row(model, index):
            if not is_stock_name(row[2]):
                layers[index] = _build(row, index, layers[index], x, model["nc"])
            if index < len(all_rows) - 1:  # a stock head does not run until the host has given it strides
                with torch.no_grad():
                    previous = layers[index].eval()(x)
                outputs.append(previous)
        if verbose:
            log(f"{index:>3}{row[0]!s:>20}{layers[index].np:>13}  {layers[index].type:<50}{row[3]}")
    saved = {source % index for index, row in enumerate(all_rows) for source in _sources(row) if source != -1}
    return layers.train(), sorted(saved)


def _build(row: list[Any], index: int, placeholder: nn.Module, x: Any, num_classes: int) -> nn.Module:
    maps = [x] if isinstance(x, Tensor) else x
    if not all(isinstance(feature, Tensor) for feature in maps):
        raise InsulatorError("one of its inputs is a list of feature maps; pick from it with Index rows")
    inputs = [Level(feature.shape[1], PROBE_SIZE // feature.shape[2]) for feature in maps]
    layer: Any = rows.build(row, placeholder, inputs, num_classes)
    if isinstance(layer, TimmBackbone):
        layer.load_pretrained()
    kind = type(layer[0] if isinstance(layer, nn.Sequential) else layer)
    # What the stock parser leaves on every layer.
    layer.i, layer.f, layer.type = index, row[0], f"{kind.__module__}.{kind.__name__}"
    layer.np = sum(parameter.numel() for parameter in layer.parameters())
    return layer


def _parse_stand_ins(
    stock_parse: Callable[..., Any], model: dict[str, Any], stand_ins: list[Any], channels: int
) -> Any:
    def parse_first(count: int) -> Any:
        default_activation = tasks.Conv.default_act  # a YAML's `activation` would leak into later models
        try:
            return stock_parse({**model, "backbone": copy.deepcopy(stand_ins[:count]), "head": []}, channels, False)[0]
        finally:
            tasks.Conv.default_act = default_activation

    try:
        return parse_first(len(stand_ins))
    except Exception:
        parse_first(0)  # the fault may lie outside the rows
        for index in range(len(stand_ins)):
            with _naming_the_row(model, index):
                parse_first(index + 1)
        raise


def _check(row: Any, index: int, is_last: bool) -> None:
    if not (isinstance(row, list) and len(row) == 4 and isinstance(row[2], str) and isinstance(row[3], list)):
        raise InsulatorError("a row is [from, repeats, module, [arguments]]")
    name = row[2]
    if name not in ROW_NAMES and not is_stock_name(name):
        layers = [key for key, value in vars(tasks).items() if isinstance(value, type)]
        known = {key.lower(): key for key in (*layers, *ROW_NAMES)}
        close = difflib.get_close_matches(name.lower(), known, n=1)
        raise InsulatorError(f"there is no module {name!r}" + (f"; did you mean {known[close[0]]}?" if close else ""))
    if name in HEAD_ROWS and not is_last:
        raise InsulatorError("a head must be the last row")
    for source in _sources(row):
        if not isinstance(source, int) or not (source == -1 or -index <= source < index):
            raise InsulatorError(f"`from` is {source!r}, which is not an earlier row")


def _sources(row: list[Any]) -> list[Any]:
    return row[0] if isinstance(row[0], list) else [row[0]]


@contextmanager
def _naming_the_row(model: dict[str, Any], index: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        row = (model["backbone"] + model["head"])[index]
        raise InsulatorError(f"{model.get('yaml_file', 'model')}, row {index} {row}: {error}") from error
