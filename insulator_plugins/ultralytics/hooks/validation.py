"""Soft-NMS, and classes by name, in `yolo val` and in the validation during training."""

from collections.abc import Callable
from typing import Any

import torch

from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.layers import is_ours
from insulator_plugins.ultralytics.suppression import choose_nms, suppressed_rows


def attach(val: Any) -> None:
    @wraps(val, "DetectionValidator.init_metrics")
    def look_at_the_model(stock: Callable[..., Any], validator: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
        validator.soft_nms = choose_nms(validator.args, model)  # the only time that it sees the model
        validator.dataset_numbers = None
        if not is_ours(model) or validator.training or validator.args.single_cls:
            return stock(validator, model, *args, **kwargs)
        from insulator_plugins.ultralytics.classes import dataset_order

        # Results take the dataset's numbers, so that saved detections fit the user's own label files.
        names, order = model.names, dataset_order(model.names, validator.data["names"])
        validator.dataset_numbers = torch.tensor(order).argsort()
        model.names = {new: names[old] for new, old in enumerate(order)}
        try:
            return stock(validator, model, *args, **kwargs)
        finally:
            model.names = names

    @wraps(val, "DetectionValidator.postprocess")
    def suppress_and_renumber(stock: Callable[..., Any], validator: Any, preds: Any, *args: Any, **kwargs: Any) -> Any:
        if soft_nms := getattr(validator, "soft_nms", None):
            options = validator.args
            agnostic = options.single_cls or options.agnostic_nms
            preds, _ = suppressed_rows(preds, soft_nms, options, multi_label=True, agnostic=agnostic)
        results = stock(validator, preds, *args, **kwargs)
        if (numbers := getattr(validator, "dataset_numbers", None)) is not None:
            for found in results:
                found["cls"] = numbers.to(found["cls"])[found["cls"].long()]
        return results
