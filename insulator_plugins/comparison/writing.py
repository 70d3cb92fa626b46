"""The files that a study ends in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from ultralytics import YOLO
from ultralytics.utils.torch_utils import get_cpu_info, select_device

from insulator_plugins.comparison.costs import measure_costs
from insulator_plugins.comparison.curves import draw_curves
from insulator_plugins.comparison.dataset import Split
from insulator_plugins.comparison.markup import Table, as_latex, as_markdown
from insulator_plugins.comparison.results import Result, differences, gather
from insulator_plugins.comparison.settings import Settings, deciding, for_scoring
from insulator_plugins.comparison.study import Run
from insulator_plugins.comparison.tables import difference_rows, difference_table, run_rows, score_table
from insulator_plugins.files import staged_file
from insulator_plugins.spreadsheets import write_csv


def write_results(folder: Path, runs: Sequence[Run], split: Split, settings: Settings) -> list[Table]:
    one_each = [run for run in runs if run.seed == 0]
    results = gather(runs, split, measure_costs(one_each, split, for_scoring(settings)))
    changes = differences(results, split)
    tables = [score_table(results, split, _conditions(runs, settings))]
    if changes:
        tables.append(difference_table(changes, split, len(runs) // len(one_each)))
    for name, markup in (("table.md", as_markdown), ("table.tex", as_latex)):
        with staged_file(folder / name) as draft:
            draft.write_text("\n".join(map(markup, tables)), encoding="utf-8")
    with staged_file(folder / "pr_curves.png") as draft:
        draw_curves(_first_of_each_model(results), split.classes, draft)
    _write_rows(folder / "differences.csv", difference_rows(changes))
    _write_rows(folder / "runs.csv", run_rows(runs, results, split))
    return tables


def _conditions(runs: Sequence[Run], settings: Settings) -> str:
    hosts = " and ".join(sorted({YOLO(run.weights).ckpt["version"] for run in runs}))
    arguments = " ".join(f"{key}={value}" for key, value in deciding(settings).items()) or "its defaults"
    device = select_device(settings.get("device") or "", verbose=False)
    processor = torch.cuda.get_device_name(device) if device.type == "cuda" else get_cpu_info()
    threads = f" (threads: {torch.get_num_threads()})" if device.type == "cpu" else ""
    return f"Trained by Ultralytics {hosts} with {arguments}. Timed on {processor}{threads}."


def _first_of_each_model(results: Sequence[Result]) -> list[Result]:
    return [one for index, one in enumerate(results) if index == 0 or one.model != results[index - 1].model]


def _write_rows(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    with staged_file(path) as draft:
        write_csv(list({column: None for row in rows for column in row}), rows, draft)
