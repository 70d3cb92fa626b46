"""Build a YAML that has plugin rows.

A blank image runs through the layers as they are made. It shows each row its inputs, so no YAML has to state a
width, and it shows us which row of a wrong YAML fails.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn import tasks

from insulator_plugins.detection.soft_nms import parse_soft_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import Level, PretrainedBackbone
from insulator_plugins.ultralytics.building import rows
from insulator_plugins.ultralytics.building.row_errors import check_model, check_row, naming_the_row, sources_of
from insulator_plugins.ultralytics.building.row_names import our_name
from insulator_plugins.ultralytics.building.stock_parser import StockParser
from insulator_plugins.ultralytics.host import log

PROBE_SIZE = 256  # as the host's own probe for strides


def parse(
    stock_parse: Callable[[dict[str, Any]], Any], model: dict[str, Any], channels: int, verbose: bool
) -> tuple[nn.Sequential, list[int]]:
    check_model(model)
    parse_soft_nms(model.get("soft_nms"))
    all_rows = model["backbone"] + model["head"]
    for index, row in enumerate(all_rows):
        with naming_the_row(model, index):
            check_row(row, index, model)
    if model.get("scales") and not model.get("scale"):
        log(f"no model scale passed. Assuming scale='{next(iter(model['scales']))}'.", warning=True)
    host = StockParser(stock_parse, model)
    host.parse([])  # a fault outside the rows is not the first row's

    layers = nn.Sequential()
    outputs: list[Any] = []
    image = torch.zeros(1, channels, PROBE_SIZE, PROBE_SIZE)
    for index, row in enumerate(all_rows):
        source, x = _input(row, outputs or [image])
        with naming_the_row(model, index, _cure_for_levels(row, x, outputs)):
            layer = _build([source, *row[1:]], x, host, model)
            if index < len(all_rows) - 1:  # a stock head does not run until the host has given it strides
                with torch.no_grad():
                    outputs.append(layer.eval()(x))
        kind = type(layer[0] if isinstance(layer, nn.Sequential) else layer)
        # What the stock parser leaves on every layer.
        layer.i, layer.f, layer.type = index, source, f"{kind.__module__}.{kind.__name__}"
        layer.np = sum(parameter.numel() for parameter in layer.parameters())
        layers.append(layer)
        if verbose:
            log(f"{index:>3}{row[0]!s:>20}{layer.np:>13}  {layer.type:<50}{row[3]}")
    saved = {source % index for index, row in enumerate(all_rows) for source in sources_of(row) if source != -1}
    return layers.train(), sorted(saved)


def blame_a_row(stock_parse: Callable[[dict[str, Any]], Any], model: dict[str, Any]) -> None:
    """For a YAML without plugin rows that the host has failed to parse: raise with the row and its cure."""
    check_model(model)
    all_rows, host = model["backbone"] + model["head"], StockParser(stock_parse, model)

    def fails(count: int) -> bool:
        try:
            host.parse(all_rows[:count])
        except Exception:
            return True
        return False

    index = bisect_left(range(len(all_rows) + 1), True, key=fails) - 1
    if 0 <= index < len(all_rows):
        with naming_the_row(model, index):
            check_row(all_rows[index], index, model)
            host.parse(all_rows[: index + 1])


def blame_a_layer(model: Any, error: Exception) -> None:
    """For a model whose first forward pass has failed: raise with the row, if the same error comes again."""
    entered: list[int] = []
    for layer in model.model:
        layer.register_forward_pre_hook(lambda layer, _: entered.append(layer.i))
    try:
        model(torch.zeros(1, model.yaml["channels"], PROBE_SIZE, PROBE_SIZE))
    except Exception as again:
        if entered and str(again) == str(error):
            with naming_the_row(model.yaml, entered[-1], "Check its `from`, and the sizes and channels of those rows"):
                raise error from None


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
    if not our_name(row[2]):
        widths = [feature.shape[1] if isinstance(feature, Tensor) else 0 for feature in maps]
        is_head = _is_stock_head(row[2])
        if is_head and (isinstance(x, Tensor) or not all(widths)):
            raise InsulatorError("`from` must be a list of rows with one map each, or one of our backbones or necks")
        return host.layer(row, widths if is_head or isinstance(row[0], list) else widths[0], is_head=is_head)
    if not all(isinstance(feature, Tensor) for feature in maps):
        raise InsulatorError("one of its inputs is a list of feature maps")
    inputs = [Level(feature.shape[1], PROBE_SIZE // feature.shape[2]) for feature in maps]
    layer: Any = rows.build(row, inputs, host, model)
    if isinstance(layer, PretrainedBackbone):
        layer.load_pretrained()
    return layer


def _is_stock_head(name: str) -> bool:
    module = getattr(tasks, name, None)
    return isinstance(module, type) and issubclass(module, tasks.Detect | tasks.RTDETRDecoder)


def _cure_for_levels(row: list[Any], x: Any, outputs: list[Any]) -> str:
    """What to add if the row fails, in case it reads several levels where it can take one."""
    takes_levels = our_name(row[2]) in rows.TAKE_LEVELS or _is_stock_head(row[2])
    for source in sources_of(row) if outputs else []:
        if isinstance(outputs[source], list) and not (takes_levels and x is outputs[source]):
            number = source % len(outputs)
            return f"Row {number} gives several levels: pick one with a row such as [{number}, 1, Level, [P4]]"
    return ""
