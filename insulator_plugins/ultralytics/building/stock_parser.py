"""The host's parser, asked about one row at a time. It cannot learn how a new layer changes channels."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

Channels = int | list[int]  # of a row's one input, or of each in its list


class StockParser:
    def __init__(self, stock_parse: Callable[[dict[str, Any]], Any], model: dict[str, Any]) -> None:
        self._stock_parse = stock_parse
        self._model = model
        self._first_of_each_kind: dict[str, tuple[Sequence[Any], Channels]] = {}
        if model.get("scales") and not model.get("scale"):
            self._model = model | {"scale": next(iter(model["scales"]))}  # as the host assumes, with a warning

    @property
    def scale(self) -> str | None:
        return self._model.get("scale")

    def parse(self, rows: list[Any]) -> Any:
        return self._stock_parse({**self._model, "backbone": copy.deepcopy(rows), "head": []})

    def layer(self, row: Sequence[Any], channels: Channels, *, is_head: bool = False) -> nn.Module:
        """What the host builds for a stock row whose inputs have these channels."""
        # The host chooses a head's design by the kinds of block that it has met on the way.
        earlier = list(self._first_of_each_kind.values()) if is_head else []
        rows: list[Any] = []
        for (_, *rest), inputs in [*earlier, (row, channels)]:
            start = len(rows)
            rows += [[-1, 1, "Index", [count, 0]] for count in (inputs if isinstance(inputs, list) else [inputs])]
            rows.append([list(range(start, len(rows))) if isinstance(inputs, list) else -1, *rest])
        layer = self.parse(rows)[-1]
        self._first_of_each_kind.setdefault(row[2], (row, channels))
        return layer

    def width(self, channels: int) -> int:
        """A channel count at the model's scale."""
        with torch.device("meta"):
            return self.parse([[-1, 1, "Conv", [channels]]])[0].conv.out_channels

    def depth(self, repeats: int) -> int:
        """A number of repeats at the model's scale."""
        layer = self.parse([[-1, repeats, "nn.Identity", []]])[0]
        return len(layer) if isinstance(layer, nn.Sequential) else 1
