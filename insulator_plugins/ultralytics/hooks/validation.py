"""Soft-NMS in `yolo val`, and in the validation during training."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.suppression import chosen_soft_nms, suppressed_rows


def attach(val: Any) -> None:
    @wraps(val, "DetectionValidator.init_metrics")
    def choose_nms(stock: Callable[..., Any], validator: Any, model: Any) -> None:
        stock(validator, model)
        validator.soft_nms = chosen_soft_nms(validator.args, model)  # the only time that it sees the model

    @wraps(val, "DetectionValidator.postprocess")
    def suppress_softly(stock: Callable[..., Any], validator: Any, preds: Any) -> Any:
        if soft_nms := getattr(validator, "soft_nms", None):
            args = validator.args
            agnostic = args.single_cls or args.agnostic_nms
            preds, _ = suppressed_rows(preds, soft_nms, args, multi_label=True, agnostic=agnostic)
        return stock(validator, preds)
