"""What a study ends in: its tables as Markdown, LaTeX and CSV, and its figures."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from ultralytics import YOLO
from ultralytics.utils.torch_utils import get_cpu_info, select_device

from insulator_plugins.comparison import statistics
from insulator_plugins.comparison.evaluate import COSTS, NMS, Split, measure_costs, read_detections, write_labels
from insulator_plugins.comparison.statistics import CONFIDENCE, ERRORS, FEWEST_PHOTOS, MEANS, RECALLS, SIZES, Interval
from insulator_plugins.comparison.study import Entry, Run, Settings, deciding
from insulator_plugins.files import staged_file
from insulator_plugins.spreadsheets import write_csv
from insulator_plugins.terminal import printable, progress

TICK = "\N{CHECK MARK}"
UNEQUAL_STARTS = 0.1  # a larger gap between two transferred shares would decide the comparison

# An underscore inside a word means nothing to Markdown, and most models' names have one.
_MARKDOWN_SIGN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|@")
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # At the start of a row, they would belong to the \\ before it.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': "''"}
    | {"\N{PLUS-MINUS SIGN}": r"$\pm$", "\N{MINUS SIGN}": "$-$", TICK: r"\checkmark{}"}
)
_CHINESE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Microsoft YaHei", "PingFang SC")
_MOST_COLUMNS, _COLOURS = 4, 10


@dataclass(frozen=True)
class Table:
    """Plain text, in which no name is taken for markup."""

    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    alignment: str  # "l", "c" or "r" for each column
    bold: Collection[tuple[int, int]] = ()  # rows and columns


@dataclass(frozen=True, eq=False)
class Row:
    """One entry under one NMS."""

    entry: Entry
    nms: NMS
    runs: Sequence[Run]  # one for each seed
    scores: dict[str, NDArray]  # each shaped (seed, 1 + resamples)
    errors: dict[str, NDArray]  # each shaped (seed,)
    curves: NDArray  # (seed, class, recall)
    costs: dict[str, float]
    transferred: float
    is_gentle: bool


@dataclass(frozen=True)
class Difference:
    after: Row
    before: Row
    gains: dict[str, Interval]
    unfairness: str  # why there is no verdict, if the starts differ


def write_results(folder: Path, runs: Sequence[Run], split: Split, shared: Settings) -> list[Table]:
    """Score the stored detections, time the models and write every file. Returns the tables of scores and gains."""
    rows = _score(runs, split)
    differences = _differences(rows, split)
    tables = [_ablation_table(rows, split, _conditions(runs, shared))]
    if differences:
        tables.append(_gain_table(differences, split))
    for name, markup in (("table.md", as_markdown), ("table.tex", as_latex)):
        with staged_file(folder / name) as draft:
            draft.write_text("\n".join(map(markup, [*tables, _error_table(rows)])), encoding="utf-8")
    _write_rows(folder / "runs.csv", [_run_record(run, rows, split) for run in runs])
    _write_rows(folder / "differences.csv", [record for one in differences for record in _gain_records(one)])
    write_labels(split, folder / "labels.json")
    one_each = [row for row in rows if row.nms is row.entry.nms[0]]
    _draw_pr_curves(one_each, split.classes, folder / "pr_curves.png")
    _draw_learning_curves(one_each, folder / "learning_curves.png")
    return tables


def _score(runs: Sequence[Run], split: Split) -> list[Row]:
    weights, classes = statistics.resampled(split.origins), len(split.classes)
    firsts = [(run, nms) for run in runs if run.seed == 0 for nms in run.entry.nms]
    arguments = [(run.weights, nms.arguments | {"device": run.entry.settings.get("device")}) for run, nms in firsts]
    rows = []
    for (first, nms), costs in zip(progress(firsts, "Scoring"), measure_costs(arguments, split), strict=True):
        seeds = [run for run in runs if run.entry is first.entry]
        scores, errors, curves = [], [], []
        for run in seeds:
            found = read_detections(run.detections(split, nms), split)
            matches = statistics.Matches(split.labelled, found, classes)
            by_size = statistics.measures_by_size(split.labelled, found, classes, weights)
            scores.append(statistics.measures(matches, split.classes, weights) | by_size)
            errors.append(statistics.count_errors(split.labelled, found))
            curves.append(matches.curves())
        start = first.record["transferred"], first.record["gentle"]
        rows.append(Row(first.entry, nms, seeds, _stack(scores), _stack(errors), np.array(curves), costs, *start))
    return rows


def _stack(seeds: Sequence[dict[str, Any]]) -> dict[str, NDArray]:
    return {name: np.array([seed[name] for seed in seeds]) for name in seeds[0]}


def _differences(rows: Sequence[Row], split: Split) -> list[Difference]:
    """Each entry against the baseline with the same kind of NMS, and the baseline's other kinds against its first."""
    photos = statistics.photos_behind(split.labelled, split.origins, split.classes)
    first, *others = rows
    baselines = {row.nms.kind: row for row in rows if row.entry is first.entry}
    differences = []
    for after in others:
        before = first if after.entry is first.entry else baselines.get(after.nms.kind, first)
        same_runs = after.entry.run_name == before.entry.run_name
        gains, unfairness = {}, _unfairness(after, before)
        for name, scores in after.scores.items():
            gain = statistics.gain(scores, before.scores[name], photos[name], same_runs=same_runs)
            gains[name] = Interval(gain.value) if unfairness else gain
        differences.append(Difference(after, before, gains, unfairness))
    return differences


def _unfairness(after: Row, before: Row) -> str:
    is_same_model = after.entry.fingerprint == before.entry.fingerprint  # so that the start is the change to judge
    if not is_same_model and abs(after.transferred - before.transferred) > UNEQUAL_STARTS:
        return (
            f"{after.entry.name} has no verdict, since it started with {after.transferred:.0%} of a checkpoint's "
            f"weights and the baseline with {before.transferred:.0%}."
        )
    if after.is_gentle != before.is_gentle:
        return f"{after.entry.name} has no verdict, since of it and the baseline only one was fine-tuned gently."
    return ""


def _ablation_table(rows: Sequence[Row], split: Split, conditions: str) -> Table:
    columns = _naming_columns(rows)
    for change in dict.fromkeys(change for row in rows for change in row.entry.changes):
        columns.append((change, "c", [TICK * (change in row.entry.changes) for row in rows], []))
    columns += [_score_column(rows, name) for name in (*MEANS, "AP75", *SIZES)]
    for name, style in COSTS.items():
        columns.append(_figure_column(name, [row.costs[name] for row in rows], style, best=min))
    seeds = len(rows[0].runs)
    caption = "One seed" if seeds == 1 else f"Mean and standard deviation of {seeds} seeds"
    caption += f", on {_photos(split)}{_shared_nms(rows)}, by pycocotools. {conditions}"
    if any(row.transferred for row in rows):
        columns.append(("transferred", "r", [f"{row.transferred:.0%}" for row in rows], []))
    return _from_columns(caption, columns)


def _error_table(rows: Sequence[Row]) -> Table:
    names = [name for name in rows[0].scores if name not in (*MEANS, "AP75", *SIZES)]
    columns = _naming_columns(rows) + [_score_column(rows, name) for name in names]
    style = ".0f" if len(rows[0].runs) == 1 else ".1f"
    columns += [_figure_column(kind, [row.errors[kind].mean() for row in rows], style, best=min) for kind in ERRORS]
    caption = f"Precision, recall and the numbers of errors are at confidence {CONFIDENCE} and IoU 0.5"
    return _from_columns(f"{caption}{_shared_nms(rows)}.", columns)


def _gain_table(differences: Sequence[Difference], split: Split) -> Table:
    afters, befores = [one.after for one in differences], [one.before for one in differences]
    against = [one.before.entry.name for one in differences]
    columns: list[_Column] = [("Model", "l", [row.entry.name for row in afters], [])]
    if not (shared_nms := _shared_nms(afters + befores)):
        columns.append(("NMS", "l", [str(row.nms) for row in afters], []))
        against = [f"{row.entry.name}, {row.nms}" for row in befores]
    columns.append(("Against", "l", against, []))
    for name in MEANS:
        columns.append((f"Gain in {name}", "r", [_figure(one.gains[name], "+.3f") for one in differences], []))
        columns.append(("Verdict", "l", [one.gains[name].verdict for one in differences], []))
    seeds = len(afters[0].runs)
    caption = f"Each gain has its 95% interval over both the {seeds} seeds and the {_photos(split)}{shared_nms}."
    if seeds == 1:
        caption = "One seed gives no verdict: another seed could turn any of these differences."
    elif split.scenes < FEWEST_PHOTOS:
        caption = f"Fewer than {FEWEST_PHOTOS} unrelated photos give no verdict."
    caption = " ".join([caption, *dict.fromkeys(one.unfairness for one in differences if one.unfairness)])
    return _from_columns(caption, columns)


_Column = tuple[str, str, list[str], list[int]]  # its heading, alignment, cells, and the rows to set in bold


def _from_columns(caption: str, columns: Sequence[_Column]) -> Table:
    """Without those that are empty, such as the AP of a size that no object has."""
    headings, alignment, cells, best = zip(*(column for column in columns if any(column[2])), strict=True)
    bold = {(row, place) for place, rows in enumerate(best) for row in rows}
    return Table(caption, headings, list(zip(*cells, strict=True)), "".join(alignment), bold)


def _naming_columns(rows: Sequence[Row]) -> list[_Column]:
    nms = ["" if _shared_nms(rows) else str(row.nms) for row in rows]
    return [("Model", "l", [row.entry.name for row in rows], []), ("NMS", "l", nms, [])]


def _shared_nms(rows: Sequence[Row]) -> str:
    """For a caption, if all the rows have one NMS. Otherwise it needs a column."""
    kinds = {str(row.nms) for row in rows}
    return f", with {kinds.pop().replace('NMS-free', 'no NMS')}" if len(kinds) == 1 else ""


def _score_column(rows: Sequence[Row], name: str) -> _Column:
    seeds = [row.scores[name][:, 0] for row in rows]
    heading, alignment, cells, best = _figure_column(name, [values.mean() for values in seeds], ".3f", best=max)
    if name in MEANS and len(seeds[0]) > 1:
        cells = [
            f"{cell} \N{PLUS-MINUS SIGN} {values.std(ddof=1):.3f}" for cell, values in zip(cells, seeds, strict=True)
        ]
    return heading, alignment, cells, best


def _figure_column(heading: str, values: Sequence[float], style: str, *, best: Any) -> _Column:
    """Values that print alike are equally good. If all do, none is the best."""
    cells = [_figure(value, style) for value in values]
    winners = [place for place, cell in enumerate(cells) if cell == _figure(best(values), style)]
    return heading, "r", cells, winners if len(winners) < len(cells) else []


def _figure(value: Any, style: str) -> str:
    return "" if np.isnan(value).all() else f"{value:{style}}".replace("-", "\N{MINUS SIGN}")


def _photos(split: Split) -> str:
    scenes = f" of {split.scenes:,} scenes" if split.scenes < len(split.photos) else ""
    return f"{len(split.photos):,} {split.name} photos{scenes}"


def _conditions(runs: Sequence[Run], settings: Settings) -> str:
    hosts = " and ".join(sorted({YOLO(run.weights).ckpt["version"] for run in runs}))
    arguments = " ".join(f"{key}={value}" for key, value in deciding(settings).items()) or "its defaults"
    device = select_device(settings.get("device") or "", verbose=False)
    processor = torch.cuda.get_device_name(device) if device.type == "cuda" else get_cpu_info()
    threads = f" (threads: {torch.get_num_threads()})" if device.type == "cpu" else ""
    return f"Trained by Ultralytics {hosts} with {arguments}. Timed on {processor}{threads}."


def as_markdown(table: Table) -> str:
    """As a GitHub table, with the caption below it."""
    rule = "".join({"l": "|---", "c": "|:-:", "r": "|--:"}[side] for side in table.alignment) + "|"
    headings, *rows = (f"| {' | '.join(cells)} |" for cells in _cells(table, _markdown, "**{}**"))
    return "\n".join([headings, rule, *rows, "", _markdown(table.caption), ""])


def as_latex(table: Table) -> str:
    """As a float in booktabs style, shrunk if it is wider than the page."""
    headings, *rows = (rf"{' & '.join(cells)} \\" for cells in _cells(table, _latex, r"\textbf{{{}}}"))
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\providecommand{\checkmark}{$\surd$}\centering\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_latex(table.caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{table.alignment}}}",
        *(r"\toprule", headings, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])


def _cells(table: Table, escape: Any, bold: str) -> list[list[str]]:
    """The headings, and then the rows."""
    lines = [list(map(escape, line)) for line in (table.headings, *table.rows)]
    for row, column in table.bold:
        lines[row + 1][column] = bold.format(lines[row + 1][column])
    return lines


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX_SIGNS))


def _run_record(run: Run, rows: Sequence[Row], split: Split) -> dict[str, Any]:
    record = {"run": run.folder.name, "model": run.entry.name, "seed": run.seed, "split": split.name}
    record["transferred"] = _rounded(run.record["transferred"])
    for row in rows:
        if row.entry is run.entry:
            figures = {name: values[run.seed, 0] for name, values in row.scores.items()}
            figures |= {kind: counts[run.seed] for kind, counts in row.errors.items()}
            figures |= row.costs | ({} if row.nms.iou is None else {"NMS IoU": row.nms.iou})
            record |= {f"{name} ({row.nms.name})": _rounded(value) for name, value in figures.items()}
            record[f"detections ({row.nms.name})"] = run.detections(split, row.nms).name
    return record


def _gain_records(difference: Difference) -> Iterator[dict[str, Any]]:
    after, before = difference.after, difference.before
    names = {"model": after.entry.name, "nms": after.nms.name, "against": before.entry.name}
    names["against_nms"] = before.nms.name
    thresholds = {"nms_iou": after.nms.iou, "against_nms_iou": before.nms.iou}
    for measure, gain in difference.gains.items():
        figures = dict(zip(("gain", "low", "high"), map(_rounded, gain), strict=True))
        yield {"measure": measure, **names, **figures, "verdict": gain.verdict, **thresholds}


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else round(value, 5)


def _write_rows(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    with staged_file(path) as draft:
        write_csv(list({column: None for row in rows for column in row}), rows, draft)


def _draw_pr_curves(rows: Sequence[Row], classes: Sequence[str], picture: Path) -> None:
    """A panel for all classes, and one for each that has a box."""
    shown = [number for number in range(len(classes)) if not np.isnan(rows[0].curves[0, number, 0])]
    panels = [("all classes", shown), *((classes[number], [number]) for number in shown if len(shown) > 1)]
    names = [f"{row.entry.name}, {row.nms}: {row.scores['mAP50'][:, 0].mean():.3f}" for row in rows]
    with _chart(picture, len(panels), names, "mAP50") as all_axes:
        for axes, (title, numbers) in zip(all_axes, panels, strict=True):
            axes.set(
                title=printable(title), xlabel="recall at IoU 0.5", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02)
            )
            for index, row in enumerate(rows):
                _draw_band(axes, index, RECALLS, row.curves[:, numbers].mean(axis=1))


def _draw_learning_curves(rows: Sequence[Row], picture: Path) -> None:
    with _chart(picture, 2, [row.entry.name for row in rows]) as (accuracy, loss):
        accuracy.set(xlabel="epoch", ylabel="val mAP50, by Ultralytics")
        loss.set(xlabel="epoch", ylabel="training loss", yscale="log")  # each head's has a scale of its own
        loss.yaxis.set_major_formatter("{x:g}")
        loss.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if np.ptp(np.log10(loss.get_ylim())) < 1 else "")
        for index, row in enumerate(rows):
            histories = [read_history(run.folder / "results.csv") for run in row.runs]
            epochs = sorted(set().union(*histories))  # a seed may have stopped early
            values = np.array([[one.get(epoch, (np.nan, np.nan)) for epoch in epochs] for one in histories])
            for column, axes in enumerate((accuracy, loss)):
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
                _draw_band(axes, index, np.array(epochs), values.reshape(len(histories), -1, 2)[..., column])


def read_history(results: Path) -> dict[int, tuple[float, float]]:
    """Each epoch's val mAP50 and summed training loss, from a run's results.csv. NaN where it was not validated."""
    history = {}
    for line in csv.DictReader(results.read_text(encoding="utf-8").splitlines() if results.exists() else ()):
        try:
            values = {key: float(value) for key, value in line.items()}
        except (TypeError, ValueError):
            continue  # cut short by a kill
        is_validated = any(value for key, value in values.items() if key.startswith("val/"))
        loss = sum(value for key, value in values.items() if key.startswith("train/"))
        history[int(values["epoch"])] = values["metrics/mAP50(B)"] if is_validated else np.nan, loss
    return history


@contextmanager
def _chart(picture: Path, panels: int, names: Sequence[str], title: str | None = None) -> Iterator[list[Axes]]:
    """Panels to draw a line for each of `names` in. They are then saved, above a legend."""
    columns = 2 if panels == 4 else min(panels, _MOST_COLUMNS)
    rows = math.ceil(panels / columns)
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in installed)]
    with rc_context({"font.family": fonts, "axes.grid": True, "grid.alpha": 0.3}):
        figure = Figure(figsize=(3.6 * columns, 3.2 * rows), layout="constrained")
        yield [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncol": min(columns, 2)}
        legend = figure.legend(figure.axes[0].lines, list(map(printable, names)), title=title, **place)
        for text in (*legend.get_texts(), *(axes.title for axes in figure.axes)):
            text.set_parse_math(False)
        with staged_file(picture) as draft:
            figure.savefig(draft, dpi=130, bbox_inches="tight")


def _draw_band(axes: Axes, index: int, x: NDArray, seeds: NDArray) -> None:
    """The seeds' mean, in a band from their least to their greatest."""
    colour, dashes = f"C{index % _COLOURS}", ("-", "--", ":")[index // _COLOURS % 3]
    known = np.isfinite(seeds).any(axis=0)
    x, seeds = x[known], np.ma.masked_invalid(seeds[:, known])
    if len(x):
        axes.fill_between(x, seeds.min(axis=0), seeds.max(axis=0), color=colour, alpha=0.12, linewidth=0)
    axes.plot(x, seeds.mean(axis=0), dashes, color=colour, linewidth=1.4, marker="o" if len(x) == 1 else "")
