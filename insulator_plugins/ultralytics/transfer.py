"""Carry weights between models whose rows or levels have shifted. The host matches layers by their index alone."""

import copy
from contextlib import suppress
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C2f, Concat, Conv, Detect

from insulator_plugins.nn import ECA, SimAM, TimmAttention, TimmBackbone, WeightedConcat, scSE
from insulator_plugins.nn.level_pairing import level_strides, paired_by_stride
from insulator_plugins.nn.user_block import UserBlock
from insulator_plugins.ultralytics.layers import has_shifted_rows

Pairs = tuple[tuple[int, int], ...]

_SAME_STRIDE = 3  # how much more a pair counts if both layers work at one stride
_PROBE_SIDE = 128


def load_paired(model: Any, source: Any, *, verbose: bool = True) -> None:
    """`model.load(source)`, with paired layers also between two stock models, which the plugin's hook leaves alone."""
    is_hooked = has_shifted_rows(model) or has_shifted_rows(source)
    model.load(source if is_hooked else aligned(source, model), verbose=verbose)


def aligned(source: Any, target: Any) -> Any:
    """A view of `source` in which each layer stands at the index of its counterpart in `target`."""
    old, new = list(source.model), list(target.model)
    counterparts = _pair(source, target)
    layers = [old[counterparts[index]] if index in counterparts else _vacant() for index in range(len(new))]
    for index, counterpart in counterparts.items():
        inputs = sources(new, index)
        if inputs[0] in counterparts and isinstance(fusion := new[inputs[0]], WeightedConcat):
            given = _inputs(old, counterparts[inputs[0]])
            if known := _known_inputs(given, [counterparts.get(one) for one in _inputs(new, inputs[0])]):
                layers[index] = _widened(layers[index], new[index], fusion.by_channel(torch.tensor(known)))
        if _levels(old[counterpart]) != _levels(new[index]):
            layers[index] = _Renumbered(old[counterpart], weights_for(new[index], old[counterpart]))
        elif isinstance(old[counterpart], UserBlock) != isinstance(new[index], UserBlock):
            prefix = "block." if isinstance(new[index], UserBlock) else ""
            weights = {prefix + key: tensor for key, tensor in _inner(layers[index]).state_dict().items()}
            layers[index] = _Renumbered(layers[index], weights)
    view = copy.copy(source)
    view._modules = {"model": nn.Sequential(*layers)}
    return view


def weights_for(layer: Any, trained: Any) -> dict[str, Tensor]:
    """The state dict of `trained`. In a neck or a head, each level has the number that its stride has in `layer`."""
    if isinstance(layer.f, list) and layer.f == trained.f and len(layer.f) == len(_levels(layer)):
        return trained.state_dict()  # Each level reads the row that it was trained on. Only the stem's stride differs.
    return paired_by_stride(layer, trained.state_dict(), _levels(trained), _levels(layer))


def _levels(layer: Any) -> list[int]:
    return layer.stride.int().tolist() if isinstance(layer, Detect) else level_strides(layer)


class _Renumbered(nn.Module):
    """Shows the host a layer's tensors under other names."""

    def __init__(self, layer: nn.Module, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.layer, self.weights = layer, weights  # the host counts BatchNorm layers, to tell a fused model

    def state_dict(self, *, destination: Any, prefix: str, keep_vars: bool = False) -> Any:  # type: ignore[override]
        destination.update({prefix + key: tensor for key, tensor in self.weights.items()})
        return destination


def _pair(source: Any, target: Any) -> dict[int, int]:
    """For `target`'s layers, their counterparts in `source`: the pairing, in order, under which most tensors fit."""
    old, new = list(source.model), list(target.model)
    old_shapes, new_shapes = ([_shapes(_inner(layer).state_dict()) for layer in layers] for layers in (old, new))
    old_kinds, new_kinds = ([_kind(layer) for layer in layers] for layers in (old, new))
    # In a neck of one width, only the stride tells a level's rows from its neighbour's.
    old_strides, new_strides = ({}, {}) if old_shapes == new_shapes else (_row_strides(source), _row_strides(target))

    # best[i][j] is for the first i old layers and the first j new ones.
    best: list[list[tuple[int, Pairs]]] = [[(0, ())] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i, j in product(range(len(old)), range(len(new))):
        options = [best[i][j + 1], best[i + 1][j]]
        if old_kinds[i] == new_kinds[j]:
            fitting = len(old_shapes[i] & new_shapes[j])
            if fitting or not old_shapes[i] or old_kinds[i] is Concat or _levels(old[i]) != _levels(new[j]):
                score, pairs = best[i][j]
                worth = _SAME_STRIDE if old_strides.get(i) == new_strides.get(j) else 1
                options.append((score + worth * (1 + fitting), (*pairs, (j, i))))
        best[i + 1][j + 1] = max(options, key=lambda option: option[0])
    return dict(best[-1][-1][1])


@torch.no_grad()
def _row_strides(model: Any) -> dict[int, int]:
    """The stride of each row before the head that gives one feature map, found by running them."""
    layers, modes = list(model.model), {module: module.training for module in model.modules()}
    image = next(model.float().parameters()).new_zeros(1, model.yaml.get("channels", 3), _PROBE_SIDE, _PROBE_SIDE)
    outputs: dict[int, Any] = {-1: image}
    model.eval()
    with suppress(Exception):  # A row may need more, such as YOLO-World's text. From there on, shapes alone decide.
        for index, layer in enumerate(layers[:-1]):
            inputs = [outputs[one] for one in sources(layers, index)]
            outputs[index] = layer(inputs if isinstance(layer.f, list) else inputs[0])
    for module, mode in modes.items():
        module.training = mode
    return {index: _PROBE_SIDE // x.shape[-1] for index, x in outputs.items() if isinstance(x, Tensor)}


def _inner(layer: nn.Module) -> nn.Module:
    return layer.block if isinstance(layer, UserBlock) else layer


def _shapes(weights: dict[str, Tensor]) -> set[tuple[str, torch.Size]]:
    return {(name, tensor.shape) for name, tensor in weights.items()}


def _kind(layer: Any) -> Any:
    """Equal for layers whose tensors mean the same."""
    if isinstance(layer, nn.Sequential):  # how often a row repeats depends on the scale
        return _kind(layer[0])
    if isinstance(layer, UserBlock):  # a subclass of a stock block takes that block's weights, where they fit
        stock = [kind for kind in type(layer.block).__mro__ if kind.__module__.startswith("ultralytics.")]
        return C2f if C2f in stock else next(iter(stock), type(layer.block))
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


def _inputs(layers: list[Any], index: int) -> list[int]:
    """As `sources`, but looking through attention rows."""
    found = []
    for source in sources(layers, index):
        while source >= 0 and _kind(layers[source]) in (ECA, scSE, SimAM, TimmAttention):
            source = sources(layers, source)[0]
        found.append(source)
    return found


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
