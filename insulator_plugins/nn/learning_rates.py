"""Layers that must learn more slowly than the rest. A part declares them in a method `rate_shares`."""

from collections import defaultdict
from typing import Any

from torch import nn
from torch.optim import Optimizer


def rate_shares(model: nn.Module) -> dict[nn.Parameter, float]:
    """The parameters that get only a share of the learning rate."""
    parts: list[Any] = [part for part in model.modules() if hasattr(part, "rate_shares")]
    layers = [pair for part in parts for pair in part.rate_shares().items()]
    return {parameter: share for layer, share in layers for parameter in layer.parameters()}


def apply_rate_shares(optimizer: Optimizer, shares: dict[nn.Parameter, float]) -> list[dict[str, Any]]:
    """Move those parameters to groups of their own, after the others, and return the new groups.

    Call it before a scheduler has seen the optimizer. Schedules then scale each group's own rate.
    """
    slowed = []
    for group in optimizer.param_groups:
        by_share = defaultdict(list)
        for parameter in group["params"]:
            by_share[shares.get(parameter, 1.0)].append(parameter)
        group["params"] = by_share.pop(1.0, [])
        slowed += [group | {"params": some, "lr": group["lr"] * share} for share, some in by_share.items()]
    if slowed:
        optimizer.param_groups[:] = [group for group in optimizer.param_groups if group["params"]] + slowed
    return slowed


def describe_shares(shares: dict[nn.Parameter, float]) -> str:
    span = " to ".join(f"{share:.2g}" for share in sorted({min(shares.values()), max(shares.values())}))
    return f"{len(shares)} trained tensors learn at {span} of the learning rate"
