"""A model's loss, its forward pass and its fusing."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from insulator_plugins.ultralytics.arguments import RECIPE_KEY
from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.layers import our_batch_norms, our_layers, plugin_head


def attach(tasks: Any) -> None:
    @wraps(tasks, "DetectionModel.init_criterion")
    def use_our_loss(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        if (head := plugin_head(model)) is None:
            return stock(model, *args, **kwargs)
        from insulator_plugins.ultralytics.head import Criterion

        return Criterion(head, dict(getattr(model, "args", {})), getattr(model, "class_weights", None))

    @wraps(tasks, "BaseModel.loss")
    def speed_up_on_cpu(
        stock: Callable[..., Any], model: Any, batch: Any, preds: Any, *args: Any, **kwargs: Any
    ) -> Any:
        bfloat16 = getattr(model, "yaml", {}).get(RECIPE_KEY, {}).get("cpu_bf16", False)
        if (bfloat16 or our_layers(model)) and preds is None and batch["img"].is_cpu:
            from insulator_plugins.nn.cpu_kernels import cpu_bfloat16, in_fastest_layout

            with cpu_bfloat16() if bfloat16 else nullcontext():
                preds = model.forward(in_fastest_layout(batch["img"]))
            preds = tree_map_only(torch.Tensor, torch.Tensor.float, preds)
        return stock(model, batch, preds, *args, **kwargs)

    @wraps(tasks, "BaseModel.predict")
    def predict_with_our_layers(stock: Callable[..., Any], model: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        if not our_layers(model) or getattr(model.model[-1], "export", False):
            return stock(model, x, *args, **kwargs)
        from insulator_plugins.nn.cpu_kernels import fast_pointwise
        from insulator_plugins.ultralytics.predicting import embeddings, plotting_levels

        rows, folder = kwargs.pop("embed", None), kwargs.get("visualize")
        with fast_pointwise(x), plotting_levels(model, folder) if folder else nullcontext():
            return embeddings(model, rows, lambda: stock(model, x)) if rows else stock(model, x, *args, **kwargs)

    @wraps(tasks, "DetectionModel._predict_augment")
    def predict_several_views(stock: Callable[..., Any], model: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        if plugin_head(model) is None:
            return stock(model, x, *args, **kwargs)
        from insulator_plugins.ultralytics.predicting import predict_views

        return predict_views(model, x), None

    @wraps(tasks, "BaseModel.fuse")
    def fold_our_layers(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        for layer in our_layers(model):
            from insulator_plugins.nn.folding import fold_batch_norms

            fold_batch_norms(layer)
            layer.to(memory_format=torch.channels_last)
        return stock(model, *args, **kwargs)

    @wraps(tasks, "BaseModel.is_fused")
    def is_folded(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> bool:
        return not our_batch_norms(model) and stock(model, *args, **kwargs)
