"""The papers' anchor heads. They share their layers, and differ in decoding, assignment and loss."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from insulator_plugins.detection import anchors as anchor_tools
from insulator_plugins.detection.anchors import AnchorList
from insulator_plugins.detection.assigners import Positives, assign_best_anchor, assign_nearby_anchors
from insulator_plugins.detection.box_losses import BoxLoss
from insulator_plugins.detection.boxes import Targets, area, bounded_exp, cell_grid, from_centres
from insulator_plugins.detection.losses import OBJECTNESS_BALANCE, Predictions, yolov4_loss, yolov5_loss
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.head import Head
from insulator_plugins.nn.pyramid import Level


class AnchorHead(Head):
    """One 1x1 convolution for each level: per anchor, a box, an objectness and the classes.

    Args:
        anchors: widths and heights for each level, or "auto" to have the host call `fit_anchors`.
    """

    default_anchors: ClassVar[dict[int, AnchorList]]
    assign: ClassVar[Callable[..., Positives]]
    criterion: ClassVar[Callable[..., dict[str, Tensor]]]
    anchor_sizes: Tensor  # (level, anchor, 2) in pixels
    rows_before_classes = 5

    def __init__(
        self,
        inputs: Sequence[Level],
        num_classes: int,
        anchors: AnchorList | str | None = None,
        *,
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(inputs, num_classes, label_smoothing)
        if len(inputs) > len(OBJECTNESS_BALANCE):
            raise InsulatorError(f"it takes at most {len(OBJECTNESS_BALANCE)} levels, and got {len(inputs)}")
        self.auto_anchors = anchors == "auto"
        self.given_anchors = None if self.auto_anchors else anchors
        if self.given_anchors is None:
            if len(inputs) not in self.default_anchors and not self.auto_anchors:
                raise InsulatorError(f"there are no default anchors for {len(inputs)} levels; give anchors, or auto")
            anchors = self.default_anchors.get(len(inputs), [[4 * stride] * 6 for stride in self.strides])
        self.register_buffer("anchor_sizes", anchor_tools.anchor_tensor(anchors, len(inputs)))
        self.predictors = nn.ModuleList(map(self._predictor, inputs))

    def _predictor(self, level: Level) -> nn.Conv2d:
        num_anchors = self.anchor_sizes.shape[1]
        conv = nn.Conv2d(level.channels, num_anchors * (5 + self.num_classes), 1)
        # Start from what is usual, some 8 objects in a 640 px image, or background swamps the first steps.
        prior = torch.zeros(num_anchors, 5 + self.num_classes)
        prior[:, 4] = math.log(8 / (640 / level.stride) ** 2)
        prior[:, 5:] = -math.log(max(self.num_classes - 1, 0.02))
        conv.bias = nn.Parameter(prior.flatten())
        return conv

    def class_outputs(self) -> list[nn.Conv2d]:
        return [layer for layer in self.predictors if isinstance(layer, nn.Conv2d)]

    def fit_anchors(self, box_sizes: Tensor) -> str:
        """Fit to the training boxes' (N, 2) sizes at the training image size. Returns a line for the log."""
        box_sizes = box_sizes[area(box_sizes) > 0]
        fitted = anchor_tools.fit_anchors(box_sizes, self.anchor_sizes.numel() // 2)
        self.anchor_sizes.copy_(fitted.view_as(self.anchor_sizes))
        recall = anchor_tools.best_possible_recall(box_sizes, fitted)
        return f"Fitted anchors to {len(box_sizes)} boxes, best possible recall {recall:.3f}: {self.anchor_list()}"

    def keep_given_anchors(self) -> str | None:
        """Call after loading weights: anchors that were spelled out win over theirs. Returns a warning, if any."""
        if self.given_anchors is None:
            return None
        given = anchor_tools.anchor_tensor(self.given_anchors, len(self.strides)).to(self.anchor_sizes)
        if torch.allclose(given, self.anchor_sizes, rtol=0.001):  # but for float16 rounding
            return None
        warning = f"The weights were trained with anchors {self.anchor_list()}; keeping the ones given for this model."
        self.anchor_sizes.copy_(given)
        return warning

    def anchor_list(self) -> AnchorList:
        """The anchors as a YAML or a config spells them."""
        return [[int(x) if x.is_integer() else x for x in level] for level in self.anchor_sizes.flatten(1).tolist()]

    def decode_level(self, raw: Tensor, level: int) -> tuple[Tensor, Tensor]:
        predictions = self._predictions(raw, level)
        return predictions.boxes, self._scores(predictions)

    def loss(
        self,
        maps: Sequence[Tensor],
        targets: Targets,
        class_weights: Tensor | None = None,
        box_loss: BoxLoss | None = None,
    ) -> dict[str, Tensor]:
        targets, anchors = targets.with_area(), self.anchor_sizes.float()
        levels = []
        for level, (raw, stride) in enumerate(zip(maps, self.strides, strict=True)):
            shape = torch.Size([len(raw), *raw.shape[2:], anchors.shape[1]])
            positives = type(self).assign(targets, anchors, level, stride, shape)
            levels.append((self._predictions(raw, level), positives))
        image_area = maps[0].shape[2:].numel() * self.strides[0] ** 2
        return type(self).criterion(levels, image_area, self.label_smoothing, class_weights, box_loss)

    def _predictions(self, raw: Tensor, level: int) -> Predictions:
        batch, _, height, width = raw.shape
        values = raw.float().permute(0, 2, 3, 1).reshape(batch, height, width, -1, 5 + self.num_classes)
        offset, scale = self._offset_and_scale(values[..., :2], values[..., 2:4])
        centre = (cell_grid(raw)[:, :, None] + offset) * self.strides[level]
        boxes = from_centres(centre, self.anchor_sizes[level].float() * scale)
        values = values.flatten(1, 3)
        return Predictions(boxes.flatten(1, 3), values[..., 4], values[..., 5:])

    def _offset_and_scale(self, position: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """A box's centre from its cell's corner, in cells, and its size, in anchors."""
        raise NotImplementedError

    def _scores(self, predictions: Predictions) -> Tensor:
        return predictions.objectness.sigmoid().unsqueeze(2) * predictions.classes.sigmoid()


class YOLOv4Head(AnchorHead):
    default_anchors = anchor_tools.YOLOV4_ANCHORS
    assign = assign_best_anchor
    criterion = yolov4_loss
    nms_iou = 0.5  # its paper's: the loss lets spare boxes that overlap an object this much go unpunished

    def _offset_and_scale(self, position: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        return position.sigmoid(), bounded_exp(size)

    def loss_scale(self, batch_size: int) -> float:
        return 1.0


class YOLOv5Head(AnchorHead):
    default_anchors = anchor_tools.YOLOV5_ANCHORS
    assign = assign_nearby_anchors
    criterion = yolov5_loss

    def _offset_and_scale(self, position: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        root = 2 * size.sigmoid()
        return 2 * position.sigmoid() - 0.5, root * root  # LiteRT has no power in five dimensions

    def _scores(self, predictions: Predictions) -> Tensor:
        if self.num_classes == 1:  # its class logit is never trained
            return predictions.objectness.sigmoid().unsqueeze(2)
        return super()._scores(predictions)
