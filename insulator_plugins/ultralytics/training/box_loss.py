"""`box_loss=` on the host's own heads. Assignment, weights, gains and the other terms stay the host's."""

from typing import Any

from torch import Tensor, nn
from ultralytics.nn.modules import OBB, Detect

from insulator_plugins.detection.box_losses import BoxLoss, make_box_loss
from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.arguments import RECIPE_KEY
from insulator_plugins.ultralytics.building.user_rows import refuse_under_safe_loading
from insulator_plugins.ultralytics.host import require_hooks
from insulator_plugins.ultralytics.layers import plugin_head


def box_loss_of(model: Any, name: str | None = None) -> BoxLoss | None:
    """A fresh loss of that name, or else the one that the model's run has asked for. None means the head's own."""
    if name is None and (name := model.yaml.get(RECIPE_KEY, {}).get("box_loss")) is None:
        return None
    head = model.model[-1]
    if not isinstance(head, Detect) or isinstance(head, OBB):
        raise InsulatorError(f"box_loss needs a YOLO head with upright boxes, and this one is {type(head).__name__}")
    if plugin_head(model) is None:
        require_hooks("change a stock head's box loss")
    refuse_under_safe_loading(name)
    return make_box_loss(name)


class BoxTerms(nn.Module):
    """Stands in for the host's `BboxLoss`, whose first term it replaces."""

    def __init__(self, stock: nn.Module, box_loss: Any) -> None:
        super().__init__()
        self.stock, self.box_loss = stock, box_loss

    def forward(self, *arguments: Tensor) -> tuple[Tensor, Tensor]:
        _, boxes, _, wanted, scores, total_score, is_positive, _, strides = arguments
        positives = is_positive.nonzero(as_tuple=True)
        to_pixels = strides[positives[1]].float()  # the host's boxes are in cells, and NWD depends on the unit
        errors = self.box_loss(boxes[positives] * to_pixels, wanted[positives] * to_pixels)
        return (errors * scores[positives].sum(dim=1)).sum() / total_score, self.stock(*arguments)[1]
