"""Carry weights between models whose rows have shifted. The host matches layers by their index alone."""

import copy
from itertools import product
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import C2f, Concat, Conv, Detect

from insulator_plugins.nn import ECA, TimmAttention, TimmBackbone, WeightedConcat, scSE

Pairs = tuple[tuple[int, int], ...]


def aligned(source: Any, target: Any) -> Any:
    """A view of `source` in which each layer stands at the index of its counterpart in `target`."""
    old, new = list(source.model), list(target.model)
    counterparts = _pair(old, new)
    layers = [old[counterparts[index]] if index in counterparts else _vacant() for index in range(len(new))]
    for index, layer in enumerate(new):
        fusion = sources(new, index)[0]
        if index in counterparts and fusion in counterparts and isinstance(new[fusion], WeightedConcat):
            given = [_before_gates(old, one) for one in sources(old, counterparts[fusion])]
            wanted = [counterparts.get(_before_gates(new, one)) for one in sources(new, fusion)]
            if known := _known_inputs(given, wanted):
                layers[index] = _widened(layers[index], layer, new[fusion].by_channel(torch.tensor(known)))
    view = copy.copy(source)
    view._modules = {"model": nn.Sequential(*layers)}
    return view


def _pair(old: list[Any], new: list[Any]) -> dict[int, int]:
    """For layers of `new`, their counterparts in `old`: the pairing, in order, under which most tensors fit."""
    old_shapes, new_shapes = ([_shapes(layer) for layer in layers] for layers in (old, new))
    old_kinds, new_kinds = ([_kind(layer) for layer in layers] for layers in (old, new))

    # best[i][j] is for the first i old layers and the first j new ones.
    best: list[list[tuple[int, Pairs]]] = [[(0, ())] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i, j in product(range(len(old)), range(len(new))):
        options = [best[i][j + 1], best[i + 1][j]]
        fitting = len(old_shapes[i] & new_shapes[j])
        if old_kinds[i] == new_kinds[j] and (fitting or not old_shapes[i] or old_kinds[i] is Concat):
            score, pairs = best[i][j]
            options.append((score + 1 + fitting, (*pairs, (j, i))))
        best[i + 1][j + 1] = max(options, key=lambda option: option[0])
    return dict(best[-1][-1][1])


def _shapes(layer: nn.Module) -> set[tuple[str, torch.Size]]:
    return {(name, tensor.shape) for name, tensor in layer.state_dict().items()}


def _kind(layer: Any) -> Any:
    """Equal for layers whose tensors mean the same."""
    if isinstance(layer, nn.Sequential):  # how often a row repeats depends on the scale
        return _kind(layer[0])
    if isinstance(layer, Conv):
        return Conv, layer.conv.kernel_size, layer.conv.stride
    if isinstance(layer, TimmBackbone):
        return layer.name.partition(".")[0]
    if isinstance(layer, WeightedConcat):
        return Concat
    return next((base for base in (Detect, C2f) if isinstance(layer, base)), type(layer))


def sources(layers: list[Any], index: int) -> list[int]:
    """The indices of the layers that one reads."""
    given = layers[index].f
    return [one if one >= 0 else index + one for one in (given if isinstance(given, list) else [given])]


def _before_gates(layers: list[Any], index: int) -> int:
    while _kind(layers[index]) in (ECA, scSE, TimmAttention):
        index = sources(layers, index)[0]
    return index


def _known_inputs(given: list[int], wanted: list[int | None]) -> list[bool]:
    """Which of a fusion's inputs it had before, if it has only gained some."""
    rows = list(wanted)
    for place, row in enumerate(given[: len(rows)]):
        if row not in rows and rows[place] is None:  # a new layer stands in for that input
            rows[place] = row
    only_gained = len(rows) > len(given) and [row for row in rows if row in given] == given
    return [row in given for row in rows] if only_gained else []


def _widened(old: nn.Module, new: nn.Module, known: torch.Tensor) -> nn.Module:
    """`old` for a fusion that has gained inputs. Their channels get zero weights, so its output is as it was."""
    widened, wanted = copy.deepcopy(old), dict(new.named_parameters())
    for name, weight in widened.named_parameters():
        if (
            weight.ndim == 4
            and name in wanted
            and (weight.shape[1], wanted[name].shape[1]) == (known.sum(), len(known))
        ):
            wide = weight.new_zeros(len(weight), len(known), *weight.shape[2:])
            wide[:, known] = weight.data
            weight.data = wide
    return widened


def _vacant() -> nn.Module:
    """For a layer with no counterpart. Older hosts fail unless the first layer has a `conv.weight`."""
    layer = nn.Identity()
    layer.conv = nn.ParameterDict({"weight": torch.empty(0, 0, 0, 0)})
    return layer
