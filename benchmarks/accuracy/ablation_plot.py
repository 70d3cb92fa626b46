"""Each of the papers' changes: the gain that we measured, beside the one that the paper reports."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.accuracy.ablation_scores import CLAIMS, Scores, paired_gains
from benchmarks.accuracy.coco_scores import bounds


def plot_claims(scores: Scores, picture: Path) -> None:
    gains = paired_gains(scores, CLAIMS)
    names = [change.name for change in gains]
    claimed = {change.name: change.papers_gain for change in gains if change.papers_gain is not None}
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.hlines(names, *zip(*map(bounds, gains.values()), strict=True))
    axes.plot([gain[0] for gain in gains.values()], names, "o", label="ours, with its 95% interval")
    axes.plot(claimed.values(), claimed.keys(), "x", label="the paper's, on its own data")
    axes.invert_yaxis()
    axes.set_xlabel("gain in mAP50")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(picture, dpi=110)
