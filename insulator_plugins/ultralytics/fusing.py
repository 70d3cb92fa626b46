"""What `fuse()` does for the plugin's layers: constant work is done once, for inference."""

from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import C2, C3, C2f, C3k2, Conv

from insulator_plugins.nn import WeightedConcat
from insulator_plugins.nn.folding import fold_batch_norms
from insulator_plugins.ultralytics.layers import our_layers
from insulator_plugins.ultralytics.transfer import sources

# The host's blocks whose input goes to these `Conv`s and nowhere else.
_ENTRANCES = {Conv: ("",), C2: ("cv1",), C2f: ("cv1",), C3k2: ("cv1",), C3: ("cv1", "cv2")}


def fuse_our_layers(model: Any) -> None:
    _fold_concat_weights(list(model.model))
    for layer in our_layers(model):
        fold_batch_norms(layer)
        layer.to(memory_format=torch.channels_last)


@torch.no_grad()
def _fold_concat_weights(layers: list[Any]) -> None:
    """A weighted concatenation costs nothing once the convolutions that read it carry its factors."""
    for index, fusion in enumerate(layers):
        if not isinstance(fusion, WeightedConcat):
            continue
        readers = [layer for place, layer in enumerate(layers) if index in sources(layers, place)]
        if not all(type(reader) in _ENTRANCES for reader in readers):
            continue
        convs = [reader.get_submodule(name).conv for reader in readers for name in _ENTRANCES[type(reader)]]
        if all(type(conv) is nn.Conv2d and conv.groups == 1 for conv in convs):
            factors = fusion.hand_over_factors().view(1, -1, 1, 1)
            for conv in convs:
                conv.weight.data = conv.weight * factors
