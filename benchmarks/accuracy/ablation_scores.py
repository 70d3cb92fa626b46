"""The ablation's rows and comparisons, and their tables, from the detections that `ablation.py` has kept."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.coco_scores import bounds, interval
from benchmarks.accuracy.detections import read_truth, score_detections

ROWS = (
    *("yolov5s_anchor", "yolov5s_eca", "yolov5s_bifpn", "yolov5s_eca_bifpn"),
    *("mnv1_yolov4", "mnv1_yolov4_separable", "mnv1_yolov4_scse"),
    *("yolo11n", "stock_mobilenetv2", "insulator_lite"),
)
DESIGNS = {path.stem: path for path in sorted(Path(__file__).with_name("starter_designs").glob("*.yaml"))}
SUPPRESSIONS = {"hard": False, "soft": True}

Run = tuple[str, str]  # a row and a suppression
Scores = dict[Run, dict[str, np.ndarray]]


class Change(NamedTuple):
    name: str
    after: Run
    before: Run
    papers_gain: float | None = None  # from the mAP in each paper's Table 2, on its own data


CLAIMS = (
    Change("ECA", ("yolov5s_eca", "hard"), ("yolov5s_anchor", "hard")),
    Change("BiFPN", ("yolov5s_bifpn", "hard"), ("yolov5s_anchor", "hard")),
    Change("Soft-NMS", ("yolov5s_anchor", "soft"), ("yolov5s_anchor", "hard")),
    Change("ECA and Soft-NMS", ("yolov5s_eca", "soft"), ("yolov5s_anchor", "hard"), 0.9493 - 0.9196),
    Change("BiFPN and Soft-NMS", ("yolov5s_bifpn", "soft"), ("yolov5s_anchor", "hard"), 0.9288 - 0.9196),
    Change("ECA, BiFPN and Soft-NMS", ("yolov5s_eca_bifpn", "soft"), ("yolov5s_anchor", "hard"), 0.9502 - 0.9196),
    Change("Separable convolutions", ("mnv1_yolov4_separable", "hard"), ("mnv1_yolov4", "hard")),
    Change("scSE", ("mnv1_yolov4_scse", "hard"), ("mnv1_yolov4_separable", "hard")),
    Change("Separable and scSE", ("mnv1_yolov4_scse", "hard"), ("mnv1_yolov4", "hard"), 0.9881 - 0.9855),
)
AGAINST_STOCK = tuple(
    Change(f"`{ours}` in place of `{stock}`, {nms} NMS", (ours, nms), (stock, nms))
    for ours in ("yolov5s_eca_bifpn", "mnv1_yolov4_scse", "insulator_lite")
    for stock in ("yolo11n", "stock_mobilenetv2")
    for nms in SUPPRESSIONS
)
AGAINST_STARTER = tuple(
    Change(f"`{row}` in place of the starter, {nms} NMS", (row, nms), ("insulator_lite", nms))
    for row in DESIGNS
    for nms in SUPPRESSIONS
)
SOFT_NMS = tuple(Change(f"Soft-NMS on `{row}`", (row, "soft"), (row, "hard")) for row in ROWS)


def read_scores(dataset: Path, results: Path) -> Scores:
    truth = read_truth(dataset)
    paths = {(row, nms): results / f"{row}.{nms}.csv.gz" for row in (*ROWS, *DESIGNS) for nms in SUPPRESSIONS}
    return {run: score_detections(path, truth) for run, path in paths.items() if path.exists()}


def paired_gains(scores: Scores, changes: tuple[Change, ...]) -> dict[Change, np.ndarray]:
    """In mAP50, for the changes whose two runs have finished."""
    measured = (change for change in changes if {change.after, change.before} <= scores.keys())
    return {change: scores[change.after]["mAP50"] - scores[change.before]["mAP50"] for change in measured}


def verdict(gain: np.ndarray) -> str:
    low, high = bounds(gain)
    return "helps" if low > 0 else "hurts" if high < 0 else "cannot be told apart"


def print_tables(scores: Scores) -> None:
    for number, ((row, nms), measures) in enumerate(scores.items()):
        if number == 0:
            print(f"| Model | NMS | {' | '.join(measures)} |\n|---|---|{'--:|' * len(measures)}")
        cells = [interval(values) if "mAP" in name else f"{values[0]:.3f}" for name, values in measures.items()]
        print(f"| `{row}` | {nms} | {' | '.join(cells)} |")
    print("\n| Change | mAP50, paired | Verdict | The paper's gain |\n|---|--:|---|--:|")
    for change, gain in paired_gains(scores, CLAIMS + AGAINST_STOCK + AGAINST_STARTER + SOFT_NMS).items():
        claimed = "" if change.papers_gain is None else f"{change.papers_gain:+.3f}"
        print(f"| {change.name} | {interval(gain, '+.3f')} | {verdict(gain)} | {claimed} |")


def write_intervals(scores: Scores, path: Path) -> None:
    """Every measure with its interval, which would not fit a page."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(("model", "nms", "measure", "value", "low", "high"))
        for run, measures in scores.items():
            for name, values in measures.items():
                table.writerow((*run, name, *(f"{x:.3f}" for x in (values[0], *bounds(values)))))
