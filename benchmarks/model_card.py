"""A model's scores for each class, with 95% intervals, at its own input size and with its own NMS.

python benchmarks/model_card.py DATASET WEIGHTS SPLIT...
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ablation_scores import interval
from coco_scores import PhotoScores, bootstrap_weights
from detections import read_detections, write_detections


def score(dataset: Path, weights: Path, split: str) -> dict[str, str]:
    truth = json.loads((dataset / f"annotations/{split}.json").read_bytes())
    with TemporaryDirectory() as scratch:
        write_detections(table := Path(scratch, "found.csv.gz"), weights, dataset, split=split)
        scores = PhotoScores(truth, read_detections(table, truth))
    ap = scores.average_precision(bootstrap_weights(len(truth["images"])))  # (resample, class, IoU)
    return {
        "mAP50": interval(np.nanmean(ap[..., 0], axis=1)),
        "mAP50-95": interval(np.nanmean(ap, axis=(1, 2))),
        **{f"AP50, {kind['name']}": interval(ap[:, index, 0]) for index, kind in enumerate(truth["categories"])},
    }


if __name__ == "__main__":
    splits = {split: score(Path(sys.argv[1]).absolute(), Path(sys.argv[2]), split) for split in sys.argv[3:]}
    print(f"| | {' | '.join(splits)} |\n|---|{'--:|' * len(splits)}")
    for name in splits[sys.argv[3]]:
        print(f"| {name} | {' | '.join(scores[name] for scores in splits.values())} |")
