"""Soft-NMS (Bodla et al., 2017), as in eqs. 8-10 of the YOLOv5 paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from insulator_plugins.errors import InsulatorError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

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
        # The loop is sequential, so it runs in NumPy: a device is waited for per call, not per box.
        kept, decayed = self._search(
            boxes.detach().cpu().double().numpy(),
            scores.detach().cpu().double().numpy(),
            labels.cpu().long().numpy(),
            max(score_threshold, 0.0),
            len(scores) if max_detections is None else max_detections,
        )
        return torch.from_numpy(kept).to(scores.device), torch.from_numpy(decayed).to(scores)

    def _search(
        self, boxes: Floats, scores: Floats, labels: Integers, threshold: float, limit: int
    ) -> tuple[Integers, Floats]:
        """Scores only fall, so boxes below the last kept score cannot matter: try the best few first."""
        ranked = np.sort(scores[scores >= threshold])[::-1]
        window = 4 * max(limit, 1)
        while True:
            floor = ranked[window] if 2 * window < len(ranked) else threshold
            candidates = np.flatnonzero(scores >= floor)
            kept, decayed = self._suppress(boxes[candidates], scores[candidates], labels[candidates], floor, limit)
            if len(kept) == limit or floor == threshold:
                return candidates[kept], decayed
            window *= 4

    def _suppress(
        self, boxes: Floats, scores: Floats, labels: Integers, floor: float, limit: int
    ) -> tuple[Integers, Floats]:
        left, top, right, bottom = np.ascontiguousarray(boxes.T)
        areas = (right - left) * (bottom - top)
        kept, decayed = [], []
        for _ in range(min(limit, len(scores))):
            best = scores.argmax()
            if scores[best] < floor:
                break
            kept.append(best)
            decayed.append(scores[best])
            scores[best] = -1
            width = np.minimum(right, right[best]) - np.maximum(left, left[best])
            height = np.minimum(bottom, bottom[best]) - np.maximum(top, top[best])
            near = ((width > 0) & (height > 0) & (labels == labels[best]) & (scores >= floor)).nonzero()[0]
            intersection = width[near] * height[near]
            overlap = intersection / (areas[near] + areas[best] - intersection)
            decay = np.exp(overlap * overlap / -self.sigma) if self.method == "gaussian" else 1 - overlap
            decay[overlap < self.iou_threshold] = 1
            decay[overlap > self.duplicate_iou] = np.nan
            scores[near] = np.fmax(scores[near] * decay, -1)  # a duplicate's NaN becomes -1
        return np.array(kept, dtype=np.int64), np.array(decayed, dtype=np.float64)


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
