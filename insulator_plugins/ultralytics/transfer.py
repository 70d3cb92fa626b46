"""Carry weights between models whose rows have shifted. The host matches layers by their index alone."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from typing import Any

import torch
from torch import nn

from insulator_plugins.nn import AnchorHead
from insulator_plugins.ultralytics.host import log
from insulator_plugins.ultralytics.models import plugin_head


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


@contextmanager
def keeping_given_anchors(model: Any) -> Iterator[None]:
    """Anchors travel with the weights, unless the YAML spells its own out."""
    head = plugin_head(model)
    given = head.anchor_sizes.clone() if isinstance(head, AnchorHead) and head.anchors_given else None
    yield
    if given is not None and not torch.allclose(given, head.anchor_sizes, rtol=0.001):  # beyond fp16 rounding
        log(f"The weights were trained with anchors {head.anchor_list()}; keeping the YAML's.", warning=True)
        head.anchor_sizes.copy_(given)


def _kind(layer: nn.Module) -> type:
    """How often a row repeats depends on the scale, so a Sequential counts as what it repeats."""
    return type(layer[0] if isinstance(layer, nn.Sequential) else layer)


def _signature(layer: nn.Module) -> tuple[type, torch.Size | None]:
    return _kind(layer), next((parameter.shape for parameter in layer.parameters()), None)
