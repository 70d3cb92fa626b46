"""Fine-tune on a random few of a dataset's training photos, and score the last epoch on val.

    python -m benchmarks.accuracy.fine_tuning DATASET WEIGHTS PHOTOS [key=value...]

It is `yolo train model=WEIGHTS batch=8 nbs=8`, without the host's validation: val chooses no epoch.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ultralytics import YOLO
from ultralytics.cfg import parse_key_value_pair
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils import YAML

from benchmarks.accuracy.model_card import score
from insulator_plugins.comparison.evaluate import detect, read_split
from insulator_plugins.comparison.statistics import over_photos


class Unvalidated(DetectionTrainer):
    def validate(self) -> tuple[dict[str, float], None]:
        return {}, None

    def final_eval(self) -> None:
        """The scoring below takes its place."""


def fine_tune(dataset: Path, weights: str, count: int, scratch: Path, **settings: Any) -> Path:
    train, photos, data = read_split(dataset, "train"), scratch / "photos.txt", scratch / "data.yaml"
    photos.write_text("\n".join(map(str, random.Random(0).sample(train.photos, count))), encoding="utf-8")
    YAML.save(data, {"train": str(photos), "val": str(photos), "names": train.classes})
    model = YOLO(weights)
    model.train(Unvalidated, data=str(data), project=scratch, batch=8, nbs=8, plots=False, **settings)
    return model.trainer.last


if __name__ == "__main__":
    dataset, weights, count = Path(sys.argv[1]).absolute(), sys.argv[2], int(sys.argv[3])
    val = read_split(dataset, "val")
    with TemporaryDirectory() as scratch:
        tuned = fine_tune(dataset, weights, count, Path(scratch), **dict(map(parse_key_value_pair, sys.argv[4:])))
        for name, values in score(detect(tuned, val), val).items():
            print(f"| {name} | {over_photos(values):.3f} |")
