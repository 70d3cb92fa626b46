"""How often the 95% interval of `insulator compare` holds the true gain in mAP50, on simulated detections.

python -m benchmarks.accuracy.coverage [STUDIES]
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from insulator_plugins.comparison.statistics import Matches, gain, measures, over_photos, photos_behind, resampled
from insulator_plugins.imaging.detections import from_rows

CLASSES = ("common", "rare")
SKILLS = (1.3, 1.0)  # of the changed model and of the baseline


class Noise(NamedTuple):
    """Standard deviations of a model's skill."""

    by_seed: tuple[float, float]  # for each model
    by_photo: float  # what suits one model and not the other, in every seed
    by_box: float  # anew in each run


WORLDS = {
    "seeds differ": Noise((0.8, 0.8), 0.1, 0.3),
    "one model's seeds differ": Noise((1.0, 0.0), 0.1, 0.3),
    "photos differ": Noise((0.05, 0.05), 1.5, 0.3),
    "each run has its own luck": Noise((0.0, 0.0), 0.0, 1.5),
    "all of these": Noise((0.4, 0.4), 0.8, 0.8),
}


def simulate(
    random: np.random.Generator, noise: Noise, seeds: int, photos: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """One study's arguments to `gain`. A run finds each box, and a false one beside it."""
    labels = [(random.random(count) < 0.25).astype(int) for count in random.integers(1, 4, photos)]
    boxes = [np.arange(len(one))[:, None] * 100 + [0, 0, 30, 30] for one in labels]
    labelled = [from_rows(np.column_stack([at, np.ones(len(at)), one])) for at, one in zip(boxes, labels, strict=True)]
    ease = [random.normal(0, 0.7) + random.normal(0, 1, (2, len(one))) for one in labels]  # alike for both models
    weights = resampled(range(photos), 200)

    def run(skill: np.ndarray) -> np.ndarray:
        found = []
        for at, kinds, (right, wrong), lead in zip(boxes, labels, ease, skill, strict=True):
            scores = expit(np.r_[right + lead, wrong - lead] + random.normal(0, noise.by_box, 2 * len(at)))
            found.append(from_rows(np.column_stack([np.r_[at, at + 50], scores, np.r_[kinds, kinds]])))
        return measures(Matches(labelled, found, len(CLASSES)), CLASSES, weights)["mAP50"]

    skills = [random.normal(skill, noise.by_photo, photos) / 2 for skill in SKILLS]
    after, before = (
        np.array([run(skill + random.normal(0, spread) / 2) for _ in range(seeds)])
        for skill, spread in zip(skills, noise.by_seed, strict=True)
    )
    return after, before, photos_behind(labelled, range(photos), CLASSES)["mAP50"]


def coverage(noise: Noise, studies: int, photos: int) -> dict[str, float]:
    random = np.random.default_rng(0)
    scores = [simulate(random, noise, 3, photos) for _ in range(studies)]
    true_gain = np.mean([after[:, 0] - before[:, 0] for after, before, _ in scores])
    intervals = {
        "2 seeds": [gain(after[:2], before[:2], behind) for after, before, behind in scores],
        "3 seeds": [gain(*study) for study in scores],
        "1 seed, photos alone": [over_photos(after[0] - before[0]) for after, before, _ in scores],
    }
    return {name: np.mean([one.low <= true_gain <= one.high for one in found]) for name, found in intervals.items()}


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 400
    for world, noise in WORLDS.items():
        shares = coverage(noise, studies, photos=30)
        print(f"{world}: {'; '.join(f'{name} {share:.1%}' for name, share in shares.items())}", flush=True)
