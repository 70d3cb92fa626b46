"""The measures of accuracy, each on the photos as they are and on resamples of them."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from insulator_plugins.comparison.matches import Matches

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
    return {
        **dict(zip(MEANS, (means[:, 0], means.mean(axis=1)), strict=True)),
        **{f"AP50 {name}": ap[:, number, 0] for number, name in enumerate(classes)},
        **dict(zip(("precision", "recall"), matches.precision_recall(weights, confidence), strict=True)),
    }
