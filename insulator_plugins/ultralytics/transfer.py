"""Carry weights between models whose rows have shifted. The host matches layers by their index alone."""

import copy
from difflib import SequenceMatcher
from typing import Any

import torch
from torch import nn


def aligned(source: Any, target: Any) -> Any:
    """A view of `source` in which each layer stands at the index of its counterpart in `target`."""
    old, new = list(source.model), list(target.model)
    layers: list[nn.Module] = [nn.Identity() for _ in new]
    matcher = SequenceMatcher(None, list(map(_signature, old)), list(map(_signature, new)), autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        # Where the signatures differ, layers of one type still share what tensors they can.
        unused = old[old_start:old_end]
        for index in range(new_start, new_end):
            match = next((layer for layer in unused if _kind(layer) == _kind(new[index])), None)
            if match is not None:
                layers[index] = match
                unused = unused[unused.index(match) + 1 :]
    view = copy.copy(source)
    view._modules = {"model": nn.Sequential(*layers)}
    return view


def _kind(layer: nn.Module) -> type:
    """How often a row repeats depends on the scale, so a Sequential counts as what it repeats."""
    return type(layer[0] if isinstance(layer, nn.Sequential) else layer)


def _signature(layer: nn.Module) -> tuple[type, torch.Size | None]:
    return _kind(layer), next((parameter.shape for parameter in layer.parameters()), None)
