"""Writing and reading checkpoints, and carrying their weights into another model."""

from collections.abc import Callable
from typing import Any

import torch

from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.host import log, require_hooks, require_supported
from insulator_plugins.ultralytics.layers import detector_in, has_shifted_rows, needs_plugin, our_layers, plugin_head
from insulator_plugins.zoo.weights import shipped

# The first name that our checkpoints look up, in the host's own module. Where the plugin is absent, the error
# quotes it. A missing module would instead make the host hand its name to pip, where anyone could register it.
GUARD_NAME = "This model needs insulator-plugins: install it from its repository, and run `insulator doctor`"


def missing_plugin_guard(tasks: Any) -> None:
    guard = type(GUARD_NAME, (), {"__module__": tasks.__name__})
    setattr(tasks, GUARD_NAME, guard)

    @wraps(tasks, "BaseModel.__getstate__")
    def put_the_guard_first(stock: Callable[..., Any], model: Any) -> Any:
        return {"_insulator_guard": guard, **stock(model)} if needs_plugin(model) else stock(model)


def weight_transfer(tasks: Any) -> None:
    @wraps(tasks, "BaseModel.load")
    def transfer_weights(stock: Callable[..., Any], model: Any, weights: Any, *args: Any, **kwargs: Any) -> Any:
        source = _model_in(weights)
        if not (has_shifted_rows(model) or has_shifted_rows(source)):
            return stock(model, weights, *args, **kwargs)
        from insulator_plugins.ultralytics.classes import classes_by_name
        from insulator_plugins.ultralytics.transfer import aligned

        with classes_by_name(source, model):
            result = stock(model, aligned(source, model), *args, **kwargs)
        head = plugin_head(model)
        if hasattr(head, "keep_given_anchors") and (warning := head.keep_given_anchors()):
            log(warning, warning=True)
        return result


def checkpoints(tasks: Any) -> None:
    """Shipped weights by name, and our classes under `weights_only`."""

    @wraps(tasks, "torch_safe_load")
    def read_checkpoint(stock: Callable[..., Any], weight: Any, *args: Any, **kwargs: Any) -> Any:
        if weights := shipped(weight):
            from insulator_plugins.ultralytics.checkpoints import shipped_checkpoint

            require_hooks("build")
            return shipped_checkpoint(weights), weights.name  # so exports land in the working folder
        is_restricted = getattr(tasks, "SAFE_LOAD", False) or kwargs.get("safe_only") or any(args[:1])
        if is_restricted and hasattr(torch.serialization, "add_safe_globals"):
            from insulator_plugins.ultralytics.checkpoints import pickled_classes

            torch.serialization.add_safe_globals([getattr(tasks, GUARD_NAME), *pickled_classes()])
        loaded = stock(weight, *args, **kwargs)
        if layers := our_layers(model := _model_in(loaded[0])):
            from insulator_plugins.ultralytics.building.stored_rows import name_gate_settings

            require_supported()
            name_gate_settings(model.yaml, layers)
        return loaded


def _model_in(checkpoint: Any) -> Any:
    return detector_in(
        (checkpoint.get("ema") or checkpoint.get("model")) if isinstance(checkpoint, dict) else checkpoint
    )
