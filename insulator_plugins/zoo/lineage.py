"""Whether a model's weights descend from the shipped ones.

The weights themselves tell, so it holds for a checkpoint of any release, whatever it was converted or renamed to.
"""

from collections import defaultdict
from statistics import median

import torch
from safetensors import safe_open
from torch import nn
from torch.nn.functional import normalize

from insulator_plugins.zoo.weights import Weights, list_weights

# The least cosine similarity of a descendant's kernels. Those of an independent training lie near 0.
RELATED = 0.5
_FEWEST_VALUES = 500  # smaller tensors can be alike by chance


def descends_from_shipped(model: nn.Module) -> bool:
    """Whether its neck, head and backbone all come from one set of shipped weights, in either host's model."""
    parts = ("neck.", "head.", "backbone.")  # the largest last, to be read only if the others pass
    return any(all(similarity(model, weights, part) > RELATED for part in parts) for weights in list_weights())


def similarity(model: nn.Module, weights: Weights, prefix: str) -> float:
    """The median, over the shipped kernels under `prefix`, of the cosine to the most similar one in `model`.

    Kernels are matched by shape and not by name, since an added level or block renumbers them.
    """
    by_shape = defaultdict(list)
    for parameter in model.parameters():
        by_shape[parameter.shape].append(parameter.detach())
    cosines = []
    with safe_open(weights.file, framework="pt") as file:
        for name in filter(lambda name: name.startswith(prefix), file.keys()):
            kernel = file.get_tensor(name)
            if kernel.ndim > 1 and kernel.numel() >= _FEWEST_VALUES:
                direction = _direction(kernel)
                cosines.append(max((float(direction @ _direction(one)) for one in by_shape[kernel.shape]), default=0))
    return median(cosines) if cosines else 0


def _direction(kernel: torch.Tensor) -> torch.Tensor:
    return normalize(kernel.flatten().float().cpu(), dim=0)
