"""From a network's output to detections, in prediction and in validation."""

from collections.abc import Callable
from typing import Any

import torch

from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.layers import is_ours
from insulator_plugins.ultralytics.nms import choose_nms, suppressed_rows


def prediction(predict: Any) -> None:
    """Soft-NMS in `yolo predict` and `yolo track`, and appearance features for trackers."""

    @wraps(predict, "DetectionPredictor.postprocess")
    def suppress_softly(stock: Callable[..., Any], predictor: Any, preds: Any, *args: Any, **kwargs: Any) -> Any:
        features = _features_per_slot(predictor, preds)
        options = predictor.args
        if not (soft_nms := choose_nms(options, predictor.model)):
            return stock(predictor, preds, *args, **kwargs)
        preds, slots = suppressed_rows(
            preds,
            soft_nms,
            options,
            multi_label=False,
            agnostic=options.agnostic_nms,
            classes=options.classes,
        )
        results = stock(predictor, preds, *args, **kwargs)
        if features:
            for result, per_box in zip(results, predictor.get_obj_feats(features, slots), strict=True):
                result.feats = per_box[: len(result)]
        return results


def validation(val: Any) -> None:
    """Soft-NMS, and classes by name, in `yolo val` and in the validation during training."""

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


def _features_per_slot(predictor: Any, preds: Any) -> list[Any] | None:
    """ReID with `model: auto` looks a box up in `_feats` by its slot, as if each cell made one box."""
    features = getattr(predictor, "_feats", None)
    if features and predictor.args.task == "detect":
        dense = preds[0] if isinstance(preds, (list, tuple)) else preds
        per_cell = dense.shape[2] // sum(level.shape[2:].numel() for level in features)
        if per_cell > 1:
            features = predictor._feats = [level.repeat_interleave(per_cell, dim=3) for level in features]
    return features
