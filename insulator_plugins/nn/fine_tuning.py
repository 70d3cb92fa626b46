"""Teaching a trained detector from a few photos, so that it keeps what it knows. docs/weights.md has the figures."""

from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim import Optimizer

from insulator_plugins.nn.anchor_free_head import AnchorFreeHead
from insulator_plugins.nn.layer_decay import layer_decay
from insulator_plugins.nn.pretrained import is_untrained

LR_SCALE = 0.1
TETHER_STEPS = 40  # however long a tethered run is, its weights move only as far as in about this many steps


def is_trained_throughout(model: nn.Module) -> bool:
    """False where a part or a class is new, which would learn far too slowly."""
    has_new_class = any(head.new_classes() for head in _heads(model))
    return not has_new_class and not any(map(is_untrained, _batch_norms(model)))


def fine_tuning_scales(model: nn.Module) -> dict[nn.Parameter, float]:
    """The scale of each parameter's learning rate, on top of its layer decay."""
    declared = layer_decay(model)
    return {parameter: LR_SCALE * declared.get(parameter, 1.0) for parameter in model.parameters()}


def hold_statistics(model: nn.Module) -> None:
    """Call after `train()`. Within a few steps BatchNorm would take on those of the few photos, at any rate."""
    for norm in _batch_norms(model):
        norm.eval()


def classes_to_keep(model: nn.Module, labelled: Collection[int]) -> list[int]:
    """The classes that the weights know, and that are not among those with a box in the training photos."""
    if any(map(is_untrained, _batch_norms(model))):
        return []
    known = (number for head in _heads(model) for number in set(range(head.num_classes)) - set(head.new_classes()))
    return sorted(number for number in known if number not in labelled)


def keep_classes(model: nn.Module, kept: Iterable[int]) -> None:
    """Takes classes out of the loss, which would otherwise teach that they are never there."""
    for head in _heads(model):
        head.kept_classes = tuple(kept)


def class_rows(model: nn.Module) -> set[nn.Parameter]:
    """The parameters of the last layers, in which a new class has to be learnt from nothing."""
    return {parameter for head in _heads(model) for layer in head.class_outputs() for parameter in layer.parameters()}


def tether(optimizer: Optimizer, free: Collection[nn.Parameter] = ()) -> None:
    """Has each step pull the weights, but for `free`, towards where they are now.

    A class that is out of the loss still fades as the features under it drift. This is weight decay towards the
    start (L2-SP; Li, Grandvalet and Davoine, 2018), decoupled as in AdamW.
    """
    tethered = (one for group in optimizer.param_groups for one in group["params"] if one not in free)
    start = {parameter: parameter.detach().clone() for parameter in tethered}

    @torch.no_grad()
    def pull(*_: Any) -> None:
        for group in optimizer.param_groups:
            schedule = group["lr"] / (group.get("initial_lr", group["lr"]) or 1)
            for parameter in filter(start.__contains__, group["params"]):
                parameter.lerp_(start[parameter], schedule / TETHER_STEPS)

    optimizer.register_step_post_hook(pull)


def describe_kept(names: Iterable[str], is_tethered: bool) -> str:
    """A line for the log."""
    outcome = "the run keeps what the weights know of them" if is_tethered else "a full run can forget them"
    return f"No training photo has a box of {', '.join(names)}: {outcome}."


def _heads(model: nn.Module) -> list[AnchorFreeHead]:
    return [head for head in model.modules() if isinstance(head, AnchorFreeHead)]


def _batch_norms(model: nn.Module) -> list[nn.Module]:
    return [layer for layer in model.modules() if isinstance(layer, _BatchNorm)]
