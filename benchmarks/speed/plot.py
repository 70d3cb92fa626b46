"""Accuracy against latency, for the timed models whose detections `ablation.py` has kept."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.accuracy.coco_scores import bounds
from benchmarks.accuracy.detections import read_truth, score_detections
from benchmarks.speed.frames import INT8, MODELS, PYTORCH


def plot(times: dict, size: int, dataset: Path, results: Path, picture: Path) -> None:
    truth = read_truth(dataset)
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in MODELS:
        if (path := results / f"{name}.hard.csv.gz").exists():
            map50 = score_detections(path, truth)["mAP50"]
            fast, slow = np.median(times[name, INT8]), np.median(times[name, PYTORCH])
            point = axes.errorbar(slow, map50[0], abs(bounds(map50) - map50[0])[:, None], fmt="o", label=name)
            axes.plot([fast, slow], [map50[0]] * 2, ":<", markevery=[0], color=point.lines[0].get_color())
    axes.set_xlabel(f"ms a frame at {size} px, in {PYTORCH} (●) and {INT8} (◀)")
    axes.set_ylabel("val mAP50 in PyTorch, 95% interval")
    axes.set(xlim=0, ylim=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(picture, dpi=110)
