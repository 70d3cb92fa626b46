"""COCO scores that can be resampled by photo, the kinds of error, and 95% intervals over seeds and photos.

pycocotools matches the boxes; only the summing is redone. `weights` is always shaped (resample, photo), and says how
often each photo is drawn.
"""

import contextlib
import io
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import stats

from insulator_plugins.imaging.detections import Detections

CONFIDENCE = 0.25  # for precision, recall and errors: what `yolo predict` reports
MEANS = ("mAP50", "mAP50-95")
SIZES = {"AP small": (0, 32**2), "AP medium": (32**2, 96**2), "AP large": (96**2, np.inf)}  # COCO's, in pixels
ERRORS = ("missed", "misplaced", "wrong class", "duplicate", "background")
RECALLS = np.linspace(0, 1, 101)
FEWEST_PHOTOS = 10  # resamples of fewer say too little about other photos

_THRESHOLDS, _AT_75 = 10, 5  # COCO's IoU thresholds run from 0.5 to 0.95
_FOREGROUND_IOU, _BACKGROUND_IOU = 0.5, 0.1
_CELLS_AT_ONCE = 500_000  # resamples times detections
_UPPER = 0.975


class Matches:
    """One model's detections in each photo, matched to the labelled boxes. Both number their classes alike.

    Only objects whose area lies within `areas` count.
    """

    def __init__(
        self,
        labelled: Sequence[Detections],
        found: Sequence[Detections],
        classes: int,
        areas: tuple[float, float] = (0, np.inf),
    ) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = COCOeval(_indexed(labelled, classes), _indexed(found, classes), "bbox")
            evaluation.params.areaRng = [list(areas)]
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
        none = np.zeros((_THRESHOLDS, 0))
        photos = [one or {"dtScores": [], "gtIgnore": [], "dtMatches": none, "dtIgnore": none} for one in matched]
        scores = np.concatenate([photo["dtScores"] for photo in photos])
        order = np.argsort(-scores, kind="stable")
        self.scores = scores[order]
        self.photos = np.repeat(np.arange(len(photos)), [len(photo["dtScores"]) for photo in photos])[order]
        # Both are shaped (IoU threshold, detection). A detection of another size is neither a hit nor a miss.
        self.counted = np.hstack([photo["dtIgnore"] for photo in photos])[:, order] == 0
        self.hits = self.counted & (np.hstack([photo["dtMatches"] for photo in photos])[:, order] > 0)
        self.boxes = np.array([len(photo["gtIgnore"]) - np.count_nonzero(photo["gtIgnore"]) for photo in photos])

    def counts(self, weights: NDArray, confidence: float) -> NDArray:
        """For each resample: the right detections, all detections, and the labelled boxes."""
        is_sure = self.scores >= confidence
        right = np.bincount(self.photos[is_sure & self.hits[0]], minlength=len(self.boxes))
        reported = np.bincount(self.photos[is_sure & self.counted[0]], minlength=len(self.boxes))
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
        for hits, counted in zip(self.hits, self.counted, strict=True):
            if not self.counted.all():
                seen = (drawn * counted).cumsum(axis=1)
            found = drawn[:, hits].cumsum(axis=1)
            precision = found / np.maximum(seen[:, hits], 1)
            best_from_here = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            reached = np.searchsorted(RECALLS, found / boxes[:, None], side="right")
            steps.append((best_from_here, np.diff(reached, axis=1, prepend=0)))
        return steps


def coco_boxes(photos: Sequence[Detections]) -> list[dict[str, Any]]:
    """In COCO's results format. Photos and classes count from 1."""
    rows = []
    for image_id, photo in enumerate(photos, 1):
        for box, score, label in zip(_xywh(photo).tolist(), photo.scores.tolist(), photo.labels.tolist(), strict=True):
            rows.append({"image_id": image_id, "category_id": int(label) + 1, "bbox": box, "score": score})
    return rows


def coco_dataset(photos: Sequence[Detections], classes: int) -> dict[str, Any]:
    """The same boxes as a COCO annotation file, with no names."""
    annotations = coco_boxes(photos)
    for number, row in enumerate(annotations, 1):
        row.update(id=number, area=row["bbox"][2] * row["bbox"][3], iscrowd=0)
    return {
        "info": {},
        "images": [{"id": number + 1} for number in range(len(photos))],
        "categories": [{"id": number + 1} for number in range(classes)],
        "annotations": annotations,
    }


def _indexed(photos: Sequence[Detections], classes: int) -> COCO:
    coco = COCO()
    coco.dataset = coco_dataset(photos, classes)
    coco.createIndex()
    return coco


def _xywh(photo: Detections) -> NDArray:
    boxes = photo.boxes.astype(float)
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def resampled(origins: Sequence[Hashable], resamples: int = 1000) -> NDArray:
    """How often each picture is drawn, shaped (1 + resamples, picture). Row 0 is the set itself.

    Pictures of one origin, such as a photo's tiles, are drawn together. The draws are fixed, so models are paired.
    """
    numbers = {origin: number for number, origin in enumerate(dict.fromkeys(origins))}
    count = len(numbers)
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), resamples)
    return np.vstack([np.ones(count), drawn])[:, [numbers[origin] for origin in origins]]


def measures(
    matches: Matches, classes: Sequence[str], weights: NDArray, confidence: float = CONFIDENCE
) -> dict[str, NDArray]:
    """Each measure by name, with a value for each row of `weights`."""
    ap = matches.average_precision(weights)
    means = _mean_over_classes(ap)
    columns = [means[:, 0], means.mean(axis=1), means[:, _AT_75], *ap[..., 0].T]
    return dict(zip(_names(classes), [*columns, *matches.precision_recall(weights, confidence)], strict=True))


def measures_by_size(
    labelled: Sequence[Detections], found: Sequence[Detections], classes: int, weights: NDArray
) -> dict[str, NDArray]:
    """mAP50-95 of small, medium and large objects, for each row of `weights`. NaN where there is none."""
    scores = {}
    for name, areas in SIZES.items():
        ap = Matches(labelled, found, classes, areas).average_precision(weights)
        scores[name] = _mean_over_classes(ap).mean(axis=1)
    return scores


def _mean_over_classes(ap: NDArray) -> NDArray:
    """Over those that have a box."""
    return np.ma.masked_invalid(ap).mean(axis=1).filled(np.nan)


def count_errors(labelled: Sequence[Detections], found: Sequence[Detections]) -> dict[str, int]:
    """How many of each of `ERRORS` there are at `CONFIDENCE`. The kinds follow TIDE (Bolya et al., 2020).

    An object is missed only if no detection is right, misplaced or of the wrong class on it.
    """
    errors = Counter(dict.fromkeys(ERRORS, 0))
    for truth, detections in zip(labelled, found, strict=True):
        shown = detections[detections.scores >= CONFIDENCE].best_first()
        ious = np.reshape(mask.iou(_xywh(shown), _xywh(truth), [0] * len(truth)), (len(shown), len(truth)))
        taken, seen = np.zeros((2, len(truth)), bool)
        for label, iou in zip(shown.labels, ious, strict=True):
            same_class = iou * (truth.labels == label)
            readings = (  # in order of precedence
                ("right", same_class * ~taken, _FOREGROUND_IOU),
                ("duplicate", same_class, _FOREGROUND_IOU),
                ("wrong class", iou, _FOREGROUND_IOU),
                ("misplaced", same_class, _BACKGROUND_IOU),
            )
            for kind, overlaps, least in readings:
                if overlaps.max(initial=0) >= least:
                    seen[overlaps.argmax()] = True
                    taken[overlaps.argmax()] |= kind == "right"
                    break
            else:
                kind = "background"
            errors[kind] += 1
        errors["missed"] += int((~seen).sum())
    return {kind: errors[kind] for kind in ERRORS}


def photos_behind(labelled: Sequence[Detections], origins: Sequence[Hashable], classes: Sequence[str]) -> dict:
    """For each measure, how many unrelated photos it rests on. A mean over classes leans on the rarest ones."""
    seen = {(origin, label) for origin, photo in zip(origins, labelled, strict=True) for label in photo.labels.tolist()}
    by_class, total = np.bincount([label for _, label in seen], minlength=len(classes)), len(set(origins))
    counts = by_class[by_class > 0]
    mean = 1 + (1 / counts).sum() ** 2 / (1 / counts**2 / np.maximum(counts - 1, 1)).sum()  # Satterthwaite's
    mean = min(max(mean, FEWEST_PHOTOS), total)
    behind = dict(zip(_names(classes), [mean, mean, mean, *by_class.tolist(), total, total], strict=True))
    areas = [_xywh(photo)[:, 2:].prod(axis=1) for photo in labelled]
    for name, (low, high) in SIZES.items():
        having = {origin for origin, area in zip(origins, areas, strict=True) if ((low <= area) & (area <= high)).any()}
        behind[name] = min(len(having), mean)
    return behind


def _names(classes: Sequence[str]) -> list[str]:
    return [*MEANS, "AP75", *(f"AP50 {name}" for name in classes), "precision", "recall"]


class Interval(NamedTuple):
    """`f"{interval:+.3f}"` gives "+0.031 (+0.010 to +0.052)". The ends are NaN where nothing can be said."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def __format__(self, style: str) -> str:
        ends = "" if np.isnan(self.low) else f" ({self.low:{style}} to {self.high:{style}})"
        return f"{self.value:{style}}{ends}"

    @property
    def verdict(self) -> str:
        """Of a gain."""
        if np.isnan(self.low):
            return "no verdict"
        return "helps" if self.low > 0 else "hurts" if self.high < 0 else "cannot be told apart"


def over_photos(values: NDArray) -> Interval:
    """For one set of weights, or the difference between two. It says nothing of what another seed would give."""
    if np.isnan(values[0]):
        return Interval(np.nan)
    return Interval(values[0], *np.nanquantile(values[1:], [1 - _UPPER, _UPPER]))


def gain(after: NDArray, before: NDArray, photos: float, *, same_runs: bool = False) -> Interval:
    """What to expect of a change with new seeds and new photos. Both arrays are shaped (seed, 1 + resamples).

    Resampling three seeds would understate their spread, so they get Welch's t, and the photos the bootstrap.
    `same_runs` pairs the seeds, for two ways to run the same weights.
    """
    value = float(after[:, 0].mean() - before[:, 0].mean())
    seeds = len(after)
    if seeds < 2 or photos < FEWEST_PHOTOS or np.isnan(value):
        return Interval(value)
    groups = [after - before] if same_runs else [after, before]
    by_seed = np.array([group[:, 0].var(ddof=1) / seeds for group in groups])
    freedom = (seeds - 1) * (by_seed.sum() ** 2 / (by_seed**2).sum() if by_seed.any() else 1)
    by_photo = np.nanvar((after - before).mean(axis=0)[1:])
    # Each run is lucky on other photos. That luck is in both variances, and must count once.
    luck = sum(np.nanvar((group - group.mean(axis=0))[:, 1:], axis=1).mean() / (seeds - 1) for group in groups)
    t_seeds, t_photos = stats.t.ppf(_UPPER, [freedom, photos - 1])
    t_photos *= np.sqrt(photos / (photos - 1))  # Resamples, too, understate a spread by that much.
    margin = np.sqrt(t_photos**2 * by_photo + max(t_seeds**2 * by_seed.sum() - t_photos**2 * luck, 0))
    return Interval(value, max(value - margin, -1.0), min(value + margin, 1.0))
