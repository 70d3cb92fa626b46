"""Soft-NMS (Bodla et al., 2017), as in eqs. 8-10 of the YOLOv5 paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from insulator_plugins.detection.soft_nms_loop import Floats, search
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.detections import Detections

METHODS = ("gaussian", "linear")


def soft_nms(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None = None,
    *,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    method: str = "gaussian",
    score_threshold: float = 0.001,
    max_detections: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Keep the best box, lower the scores of those that overlap it, and repeat.

    Args:
        boxes: (N, 4), as `xyxy`.
        scores: (N,). Of equal scores, the earlier box goes first.
        labels: (N,). Boxes with different labels leave each other alone.
        iou_threshold: a score decays when the overlap is at least this.
        sigma: the width of the Gaussian.
        method: "gaussian" multiplies by exp(-IoU² / sigma), and "linear" by 1 - IoU.
        score_threshold: a box whose decayed score is below this is dropped.
        max_detections: stop after keeping this many.

    Returns:
        The kept indices and their decayed scores, best first.
    """
    return SoftNMS(method, sigma, iou_threshold)(boxes, scores, labels, score_threshold, max_detections)


@dataclass(frozen=True)
class SoftNMS:
    """Soft-NMS with its settings.

    A box that overlaps a kept one by more than `duplicate_iou` is dropped outright. Decay alone leaves a
    confident duplicate above the usual confidence of 0.25: at IoU 0.75, a score of 0.9 becomes 0.29.
    """

    method: str = "gaussian"
    sigma: float = 0.5
    iou_threshold: float = 0.3
    duplicate_iou: float = 1.0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InsulatorError(f"the Soft-NMS method is {self.method!r}; choose from {', '.join(METHODS)}")
        if not self.sigma > 0:
            raise InsulatorError(f"the Soft-NMS sigma is {self.sigma}; it must be above 0")
        if not 0 <= self.iou_threshold <= 1:
            raise InsulatorError(f"the Soft-NMS iou_threshold is {self.iou_threshold}; it must be from 0 to 1")

    def __call__(
        self,
        boxes: Tensor,
        scores: Tensor,
        labels: Tensor | None = None,
        score_threshold: float = 0.001,
        max_detections: int | None = None,
    ) -> tuple[Tensor, Tensor]:
        if labels is None:
            labels = torch.zeros_like(scores, dtype=torch.long)
        if scores.ndim != 1 or boxes.shape != (len(scores), 4) or labels.shape != scores.shape:
            shapes = ", ".join(str(tuple(x.shape)) for x in (boxes, scores, labels))
            raise InsulatorError(f"boxes, scores and labels must be shaped (N, 4), (N,) and (N,), not {shapes}")
        if max_detections is not None and max_detections < 0:
            raise InsulatorError(f"max_detections is {max_detections}; it cannot be negative")
        found = Detections(*(x.detach().cpu().double().numpy() for x in (boxes, scores, labels)))
        limit = len(scores) if max_detections is None else max_detections
        kept, decayed = search(found, np.zeros(len(found), np.int64), self.decay, max(score_threshold, 0.0), limit)
        return torch.from_numpy(kept).to(scores.device), torch.from_numpy(decayed).to(scores)

    def decay(self, overlap: Floats) -> Floats:
        """The factor for a score at each overlap, or NaN for a duplicate."""
        factors = np.exp(overlap * overlap / -self.sigma) if self.method == "gaussian" else 1 - overlap
        factors[overlap < self.iou_threshold] = 1
        factors[overlap > self.duplicate_iou] = np.nan
        return factors


def parse_soft_nms(setting: Any) -> SoftNMS | None:
    """Read `soft_nms` as users write it: true, false, a method's name, or a mapping of settings."""
    if setting is None or setting is False:
        return None
    if setting is True:
        return SoftNMS()
    try:
        return SoftNMS(setting) if isinstance(setting, str) else SoftNMS(**setting)
    except TypeError:
        raise InsulatorError(
            f"soft_nms is {setting!r}; write True, False, gaussian, linear, "
            "or a mapping with method, sigma and iou_threshold"
        ) from None
