"""The ablation's tables, from the detections that `ablation.py` has kept."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from coco_scores import bounds, interval, mean_ap50
from detections import read_truth, score_detections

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
    truth = read_truth(dataset)
    columns = ["mAP50", "mAP50-95", *(category["name"] for category in truth["categories"]), "P", "R", "F1"]
    print(f"| model | NMS | {' | '.join(columns)} |\n|---|---|{'--:|' * len(columns)}")
    map50 = {"hard": {}, "soft": {}}
    for row, nms in ((row, nms) for row in rows for nms in map50):
        if (path := results / f"{row}.{nms}.csv.gz").exists():
            scores, ap = score_detections(path, truth)
            map50[nms][row] = mean_ap50(ap)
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
