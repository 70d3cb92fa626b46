"""The models' precision-recall curves, laid over one another."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from insulator_plugins.comparison.matches import RECALLS
from insulator_plugins.comparison.results import Result
from insulator_plugins.terminal import printable

_CHINESE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Microsoft YaHei", "PingFang SC")
_MOST_COLUMNS, _COLOURS = 4, 10


def draw_curves(results: Sequence[Result], classes: Sequence[str], picture: Path) -> None:
    """A panel for all classes, and one for each that has a box. A band spans a model's seeds."""
    shown = [number for number in range(len(classes)) if not np.isnan(results[0].curves[0, number, 0])]
    panels = [("all classes", shown), *((classes[number], [number]) for number in shown if len(shown) > 1)]
    columns = 2 if len(panels) == 4 else min(len(panels), _MOST_COLUMNS)
    rows = math.ceil(len(panels) / columns)
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in installed)]
    with rc_context({"text.parse_math": False, "font.family": fonts}):
        figure = Figure(figsize=(3.6 * columns, 3.2 * rows), layout="constrained")
        for place, (title, numbers) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, place, xlim=(0, 1), ylim=(0, 1.02))
            axes.set(title=printable(title), xlabel="recall at IoU 0.5", ylabel="precision")
            axes.grid(alpha=0.3)
            lines = [_draw(axes, index, one.curves[:, numbers].mean(axis=1)) for index, one in enumerate(results)]
        names = [printable(f"{one.model.name}, {one.suppression}: {_map50(one):.3f}") for one in results]
        figure.legend(lines, names, title="mAP50", loc="upper center", bbox_to_anchor=(0.5, 0), ncol=min(columns, 2))
        figure.savefig(picture, dpi=130, bbox_inches="tight")


def _draw(axes: Axes, index: int, seeds: NDArray) -> Line2D:
    colour, dashes = f"C{index % _COLOURS}", ("-", "--", ":")[index // _COLOURS % 3]
    axes.fill_between(RECALLS, seeds.min(axis=0), seeds.max(axis=0), color=colour, alpha=0.12, linewidth=0)
    return axes.plot(RECALLS, seeds.mean(axis=0), dashes, color=colour, linewidth=1.4)[0]


def _map50(result: Result) -> float:
    return result.scores["mAP50"][:, 0].mean()
