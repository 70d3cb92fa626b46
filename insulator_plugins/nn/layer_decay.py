"""Layer-wise learning-rate decay. A part whose layers must learn more slowly has a method `layer_decay`."""

from collections import defaultdict
from typing import Any

from torch import nn
from torch.optim import Optimizer


def layer_decay(model: nn.Module) -> dict[nn.Parameter, float]:
    """The parameters that learn more slowly, each with the scale of its learning rate."""
    scales: dict[nn.Parameter, float] = {}
    parts: list[Any] = [part for part in model.modules() if callable(getattr(part, "layer_decay", None))]
    for part in parts:
        for layer, scale in part.layer_decay().items():
            scales |= dict.fromkeys(layer.parameters(), scale)
    return scales


def apply_lr_scales(optimizer: Optimizer, scales: dict[nn.Parameter, float]) -> list[dict[str, Any]]:
    """Move those parameters to groups of their own, after the others, and return the new groups.

    Call it before a scheduler has seen the optimizer. Schedules then scale each group's own rate.
    """
    slowed = []
    for group in optimizer.param_groups:
        by_scale = defaultdict(list)
        for parameter in group["params"]:
            by_scale[scales.get(parameter, 1.0)].append(parameter)
        group["params"] = by_scale.pop(1.0, [])
        slowed += [group | {"params": some, "lr": group["lr"] * scale} for scale, some in by_scale.items()]
    if slowed:
        optimizer.param_groups[:] = [group for group in optimizer.param_groups if group["params"]] + slowed
    return slowed


def describe_lr_scales(scales: dict[nn.Parameter, float]) -> str:
    """A line for the log."""
    span = " to ".join(f"{scale:.2g}" for scale in sorted({min(scales.values()), max(scales.values())}))
    return f"{len(scales)} trained tensors learn at {span} of the learning rate"
