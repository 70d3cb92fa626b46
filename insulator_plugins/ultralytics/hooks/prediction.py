"""Soft-NMS in `yolo predict` and `yolo track`, and appearance features for trackers."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.suppression import choose_nms, suppressed_rows


def attach(predict: Any) -> None:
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


def _features_per_slot(predictor: Any, preds: Any) -> list[Any] | None:
    """ReID with `model: auto` looks a box up in `_feats` by its slot, as if each cell made one box."""
    features = getattr(predictor, "_feats", None)
    if features and predictor.args.task == "detect":
        dense = preds[0] if isinstance(preds, (list, tuple)) else preds
        per_cell = dense.shape[2] // sum(level.shape[2:].numel() for level in features)
        if per_cell > 1:
            features = predictor._feats = [level.repeat_interleave(per_cell, dim=3) for level in features]
    return features
