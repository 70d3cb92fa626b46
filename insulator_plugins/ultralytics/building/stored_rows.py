"""Training from a checkpoint builds its YAML again, which must give the layers that it holds."""

from typing import Any

from torch import nn

from insulator_plugins.nn import ECA, scSE


def name_gate_settings(description: dict[str, Any], layers: list[Any]) -> None:
    """Where a gate was built with its row's number as the setting, say so: it may now read as a channel count."""
    rows = description["backbone"] + description["head"]
    for layer in layers:
        gate, arguments = layer[0] if isinstance(layer, nn.Sequential) else layer, rows[layer.i][3]
        if len(arguments) != 1 or not isinstance(number := arguments[0], int):
            continue
        if isinstance(gate, scSE) and gate.squeeze.out_channels == max(gate.squeeze.in_channels // number, 1):
            rows[layer.i][3] = [{"reduction": number}]
        elif isinstance(gate, ECA) and gate.conv.kernel_size == (number,):
            rows[layer.i][3] = [{"kernel_size": number}]
