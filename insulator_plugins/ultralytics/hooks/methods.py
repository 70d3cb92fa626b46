"""The methods of `YOLO` that need to know of the plugin's models or arguments."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from insulator_plugins.ultralytics.arguments import TUNABLE_ARGUMENTS
from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.layers import our_layers, plugin_head


def attach(model_module: Any) -> None:
    @wraps(model_module, "Model.train")
    def train_with_our_iou(stock: Callable[..., Any], yolo: Any, *args: Any, **kwargs: Any) -> Any:
        return stock(yolo, *args, **_with_our_iou(yolo, kwargs))

    @wraps(model_module, "Model.tune")
    def tune_our_arguments(stock: Callable[..., Any], yolo: Any, *args: Any, **kwargs: Any) -> Any:
        if ours := TUNABLE_ARGUMENTS.keys() & (kwargs.get("space") or {}):
            # The tuner starts from each argument's default, and ours are not among the host's.
            kwargs = {**{name: TUNABLE_ARGUMENTS[name] for name in ours}, **kwargs}
            tuner: Any = import_module("ultralytics.engine.tuner")
            tuner.CFG_INT_KEYS = tuner.CFG_INT_KEYS | {name for name in ours if type(TUNABLE_ARGUMENTS[name]) is int}
        return stock(yolo, *args, **_with_our_iou(yolo, kwargs))

    @wraps(model_module, "Model.reset_weights")
    def reset_our_layers(stock: Callable[..., Any], yolo: Any, *args: Any, **kwargs: Any) -> Any:
        result = stock(yolo, *args, **kwargs)
        if layers := our_layers(yolo.model):  # torch's own resets know nothing of priors and fusion weights
            fresh = type(yolo.model)(yolo.model.yaml, ch=yolo.model.yaml["channels"], verbose=False)
            for layer in layers:
                yolo.model.model[layer.i] = fresh.model[layer.i].to(yolo.device).train(layer.training)
        return result


def _with_our_iou(yolo: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Spelled out, since a run in another process is given every argument, and cannot tell which were defaults."""
    if (head := plugin_head(yolo.model)) is None or arguments.get("resume"):
        return arguments
    from ultralytics.utils import YAML, checks

    in_file = YAML.load(checks.check_yaml(arguments["cfg"])) if arguments.get("cfg") else yolo.overrides
    return {"iou": in_file.get("iou", head.nms_iou), **arguments}
