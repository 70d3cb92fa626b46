"""The ablation's tables, from the detections that `ablation.py` has kept."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from coco_scores import PhotoScores, bootstrap_weights
from detections import read_detections

# A row, and the one that it is meant to improve on. Both are taken with hard NMS.
COMPARISONS = (
    ("yolov5s_eca", "yolov5s_anchor"),
    ("yolov5s_bifpn", "yolov5s_anchor"),
    ("yolov5s_eca_bifpn", "yolov5s_anchor"),
    ("mnv1_yolov4_separable", "mnv1_yolov4"),
    ("mnv1_yolov4_scse", "mnv1_yolov4_separable"),
    *((row, "yolo11n") for row in ("mnv1_yolov4_scse", "yolov5s_eca_bifpn", "insulator_lite")),
)


def print_scores(dataset: Path, results: Path, rows: Sequence[str]) -> None:
    truth = json.loads((dataset / "annotations/val.json").read_bytes())
    weights = bootstrap_weights(len(truth["images"]))
    columns = ["mAP50", "mAP50-95", *(category["name"] for category in truth["categories"]), "P", "R", "F1"]
    print(f"| model | NMS | {' | '.join(columns)} |\n|---|---|{'--:|' * len(columns)}")
    map50 = {"hard": {}, "soft": {}}
    for row, nms in ((row, nms) for row in rows for nms in map50):
        if (path := results / f"{row}.{nms}.csv.gz").exists():
            scores = PhotoScores(truth, read_detections(path, truth))
            ap = scores.average_precision(weights)  # (resample, class, IoU)
            map50[nms][row] = np.nanmean(ap[..., 0], axis=1)
            cells = [interval(map50[nms][row]), interval(np.nanmean(ap, axis=(1, 2)))]
            cells += [f"{x:.3f}" for x in (*ap[0, :, 0], *scores.precision_recall_f1(0.5))]
            print(f"| `{row}` | {nms} | {' | '.join(cells)} |")
    print_changes(**map50)


def print_changes(hard: dict[str, np.ndarray], soft: dict[str, np.ndarray]) -> None:
    changes = {f"`{a}` in place of `{b}`": hard[a] - hard[b] for a, b in COMPARISONS if a in hard and b in hard}
    changes |= {f"Soft-NMS on `{row}`": soft[row] - hard[row] for row in soft}
    print("\n| change | mAP50, paired | verdict |\n|---|--:|---|")
    for change, difference in changes.items():
        low, high = bounds(difference)
        verdict = "helps" if low > 0 else "hurts" if high < 0 else "cannot be told apart"
        print(f"| {change} | {interval(difference, '+.3f')} | {verdict} |")


def bounds(resampled: np.ndarray) -> np.ndarray:
    return np.nanpercentile(resampled[1:], [2.5, 97.5])


def interval(resampled: np.ndarray, style: str = ".3f") -> str:
    low, high = bounds(resampled)
    return f"{resampled[0]:{style}} ({low:{style}} to {high:{style}})"
