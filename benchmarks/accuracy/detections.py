"""A model's detections on a split, kept as a small table."""

import csv
import gzip
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.coco_scores import PhotoScores, bootstrap_weights

COLUMNS = ("photo", "category", "left", "top", "width", "height", "score")
PAPERS_CONFIDENCE = 0.5


def write_detections(path: Path, weights: Path, dataset: Path, **options: object) -> None:
    """By `yolo val`, which takes the `options`. The file appears whole or not at all."""
    from ultralytics import YOLO

    with TemporaryDirectory() as scratch:
        options |= {
            "data": dataset / "data.yaml",
            "project": scratch,
            "max_det": 100,
            "save_json": True,
            "plots": False,
        }
        found = json.loads((YOLO(weights).val(**options).save_dir / "predictions.json").read_bytes())
    rows = [(one["file_name"], one["category_id"], *(round(x, 2) for x in one["bbox"]), one["score"]) for one in found]
    draft = path.with_suffix(".unfinished")
    with gzip.open(draft, "wt", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    draft.replace(path)


def read_truth(dataset: Path, split: str = "val") -> dict:
    return json.loads((dataset / f"annotations/{split}.json").read_bytes())


def score_detections(path: Path, truth: dict) -> dict[str, np.ndarray]:
    """Each measure by name, with a value for each row of `bootstrap_weights`."""
    photo_ids = {photo["file_name"]: photo["id"] for photo in truth["images"]}
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        found = [
            {"image_id": photo_ids[photo], "category_id": int(label), "bbox": [*map(float, box)], "score": float(score)}
            for photo, label, *box, score in list(csv.reader(file))[1:]
        ]
    scores, weights = PhotoScores(truth, found), bootstrap_weights(len(photo_ids))
    ap = scores.average_precision(weights)
    return {
        "mAP50": np.nanmean(ap[..., 0], axis=1),
        "mAP50-95": np.nanmean(ap, axis=(1, 2)),
        **{f"AP50, {kind['name']}": ap[:, index, 0] for index, kind in enumerate(truth["categories"])},
        **dict(zip(("P", "R", "F1"), scores.precision_recall_f1(weights, PAPERS_CONFIDENCE), strict=True)),
    }
