"""COCO scores that can be resampled by photo. pycocotools matches the boxes; only the summing is redone."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

RECALLS = np.linspace(0, 1, 101)


def bootstrap_weights(photos: int, resamples: int = 1000) -> np.ndarray:
    """How often each photo is drawn. Row 0 is the set itself. The seed is fixed, so all models are paired."""
    drawn = np.random.default_rng(0).multinomial(photos, np.full(photos, 1 / photos), resamples)
    return np.vstack([np.ones(photos), drawn])


def bounds(resampled: np.ndarray) -> np.ndarray:
    return np.nanpercentile(resampled[1:], [2.5, 97.5])


def interval(resampled: np.ndarray, style: str = ".3f") -> str:
    low, high = bounds(resampled)
    return f"{resampled[0]:{style}} ({low:{style}} to {high:{style}})"


class PhotoScores:
    def __init__(self, truth: dict, detections: list[dict]) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            labels = COCO()
            labels.dataset = {"info": {}, **copy.deepcopy(truth)}
            labels.createIndex()
            self.evaluation = COCOeval(labels, labels.loadRes(copy.deepcopy(detections)), "bbox")
            self.evaluation.params.areaRng = self.evaluation.params.areaRng[:1]  # all sizes
            self.evaluation.evaluate()
        per_class = np.array(self.evaluation.evalImgs, dtype=object).reshape(len(truth["categories"]), -1)
        self.classes = [_Ranking(list(photos)) for photos in per_class]

    def average_precision(self, weights: np.ndarray) -> np.ndarray:
        """Shaped (resample, class, IoU threshold). NaN where a resample has no box of a class."""
        return np.array([[ranking.average_precision(row) for ranking in self.classes] for row in weights])

    def precision_recall_f1(self, weights: np.ndarray, confidence: float) -> np.ndarray:
        """Shaped (measure, resample). At IoU 0.5, over all classes' boxes together."""
        hits, reported, boxes = sum(ranking.counts(weights, confidence) for ranking in self.classes)
        return np.array([hits / np.maximum(reported, 1), hits / boxes, 2 * hits / (reported + boxes)])


class _Ranking:
    """One class's detections in all photos, best first."""

    def __init__(self, photos: list[dict | None]) -> None:
        photos = [photo or {"dtScores": [], "gtIds": [], "dtMatches": np.zeros((10, 0))} for photo in photos]
        scores = np.concatenate([photo["dtScores"] for photo in photos])
        order = np.argsort(-scores, kind="stable")
        self.scores = scores[order]
        self.photos = np.repeat(np.arange(len(photos)), [len(photo["dtScores"]) for photo in photos])[order]
        self.hits = np.hstack([photo["dtMatches"] for photo in photos])[:, order] > 0  # (IoU threshold, detection)
        self.boxes = np.array([len(photo["gtIds"]) for photo in photos])

    def counts(self, weights: np.ndarray, confidence: float) -> np.ndarray:
        """For each resample: the right detections, all detections, and the labelled boxes."""
        drawn = weights[:, self.photos] * (self.scores >= confidence)
        return np.array([drawn @ self.hits[0], drawn.sum(axis=1), weights @ self.boxes])

    def average_precision(self, weights: np.ndarray) -> list[float]:
        boxes, drawn = weights @ self.boxes, weights[self.photos]
        if boxes == 0:
            return [np.nan] * len(self.hits)
        seen, results = drawn.cumsum(), []
        for hits in self.hits & (drawn > 0):
            found = drawn[hits].cumsum()
            best_from_here = np.maximum.accumulate(np.append(found / seen[hits], 0)[::-1])[::-1]
            results.append(best_from_here[np.searchsorted(found / boxes, RECALLS)].mean())
        return results
