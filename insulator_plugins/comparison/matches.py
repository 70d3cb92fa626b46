"""COCO scores that can be resampled by photo. pycocotools matches the boxes; only the summing is redone.

`weights` is always shaped (resample, photo), and says how often each photo is drawn.
"""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from insulator_plugins.imaging.detections import Detections

RECALLS = np.linspace(0, 1, 101)
_OVERLAPS = 10  # COCO's IoU thresholds, from 0.5 to 0.95
_CELLS_AT_ONCE = 500_000  # resamples times detections


class Matches:
    """One model's detections in each photo, matched to the labelled boxes. Both number their classes alike."""

    def __init__(self, labelled: Sequence[Detections], found: Sequence[Detections], classes: int) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = COCOeval(_as_coco(labelled, classes), _as_coco(found, classes), "bbox")
            evaluation.params.areaRng = evaluation.params.areaRng[:1]  # all sizes
            evaluation.evaluate()
        self._rankings = [_Ranking(photos) for photos in np.array(evaluation.evalImgs, object).reshape(classes, -1)]

    def average_precision(self, weights: NDArray) -> NDArray:
        """Shaped (resample, class, IoU threshold). NaN where a resample has no box of a class."""
        parts = 1 + len(weights) * max(len(ranking.scores) for ranking in self._rankings) // _CELLS_AT_ONCE
        chunks = np.array_split(weights, min(parts, len(weights)))
        return np.stack([np.vstack([one.average_precision(chunk) for chunk in chunks]) for one in self._rankings], 1)

    def precision_recall(self, weights: NDArray, confidence: float) -> tuple[NDArray, NDArray]:
        """For each resample, at IoU 0.5, over all classes' boxes together."""
        hits, reported, boxes = np.sum([ranking.counts(weights, confidence) for ranking in self._rankings], axis=0)
        return hits / np.maximum(reported, 1), hits / np.maximum(boxes, 1)

    def curves(self) -> NDArray:
        """Shaped (class, recall): the precision at each of `RECALLS`, at IoU 0.5. NaN for a class with no box."""
        return np.array([ranking.curve() for ranking in self._rankings])


class _Ranking:
    """One class's detections in all photos, best first."""

    def __init__(self, matched: Sequence[dict[str, Any] | None]) -> None:
        photos = [one or {"dtScores": [], "gtIds": [], "dtMatches": np.zeros((_OVERLAPS, 0))} for one in matched]
        scores = np.concatenate([photo["dtScores"] for photo in photos])
        order = np.argsort(-scores, kind="stable")
        self.scores = scores[order]
        self.photos = np.repeat(np.arange(len(photos)), [len(photo["dtScores"]) for photo in photos])[order]
        self.hits = np.hstack([photo["dtMatches"] for photo in photos])[:, order] > 0  # (IoU threshold, detection)
        self.boxes = np.array([len(photo["gtIds"]) for photo in photos])

    def counts(self, weights: NDArray, confidence: float) -> NDArray:
        """For each resample: the right detections, all detections, and the labelled boxes."""
        kept = self.scores >= confidence
        right, reported = (np.bincount(self.photos[x], minlength=len(self.boxes)) for x in (kept & self.hits[0], kept))
        return np.array([weights @ right, weights @ reported, weights @ self.boxes])

    def average_precision(self, weights: NDArray) -> NDArray:
        areas = [(precision * recalls).sum(axis=1) / len(RECALLS) for precision, recalls in self._steps(weights)]
        return np.where(weights @ self.boxes > 0, areas, np.nan).T

    def curve(self) -> NDArray:
        (precision,), (recalls,) = self._steps(np.ones((1, len(self.boxes))))[0]
        curve = np.pad(np.repeat(precision, recalls), (0, len(RECALLS) - recalls.sum()))
        return curve if self.boxes.any() else np.full_like(RECALLS, np.nan)

    def _steps(self, weights: NDArray) -> list[tuple[NDArray, NDArray]]:
        """For each IoU threshold, at each hit: the best precision from there on, and how many `RECALLS` it adds."""
        drawn, boxes = weights[:, self.photos], np.maximum(weights @ self.boxes, 1)
        seen, steps = drawn.cumsum(axis=1), []
        for hits in self.hits:
            found = drawn[:, hits].cumsum(axis=1)
            precision = found / np.maximum(seen[:, hits], 1)
            best_from_here = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            reached = np.searchsorted(RECALLS, found / boxes[:, None], side="right")
            steps.append((best_from_here, np.diff(reached, axis=1, prepend=0)))
        return steps


def _as_coco(photos: Sequence[Detections], classes: int) -> COCO:
    rows = [
        {"image_id": number, "category_id": int(label), "score": score, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for number, photo in enumerate(photos)
        for (x1, y1, x2, y2), score, label in zip(
            photo.boxes.tolist(), photo.scores.tolist(), photo.labels.tolist(), strict=True
        )
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(photos))],
        "categories": [{"id": number} for number in range(classes)],
        "annotations": [row | {"id": number, "area": 1, "iscrowd": 0} for number, row in enumerate(rows, 1)],
    }
    coco.createIndex()
    return coco
