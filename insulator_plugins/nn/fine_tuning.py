"""Teaching a trained detector from a few photos, so that it keeps what it knows. docs/weights.md has the figures."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim import Optimizer

from insulator_plugins.nn.anchor_free_head import AnchorFreeHead
from insulator_plugins.nn.layer_decay import layer_decay
from insulator_plugins.nn.pretrained import is_untrained

LR_SCALE = 0.1
TETHER_STEPS = 40  # however long a tethered run is, its weights move only as far as in about this many steps
NEW_CLASS_LR_SCALE = 5.0  # in a tethered run, a new class is learnt from nothing, and mostly in its last rows


def is_trained_throughout(model: nn.Module) -> bool:
    """False where a part or a class is new, which would learn far too slowly."""
    return not new_classes(model) and not any(map(is_untrained, _batch_norms(model)))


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


def new_classes(model: nn.Module) -> list[int]:
    """The classes that no weights had, by name."""
    return [number for head in _heads(model) for number in head.new_classes()]


def class_rows(model: nn.Module, classes: Collection[int]) -> dict[nn.Parameter, Tensor]:
    """Each parameter of the last layers that has rows of these classes, with a mask of those rows."""
    masks = {}
    for head in _heads(model) if classes else ():
        rows = [head.rows_before_classes + number for number in classes]
        for parameter in (one for layer in head.class_outputs() for one in layer.parameters()):
            masks[parameter] = torch.zeros_like(parameter, dtype=torch.bool)
            masks[parameter][rows] = True
    return masks


def tether(optimizer: Optimizer, free: Mapping[nn.Parameter, Tensor]) -> None:
    """Has each step pull the weights towards where they are now.

    A class that is out of the loss still fades as the features under it drift. This is weight decay towards the
    start (L2-SP; Li, Grandvalet and Davoine, 2018), decoupled as in AdamW.

    Args:
        free: from `class_rows`. Those rows are not pulled. The others of their layers, such as the boxes', stay as
            they are, since the rate that a new class needs would wreck them.
    """
    start = {one: one.detach().clone() for group in optimizer.param_groups for one in group["params"]}

    @torch.no_grad()
    def pull(*_: Any) -> None:
        for group in optimizer.param_groups:
            schedule = group["lr"] / (group.get("initial_lr", group["lr"]) or 1)
            for parameter in group["params"]:
                if parameter in free:
                    parameter.copy_(torch.where(free[parameter], parameter, start[parameter]))
                else:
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
