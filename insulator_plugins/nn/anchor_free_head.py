"""Heads in which each cell predicts one box and its classes, with the learning of TOOD (Feng et al., 2021)."""

import math
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from insulator_plugins.detection.aligned_loss import Cells, aligned_loss
from insulator_plugins.detection.box_losses import BoxLoss
from insulator_plugins.detection.boxes import Targets, cell_grid
from insulator_plugins.nn.head import Head


class AnchorFreeHead(Head):
    """A raw map holds a box's channels and then the classes.

    There is no objectness: a class's score says how well the box fits an object of that class.
    """

    gains: ClassVar[dict[str, float]]  # of the loss's terms
    kept_classes: Sequence[int] = ()  # the loss leaves their scores alone: see fine_tuning.py

    def decode_level(self, raw: Tensor, level: int) -> tuple[Tensor, Tensor]:
        cells = self._level_cells(raw, level)
        return cells.boxes, cells.logits.sigmoid()

    def cells(self, maps: Sequence[Tensor]) -> Cells:
        """All that a loss needs, with the levels joined."""
        levels = [self._level_cells(raw, level) for level, raw in enumerate(maps)]
        boxes, logits, sides, points, strides = zip(*levels, strict=True)
        all_sides = None if sides[0] is None else torch.cat(sides, dim=1)
        return Cells(torch.cat(boxes, 1), torch.cat(logits, 1), all_sides, torch.cat(points), torch.cat(strides))

    def loss(
        self,
        maps: Sequence[Tensor],
        targets: Targets,
        class_weights: Tensor | None = None,
        box_loss: BoxLoss | None = None,
    ) -> dict[str, Tensor]:
        cells, smoothing = self.cells(maps), self.label_smoothing
        if self.kept_classes:
            counted = cells.logits.new_tensor([number not in self.kept_classes for number in range(self.num_classes)])
            class_weights = counted if class_weights is None else counted * class_weights
        terms = aligned_loss(
            cells, targets, self.strides[0], label_smoothing=smoothing, class_weights=class_weights, box_loss=box_loss
        )
        return {name: self.gains[name] * term for name, term in terms.items()}

    def new_classes(self) -> list[int]:
        """Those whose row is still as it was built: no weights had one of that name."""
        biases = self.class_outputs()[0].get_parameter("bias")[-self.num_classes :]
        return (biases == self._class_prior(self.strides[0])).nonzero().flatten().tolist()

    def _level_cells(self, raw: Tensor, level: int) -> Cells:
        values, stride = raw.float().flatten(2).transpose(1, 2), self.strides[level]
        points = (cell_grid(raw).flatten(0, 1) + 0.5) * stride
        boxes, sides = self._boxes_and_sides(values[..., : -self.num_classes], points, stride)
        return Cells(boxes, values[..., -self.num_classes :], sides, points, torch.full_like(points[:, :1], stride))

    def _boxes_and_sides(self, values: Tensor, points: Tensor, stride: int) -> tuple[Tensor, Tensor | None]:
        """Those fields of `Cells`, from a box's channels."""
        raise NotImplementedError

    def _class_prior(self, stride: int) -> float:
        """The logit to start from: a few objects in a 640 px image, or background swamps the first steps."""
        return math.log(4 / self.num_classes / (640 / stride) ** 2)
