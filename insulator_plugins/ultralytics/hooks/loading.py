"""Reading checkpoints, and carrying their weights into another model."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from insulator_plugins.ultralytics.host import log, wraps
from insulator_plugins.ultralytics.layers import our_layers, plugin_head
from insulator_plugins.zoo.weights import Weights, shipped


def attach(tasks: Any) -> None:
    @wraps(tasks, "BaseModel.load")
    def transfer_weights(stock: Callable[..., Any], model: Any, weights: Any, *args: Any, **kwargs: Any) -> None:
        source = (weights.get("ema") or weights["model"]) if isinstance(weights, dict) else weights
        if not our_layers(model) and not our_layers(source):
            stock(model, weights, *args, **kwargs)
            return
        from insulator_plugins.ultralytics.transfer import aligned

        stock(model, aligned(source, model), *args, **kwargs)
        head = plugin_head(model)
        if hasattr(head, "keep_given_anchors") and (warning := head.keep_given_anchors()):
            log(warning, warning=True)

    @wraps(tasks, "torch_safe_load")
    def read_checkpoint(stock: Callable[..., Any], weight: Any, *args: Any, **kwargs: Any) -> Any:
        if weights := shipped(weight):
            return _shipped_checkpoint(weights), weights.name  # so exports land in the working folder
        if (tasks.SAFE_LOAD or kwargs.get("safe_only")) and hasattr(torch.serialization, "add_safe_globals"):
            torch.serialization.add_safe_globals(_pickled_classes())
        return stock(weight, *args, **kwargs)


def _shipped_checkpoint(weights: Weights) -> dict[str, Any]:
    from insulator_plugins.ultralytics.checkpoints import checkpoint
    from insulator_plugins.zoo import safetensors

    with torch.random.fork_rng(devices=[]):  # building draws random weights; loading a checkpoint must not
        return checkpoint(safetensors.read(weights.file))


def _pickled_classes() -> list[Any]:
    from insulator_plugins import nn
    from insulator_plugins.ultralytics.head import PluginDetect

    modules = [module for module in vars(nn).values() if isinstance(module, ModuleType)]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    layers = [layer for layer in classes if issubclass(layer, torch.nn.Module)]
    return [*layers, nn.Level, PluginDetect]
