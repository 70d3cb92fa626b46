"""What every detection head offers to the hosts."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from insulator_plugins.detection.box_losses import BoxLoss
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pyramid import Level


class Head(nn.Module):
    """`forward` turns features into one raw map for each level; `decode` and `loss` read those maps.

    Both work in float32 whatever the maps' precision.
    """

    predictors: nn.ModuleList  # one for each level
    rows_before_classes: ClassVar[int]  # in `class_outputs`, for each anchor: those of the box and the objectness
    nms_iou: ClassVar[float] = 0.7  # the overlap above which NMS removes a box, unless the user gives another

    def __init__(self, inputs: Sequence[Level], num_classes: int, label_smoothing: float) -> None:
        super().__init__()
        if not isinstance(num_classes, int) or num_classes < 1:
            raise InsulatorError(f"the number of classes is {num_classes!r}; it must be 1 or more")
        if not 0 <= label_smoothing < 1:
            raise InsulatorError(f"label_smoothing is {label_smoothing}; it must be from 0 to below 1")
        self.strides = [level.stride for level in inputs]
        if self.strides != sorted(set(self.strides)):
            raise InsulatorError(f"its inputs have strides {self.strides}; list them finest first")
        self.num_classes = num_classes
        self.label_smoothing = label_smoothing

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [predictor(x) for predictor, x in zip(self.predictors, features, strict=True)]

    def class_outputs(self) -> list[nn.Conv2d]:
        """The last convolutions, whose rows include the classes' scores."""
        raise NotImplementedError

    def decode_level(self, raw: Tensor, level: int) -> tuple[Tensor, Tensor]:
        """Boxes (batch, slot, 4) and scores (batch, slot, class). Slots run over rows, columns and anchors."""
        raise NotImplementedError

    def decode(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """`decode_level` for all levels, joined."""
        boxes, scores = zip(*(self.decode_level(raw, level) for level, raw in enumerate(maps)), strict=True)
        return torch.cat(boxes, dim=1), torch.cat(scores, dim=1)

    def loss(
        self,
        maps: Sequence[Tensor],
        targets: Targets,
        class_weights: Tensor | None = None,
        box_loss: BoxLoss | None = None,
    ) -> dict[str, Tensor]:
        """Terms named "box", "obj", "cls" or "dfl", which do not grow with the batch size.

        `class_weights` has a factor for each class's part of "cls". `box_loss` replaces the head's own in "box", and
        changes no other term.
        """
        raise NotImplementedError

    def loss_scale(self, batch_size: int) -> float:
        """The factor between the terms' sum and the loss that this head's learning rates assume."""
        return batch_size
