"""A model's scores for each class, with 95% intervals, at its own input size and with its own NMS.

python -m benchmarks.accuracy.model_card DATASET WEIGHTS SPLIT...
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy.coco_scores import interval
from benchmarks.accuracy.detections import read_truth, score_detections, write_detections


def score(dataset: Path, weights: Path, split: str) -> dict[str, str]:
    truth = read_truth(dataset, split)
    with TemporaryDirectory() as scratch:
        write_detections(table := Path(scratch, "found.csv.gz"), weights, dataset, split=split)
        return {name: interval(values) for name, values in score_detections(table, truth).items()}


if __name__ == "__main__":
    splits = {split: score(Path(sys.argv[1]).absolute(), Path(sys.argv[2]), split) for split in sys.argv[3:]}
    print(f"| | {' | '.join(splits)} |\n|---|{'--:|' * len(splits)}")
    for name in splits[sys.argv[3]]:
        print(f"| {name} | {' | '.join(scores[name] for scores in splits.values())} |")
