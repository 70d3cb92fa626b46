"""AdamW, and its rate at each step."""

from collections import defaultdict

from torch import nn
from torch.optim import AdamW

from insulator_plugins.nn import DinoBackbone

WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 200
_FINAL_RATE, _SLOPE = 0.02, 1.4  # The rate holds for the first 30% of a run, and then falls in a line.


def make_optimizer(learners: nn.Module, learning_rate: float) -> AdamW:
    """DINOv2's layers learn slowly, and biases and norms do not decay."""
    shares = {
        parameter: share
        for trunk in learners.modules()
        if isinstance(trunk, DinoBackbone)
        for layer, share in trunk.layer_decay().items()
        for parameter in layer.parameters()
    }
    groups = defaultdict(list)
    for parameter in learners.parameters():
        if parameter.requires_grad:
            groups[learning_rate * shares.get(parameter, 1), WEIGHT_DECAY * (parameter.ndim > 1)].append(parameter)
    return AdamW([{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()])


def rate_share(step: int, steps: int) -> float:
    """Of the full rate, with steps counted from 1."""
    warm_up = min(step / min(WARM_UP_STEPS, steps / 10), 1)
    return warm_up * min(_FINAL_RATE + _SLOPE * (1 - step / steps), 1)
