"""The measures of accuracy, each on the photos as they are and on resamples of them."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from insulator_plugins.comparison.intervals import FEWEST_PHOTOS
from insulator_plugins.comparison.matches import Matches
from insulator_plugins.imaging.detections import Detections

CONFIDENCE = 0.25  # for precision and recall: what `yolo predict` reports
MEANS = ("mAP50", "mAP50-95")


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
    means = np.ma.masked_invalid(ap).mean(axis=1).filled(np.nan)  # over the classes that have a box
    columns = [means[:, 0], means.mean(axis=1), *ap[..., 0].T, *matches.precision_recall(weights, confidence)]
    return dict(zip(_names(classes), columns, strict=True))


def photos_behind(labelled: Sequence[Detections], origins: Sequence[Hashable], classes: Sequence[str]) -> dict:
    """For each measure, how many unrelated photos it rests on. A mean over classes leans on the rarest ones."""
    seen = {(origin, label) for origin, photo in zip(origins, labelled, strict=True) for label in photo.labels.tolist()}
    by_class, total = np.bincount([label for _, label in seen], minlength=len(classes)), len(set(origins))
    counts = by_class[by_class > 0]
    mean = 1 + (1 / counts).sum() ** 2 / (1 / counts**2 / np.maximum(counts - 1, 1)).sum()  # Satterthwaite's
    mean = min(max(mean, FEWEST_PHOTOS), total)
    return dict(zip(_names(classes), [mean, mean, *by_class.tolist(), total, total], strict=True))


def _names(classes: Sequence[str]) -> list[str]:
    return [*MEANS, *(f"AP50 {name}" for name in classes), "precision", "recall"]
