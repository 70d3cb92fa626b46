"""`box_loss=` reaches the host's own heads. Without it, their criterion stays as the host built it."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.ultralytics.arguments import RECIPE_KEY
from insulator_plugins.ultralytics.hooks.patch import wraps


def stock_heads(loss_module: Any) -> None:
    # Segmentation, pose and both branches of an NMS-free head are built on this class.
    @wraps(loss_module, "v8DetectionLoss.__init__")
    def replace_the_box_term(stock: Callable[..., Any], criterion: Any, model: Any, *args: Any, **kwargs: Any) -> None:
        stock(criterion, model, *args, **kwargs)
        if getattr(model, "yaml", {}).get(RECIPE_KEY, {}).get("box_loss") is not None:
            from insulator_plugins.ultralytics.training.box_loss import BoxTerms, box_loss_of

            criterion.bbox_loss = BoxTerms(criterion.bbox_loss, box_loss_of(model))
