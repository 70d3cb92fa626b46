"""A model's loss, its forward pass, its fusing, and the GFLOPs in its summary."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch

from insulator_plugins.ultralytics.arguments import RECIPE_KEY
from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.layers import is_ours, our_batch_norms, our_layers, plugin_head


def loss(tasks: Any) -> None:
    @wraps(tasks, "DetectionModel.init_criterion")
    def use_our_loss(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        if (head := plugin_head(model)) is None:
            return stock(model, *args, **kwargs)
        from insulator_plugins.ultralytics.head import Criterion
        from insulator_plugins.ultralytics.training.box_loss import box_loss_of

        arguments, class_weights = dict(getattr(model, "args", {})), getattr(model, "class_weights", None)
        return Criterion(head, arguments, class_weights, box_loss_of(model))


def fast_cpu_training(tasks: Any) -> None:
    @wraps(tasks, "BaseModel.loss")
    def speed_up_on_cpu(
        stock: Callable[..., Any], model: Any, batch: Any, preds: Any, *args: Any, **kwargs: Any
    ) -> Any:
        bfloat16 = getattr(model, "yaml", {}).get(RECIPE_KEY, {}).get("cpu_bf16", False)
        if (bfloat16 or our_layers(model)) and preds is None and batch["img"].is_cpu:
            from insulator_plugins.nn.cpu_kernels import cpu_bfloat16, in_fastest_layout

            with cpu_bfloat16() if bfloat16 else nullcontext():
                preds = model.forward(in_fastest_layout(batch["img"]))
            preds = _in_float32(preds)
        return stock(model, batch, preds, *args, **kwargs)


def forward_options(tasks: Any) -> None:
    """`augment`, `embed` and `visualize`, and faster kernels on one thread."""

    @wraps(tasks, "BaseModel.predict")
    def predict_with_our_layers(stock: Callable[..., Any], model: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        if not our_layers(model) or getattr(model.model[-1], "export", False):
            return stock(model, x, *args, **kwargs)
        from insulator_plugins.nn.cpu_kernels import fast_pointwise
        from insulator_plugins.ultralytics.forward import embeddings, plotting_levels, predict_views

        options = inspect.signature(stock).bind(model, x, *args, **kwargs).arguments
        if options.get("augment") and plugin_head(model) is not None:
            return predict_views(model, x), None
        rows, folder = options.get("embed"), options.get("visualize")
        with fast_pointwise(x), plotting_levels(model, folder) if folder else nullcontext():
            return embeddings(model, rows, lambda: stock(model, x)) if rows else stock(model, x, *args, **kwargs)


def fusing(tasks: Any) -> None:
    @wraps(tasks, "BaseModel.fuse")
    def fuse_ours_first(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        if our_layers(model):
            from insulator_plugins.ultralytics.fusing import fuse_our_layers

            fuse_our_layers(model)
        return stock(model, *args, **kwargs)

    @wraps(tasks, "BaseModel.is_fused")
    def is_folded(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> bool:
        return not our_batch_norms(model) and stock(model, *args, **kwargs)


def quick_start(backends: Any) -> None:
    @wraps(backends, "AutoBackend.warmup")
    def skip_on_a_cpu(stock: Callable[..., Any], backend: Any, *args: Any, **kwargs: Any) -> Any:
        # There it only imports torchvision for its NMS, which takes longer than the rest of a short `yolo predict`.
        # The host has an NMS of its own, and still imports torchvision's for a video, many photos or validation.
        if is_ours(backend) and backend.format in ("pt", "onnx", "openvino") and backend.device.type == "cpu":
            return None
        return stock(backend, *args, **kwargs)


def flops(torch_utils: Any) -> None:
    @wraps(torch_utils, "get_flops")
    def count_with_an_rgb_image(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        if not our_layers(model):
            return stock(model, *args, **kwargs)
        # The host gives its probe the channels of the first parameter, and after YOLOv5's Focus that has twelve.
        probed: Any = torch.nn.Sequential(model)
        probed.training = model.training
        probed.image = torch.nn.Parameter(next(model.parameters()).new_empty(0, model.yaml.get("channels", 3)))
        probed.stride = model.stride
        return stock(probed, *args, **kwargs)


def _in_float32(output: Any) -> Any:
    """A head's tensors, in whatever dicts, lists and tuples it has put them."""
    if isinstance(output, dict):
        return {key: _in_float32(value) for key, value in output.items()}
    if isinstance(output, list | tuple):
        return type(output)(map(_in_float32, output))
    return output.float() if isinstance(output, torch.Tensor) else output
