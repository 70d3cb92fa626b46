"""What the tables say."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insulator_plugins.comparison.costs import COSTS
from insulator_plugins.comparison.dataset import Split
from insulator_plugins.comparison.intervals import FEWEST_PHOTOS
from insulator_plugins.comparison.markup import Table
from insulator_plugins.comparison.results import Difference, Result
from insulator_plugins.comparison.scores import CONFIDENCE, MEANS
from insulator_plugins.comparison.study import Run


def score_table(results: Sequence[Result], split: Split, conditions: str) -> Table:
    headings = ["Model", "NMS", *results[0].scores, *COSTS]
    rows = [
        [one.model.name, one.suppression]
        + [_over_seeds(values[:, 0], spread=name in MEANS) for name, values in one.scores.items()]
        + [_figure(one.costs[name], style) for name, style in COSTS.items()]
        for one in results
    ]
    seeds = len(results[0].curves)
    kind = "One seed" if seeds == 1 else f"Mean and standard deviation of {seeds} seeds"
    caption = (
        f"{kind}, on {_photos(split)}, by pycocotools. "
        f"Precision and recall are at confidence {CONFIDENCE} and IoU 0.5. {conditions}"
    )
    return Table(caption, headings, rows, "ll".ljust(len(headings), "r"))


def difference_table(differences: Sequence[Difference], split: Split, seeds: int) -> Table:
    headings = ["Model", "NMS", "Against", *(text for name in MEANS for text in (f"Gain in {name}", "Verdict"))]
    rows = [
        [one.after.model.name, one.after.suppression, _against(one)]
        + [text for name in MEANS for text in (_figure(one.gains[name], "+.3f"), one.gains[name].verdict)]
        for one in differences
    ]
    caption = f"Each gain has its 95% interval over both the {seeds} seeds and the {_photos(split)}."
    if seeds == 1:
        caption = "One seed gives no verdict: another seed could turn any of these differences."
    elif split.scenes < FEWEST_PHOTOS:
        caption = f"Fewer than {FEWEST_PHOTOS} unrelated photos give no verdict."
    return Table(caption, headings, rows, "lll" + "rl" * len(MEANS))


def run_rows(runs: Sequence[Run], results: Sequence[Result], split: Split) -> list[dict[str, Any]]:
    return [
        {"run": run.folder.name, "model": run.model.name, "seed": run.seed, "split": split.name}
        | {
            f"{name} ({one.suppression})": _rounded(value)
            for one in results
            if one.model == run.model
            for name, value in ({name: values[run.seed, 0] for name, values in one.scores.items()} | one.costs).items()
        }
        for run in runs
    ]


def difference_rows(differences: Sequence[Difference]) -> list[dict[str, Any]]:
    return [
        {"measure": name, "model": one.after.model.name, "nms": one.after.suppression}
        | {"against": one.before.model.name, "against_nms": one.before.suppression}
        | dict(zip(("gain", "low", "high"), map(_rounded, gain), strict=True))
        | {"verdict": gain.verdict}
        for one in differences
        for name, gain in one.gains.items()
    ]


def _photos(split: Split) -> str:
    scenes = f" of {split.scenes:,} scenes" if split.scenes < len(split.photos) else ""
    return f"{len(split.photos):,} {split.name} photos{scenes}"


def _against(difference: Difference) -> str:
    after, before = difference.after, difference.before
    if after.model == before.model:
        return before.suppression
    return before.model.name + ("" if after.suppression == before.suppression else f", {before.suppression}")


def _over_seeds(values: NDArray, *, spread: bool) -> str:
    deviation = f" \N{PLUS-MINUS SIGN} {values.std(ddof=1):.3f}" if spread and len(values) > 1 else ""
    return _figure(values.mean(), ".3f") + deviation


def _figure(value: Any, style: str) -> str:
    return "" if np.isnan(value).all() else f"{value:{style}}".replace("-", "\N{MINUS SIGN}")


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else round(value, 5)
