"""The methods of `YOLO`. Each mode stops here if a hook that it needs is lost, and other modes go on working."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from insulator_plugins.ultralytics.arguments import ARGUMENTS, TUNABLE_ARGUMENTS
from insulator_plugins.ultralytics.export_formats import REFUSED, require_exportable
from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.host import require_hooks
from insulator_plugins.ultralytics.layers import detector_in, our_layers, plugin_head


def train(model_module: Any) -> None:
    _check_mode(model_module, "train")


def val(model_module: Any) -> None:
    _check_mode(model_module, "val")


def predict(model_module: Any) -> None:
    _check_mode(model_module, "predict")


def export(model_module: Any) -> None:
    @wraps(model_module, "Model.export")
    def refuse_early(stock: Callable[..., Any], yolo: Any, *args: Any, **kwargs: Any) -> Any:
        if plugin_head(detector_in(yolo.model)) is not None and (name := str(kwargs.get("format")).lower()) in REFUSED:
            require_exportable(name)  # before the host installs that format's packages
        return stock(yolo, *args, **_checked(yolo, "export", kwargs))


def tune(model_module: Any) -> None:
    @wraps(model_module, "Model.tune")
    def tune_our_arguments(stock: Callable[..., Any], yolo: Any, *args: Any, **kwargs: Any) -> Any:
        if ours := TUNABLE_ARGUMENTS.keys() & (kwargs.get("space") or {}):
            # The tuner starts from each argument's default, and ours are not among the host's.
            kwargs = {**{name: TUNABLE_ARGUMENTS[name] for name in ours}, **kwargs}
            tuner: Any = import_module("ultralytics.engine.tuner")
            tuner.CFG_INT_KEYS = tuner.CFG_INT_KEYS | {name for name in ours if type(TUNABLE_ARGUMENTS[name]) is int}
        return stock(yolo, *args, **_checked(yolo, "train", kwargs))


def reset_weights(model_module: Any) -> None:
    @wraps(model_module, "Model.reset_weights")
    def reset_our_layers(stock: Callable[..., Any], yolo: Any, *args: Any, **kwargs: Any) -> Any:
        result = stock(yolo, *args, **kwargs)
        if layers := our_layers(yolo.model):  # torch's own resets know nothing of priors and fusion weights
            fresh = type(yolo.model)(yolo.model.yaml, ch=yolo.model.yaml["channels"], verbose=False)
            for layer in layers:
                yolo.model.model[layer.i] = fresh.model[layer.i].to(yolo.device).train(layer.training)
        return result


def _check_mode(model_module: Any, mode: str) -> None:
    @wraps(model_module, f"Model.{mode}")
    def check_first(stock: Callable[..., Any], yolo: Any, *args: Any, **kwargs: Any) -> Any:
        return stock(yolo, *args, **_checked(yolo, mode, kwargs))


def _checked(yolo: Any, mode: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments with our head's `iou` spelled out: a run in another process cannot tell which were defaults."""
    model = detector_in(yolo.model)
    if our_layers(model) or arguments.keys() & ARGUMENTS or (getattr(model, "yaml", None) or {}).get("soft_nms"):
        require_hooks(mode)
    if (head := plugin_head(model)) is None or arguments.get("resume"):
        return arguments
    from ultralytics.utils import YAML, checks

    has_file = mode == "train" and arguments.get("cfg")  # the other modes do not read it
    settings = YAML.load(checks.check_yaml(arguments["cfg"])) if has_file else yolo.overrides
    return {"iou": settings.get("iou", head.nms_iou), **arguments}
