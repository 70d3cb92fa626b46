"""`distill_model=` where one row holds all of a neck's levels, or the head is ours."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.layers import is_our_layer, our_layers


def attach(distill: Any) -> None:
    @wraps(distill, "DistillationModel.__init__")
    def check_support(stock: Callable[..., Any], pair: Any, *args: Any, **kwargs: Any) -> None:
        stock(pair, *args, **kwargs)
        has_our_layers = our_layers(pair.student_model) or our_layers(pair.teacher_model)
        if has_our_layers and not hasattr(pair, "teacher_feats_idx") and _neck_row(pair.student_model) is not None:
            raise InsulatorError(
                "distill_model= needs a newer Ultralytics for this model: this one takes a single level from each "
                "row. Run: pip install --upgrade ultralytics"
            )

    @wraps(distill, "DistillationModel.get_distill_layers")
    def find_our_levels(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        if (row := _neck_row(model)) is None:
            return stock(model, *args, **kwargs)
        return [row] * model.model[-1].nl + [model.model[-1].i]

    @wraps(distill, "FeatureHook.__call__")
    def store_each_level(stock: Callable[..., Any], hook: Any, layer: Any, inputs: Any, output: Any) -> Any:
        if is_our_layer(layer) and isinstance(output, list):
            return hook.feat_dict.update(enumerate(output))  # the host keeps one hook on a row
        return stock(hook, layer, inputs, output)


def _neck_row(model: Any) -> int | None:
    """The row that feeds the head, if one row gives it all its levels."""
    head = model.model[-1] if our_layers(model) else None
    return head.f % head.i if head is not None and isinstance(head.f, int) else None
