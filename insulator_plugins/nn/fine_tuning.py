"""Teaching a trained detector from a few photos, so that it keeps what it knows. docs/weights.md has the figures."""

from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from insulator_plugins.nn.anchor_free_head import AnchorFreeHead
from insulator_plugins.nn.layer_decay import layer_decay
from insulator_plugins.nn.pretrained import is_untrained

LR_SCALE = 0.1


def is_trained_throughout(model: nn.Module) -> bool:
    """False where a part or a class is new, which would learn far too slowly."""
    has_new_class = any(head.has_new_class() for head in model.modules() if isinstance(head, AnchorFreeHead))
    return not has_new_class and not any(map(is_untrained, _batch_norms(model)))


def fine_tuning_scales(model: nn.Module) -> dict[nn.Parameter, float]:
    """The scale of each parameter's learning rate, on top of its layer decay."""
    declared = layer_decay(model)
    return {parameter: LR_SCALE * declared.get(parameter, 1.0) for parameter in model.parameters()}


def hold_statistics(model: nn.Module) -> None:
    """Call after `train()`. Within a few steps BatchNorm would take on those of the few photos, at any rate."""
    for norm in _batch_norms(model):
        norm.eval()


def _batch_norms(model: nn.Module) -> list[nn.Module]:
    return [layer for layer in model.modules() if isinstance(layer, _BatchNorm)]
