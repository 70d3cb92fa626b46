"""Building, loading and fusing models. A model without plugin rows takes the stock path untouched."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from insulator_plugins import starter
from insulator_plugins.ultralytics.arguments import RECIPE_KEY
from insulator_plugins.ultralytics.host import is_supported, log, our_layers, require_supported, wraps

# Spelled out, so that a stock model is told from ours without importing the networks.
ROW_NAMES = (
    *("scSE", "ECA", "CBR", "CBH", "DBRCBR", "BCSP", "YOLOv4SPP"),
    *("MobileNetV1", "TimmBackbone", "Darknet53", "CSPDarknet53", "YOLOv5Backbone"),
    *("YOLOv3FPN", "YOLOv4Neck", "YOLOv5Neck", "BiFPN"),
    *("YOLOv4Detect", "YOLOv5Detect", "TaskAlignedDetect"),
)


def is_stock_name(name: str) -> bool:
    """A name that the host knows is the host's, so a user's own `ECA` there keeps its meaning."""
    return name.startswith(("nn.", "torchvision.ops.")) or hasattr(sys.modules["ultralytics.nn.tasks"], name)


def attach(tasks: Any) -> None:
    @wraps(tasks, "parse_model")
    def _(stock: Callable[..., Any], d: dict[str, Any], ch: int, verbose: bool = True) -> Any:
        if not _has_plugin_rows(d):
            return stock(d, ch, verbose)
        require_supported()
        from insulator_plugins.ultralytics.parser import parse

        return parse(stock, d, ch, verbose)

    if is_supported():
        _attach_loading(tasks)
        _attach_loss(tasks)
        _attach_inference(tasks)


def _has_plugin_rows(model: dict[str, Any]) -> bool:
    """Letter case is ignored, so that `scse` gets our error and not the host's bare KeyError."""
    ours = {name.lower() for name in ROW_NAMES}
    words = [word for row in model["backbone"] + model["head"] for word in row if isinstance(word, str)]
    return any(word.lower() in ours and not is_stock_name(word) for word in words)


def _attach_loading(tasks: Any) -> None:
    @wraps(tasks, "initialize_weights")
    def _keep_trunk_eps(stock: Callable[..., Any], model: Any) -> None:
        # The host resets every BatchNorm. ImageNet weights hold only with the eps that they were trained with.
        norms = _our_batch_norms(model)
        settings = [(norm.eps, norm.momentum) for norm in norms]
        stock(model)
        for norm, setting in zip(norms, settings, strict=True):
            norm.eps, norm.momentum = setting

    @wraps(tasks.BaseModel, "load")
    def _transfer(stock: Callable[..., Any], model: Any, weights: Any, *args: Any, **kwargs: Any) -> None:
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
    def _read(stock: Callable[..., Any], weight: Any, *args: Any, **kwargs: Any) -> Any:
        if starter.is_starter(weight):
            return _starter_checkpoint(), starter.NAME  # so exports land in the working folder
        if (tasks.SAFE_LOAD or kwargs.get("safe_only")) and hasattr(torch.serialization, "add_safe_globals"):
            torch.serialization.add_safe_globals(_pickled_classes())
        return stock(weight, *args, **kwargs)


def _starter_checkpoint() -> dict[str, Any]:
    from insulator_plugins.convert import safetensors, ultralytics

    with torch.random.fork_rng(devices=[]):  # building draws random weights; loading a checkpoint must not
        return ultralytics.checkpoint(safetensors.read(starter.WEIGHTS))


def _pickled_classes() -> list[Any]:
    from insulator_plugins import nn
    from insulator_plugins.ultralytics.head import PluginDetect

    modules = [module for module in vars(nn).values() if isinstance(module, ModuleType)]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    layers = [layer for layer in classes if issubclass(layer, torch.nn.Module)]
    return [*layers, nn.Level, PluginDetect]


def _attach_loss(tasks: Any) -> None:
    @wraps(tasks.DetectionModel, "init_criterion")
    def _criterion(stock: Callable[..., Any], model: Any) -> Any:
        if (head := plugin_head(model)) is None:
            return stock(model)
        from insulator_plugins.ultralytics.head import Criterion

        return Criterion(head)

    @wraps(tasks.BaseModel, "loss")
    def _faster_on_cpu(stock: Callable[..., Any], model: Any, batch: dict[str, Any], preds: Any = None) -> Any:
        bfloat16 = getattr(model, "yaml", {}).get(RECIPE_KEY, {}).get("cpu_bf16", False)
        if preds is None and batch["img"].is_cpu and (bfloat16 or our_layers(model)):
            from insulator_plugins.nn.cpu_kernels import cpu_bfloat16, in_fastest_layout

            with cpu_bfloat16() if bfloat16 else nullcontext():
                preds = model.forward(in_fastest_layout(batch["img"]))
            preds = tree_map_only(torch.Tensor, torch.Tensor.float, preds)
        return stock(model, batch, preds)


def _attach_inference(tasks: Any) -> None:
    @wraps(tasks.BaseModel, "predict")
    def _faster_on_one_thread(stock: Callable[..., Any], model: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        if not our_layers(model) or getattr(model.model[-1], "export", False):
            return stock(model, x, *args, **kwargs)
        from insulator_plugins.nn.cpu_kernels import fast_pointwise

        with fast_pointwise(x):
            return stock(model, x, *args, **kwargs)

    @wraps(tasks.BaseModel, "fuse")
    def _fold(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        for layer in our_layers(model):
            from insulator_plugins.nn.folding import fold_batch_norms

            fold_batch_norms(layer)
            layer.to(memory_format=torch.channels_last)
        return stock(model, *args, **kwargs)

    @wraps(tasks.BaseModel, "is_fused")
    def _is_folded(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> bool:
        return not _our_batch_norms(model) and stock(model, *args, **kwargs)


def _our_batch_norms(model: Any) -> list[torch.nn.BatchNorm2d]:
    return [m for layer in our_layers(model) for m in layer.modules() if isinstance(m, torch.nn.BatchNorm2d)]


def plugin_head(model: Any) -> Any:
    """The model's `insulator_plugins.nn.Head`, or None if it has a stock one."""
    layers = our_layers(model)
    return getattr(layers[-1], "head", None) if layers else None
