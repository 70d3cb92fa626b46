"""Scores with 95% intervals, each model at its own input size and with its own NMS.

    python -m benchmarks.accuracy.model_card DATASET SPLIT WEIGHTS...

Each model after the first is also compared with that one, on the same resamples of the photos.
"""

import sys
from pathlib import Path

from numpy.typing import NDArray

from insulator_plugins.comparison.evaluate import Split, detect, read_split
from insulator_plugins.comparison.statistics import CONFIDENCE, Matches, measures, over_photos, resampled
from insulator_plugins.imaging.detections import Detections


def score(found: list[Detections], split: Split) -> dict[str, NDArray]:
    return measures(Matches(split.labelled, found, len(split.classes)), split.classes, resampled(split.origins))


def false_alarms(found: list[Detections], split: Split) -> str:
    """How many of the photos that show only insulators get a box of another class."""
    insulator = split.classes.index("insulator")
    healthy = [one for one, truth in zip(found, split.labelled, strict=True) if (truth.labels == insulator).all()]
    marked = sum((one.labels[one.scores >= CONFIDENCE] != insulator).any() for one in healthy)
    return f"{marked} of {len(healthy)}"


def row(title: str, cells: list[str]) -> str:
    return f"| {title} | {' | '.join(cells)} |"


if __name__ == "__main__":
    dataset, split_name, *models = sys.argv[1:]
    split = read_split(Path(dataset), split_name)
    found = [detect(weights, split) for weights in models]
    scores = [score(one, split) for one in found]
    print(row(f"{split_name}, {len(split.photos)} photos", models), f"|---|{'--:|' * len(models)}", sep="\n")
    for name in scores[0]:
        print(row(name, [f"{over_photos(one[name]):.3f}" for one in scores]))
    print(row("healthy photos with a false defect", [false_alarms(one, split) for one in found]))
    gains = [f"{over_photos(one['mAP50'] - scores[0]['mAP50']):+.3f}" for one in scores[1:]]
    print(row("gain in mAP50, paired", ["", *gains]))
