"""`insulator compare`"""

import re
from collections.abc import Sequence
from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import JustifyMethod
from rich.table import Table as TerminalTable

from insulator_plugins.errors import InsulatorError
from insulator_plugins.terminal import plain_console, printable
from insulator_plugins.ultralytics.hooks.offline import keep_offline

if TYPE_CHECKING:
    from insulator_plugins.comparison.tables import Table

_ONLY_IN_FILES = ("AP75", "AP small", "AP medium", "AP large", "GFLOPs", "megabytes")  # the rest fit a terminal
_SIDES: dict[str, JustifyMethod] = {"l": "left", "c": "center", "r": "right"}


class SplitName(str, Enum):
    val = "val"
    test = "test"


class NmsKind(str, Enum):
    hard = "hard"
    soft = "soft"
    free = "free"


def compare(
    dataset: Annotated[Path, typer.Argument(help="A folder made by `insulator prepare`, or a data.yaml.")],
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL... [KEY=VALUE...]",
            help="YAMLs or checkpoints, the baseline first, or a study file. Then settings of `yolo train`: epochs=50.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder, or a study to complete.")],
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How often to train each model.")] = 3,
    split: Annotated[SplitName, typer.Option(help="What to score. Keep test for the final figures.")] = SplitName.val,
    nms: Annotated[
        list[NmsKind] | None,
        typer.Option(help="Hard NMS (the default), Soft-NMS, or an NMS-free head. Repeat it to get a row for each."),
    ] = None,
) -> None:
    """Train models alike, and say which of them beat the first: ablation tables, intervals and curves.

    Run the same command again to go on after an interruption, or with more models or seeds to add them.
    """
    models, pairs = _models_and_settings(words)
    keep_offline()
    if not find_spec("pycocotools"):
        raise InsulatorError("Comparing needs pycocotools. Run: pip install pycocotools")
    from insulator_plugins.comparison.evaluate import read_split
    from insulator_plugins.comparison.study import read_entries
    from insulator_plugins.comparison.tables import write_results
    from insulator_plugins.comparison.train import complete_study

    entries, shared = read_entries(models, pairs, [kind.value for kind in nms or [NmsKind.hard]])
    scored = read_split(dataset, split.value)
    study, runs = complete_study(out, dataset, entries, shared, seeds, scored)
    folder = study.folder if split is SplitName.val else study.folder / split.value
    with study.lock:
        tables = write_results(folder, runs, scored, shared)
    _print_summary(folder, tables)


def _models_and_settings(words: list[str]) -> tuple[list[Path], list[str]]:
    def is_model(word: str) -> bool:
        if re.match(r"\w*=", word):
            return Path(word).is_file()
        return word.lower().endswith((".yaml", ".yml", ".pt")) or words.index(word) < first_setting

    first_setting = next((place for place, word in enumerate(words) if "=" in word), len(words))
    if not any(map(is_model, words)):
        raise InsulatorError("Give the models to compare, such as: yolo11n.yaml yolo11n_eca.yaml")
    return [Path(word) for word in words if is_model(word)], [word for word in words if not is_model(word)]


def _print_summary(folder: Path, tables: Sequence["Table"]) -> None:
    console = plain_console()
    if not console.is_terminal:
        console.width = 200  # A log has no edge at which to fold.
    for table in tables:
        places = [place for place, heading in enumerate(table.headings) if heading not in _ONLY_IN_FILES]
        shown = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for place in places:
            is_one_word = all(" " not in row[place] for row in table.rows)  # a name or a number, to be kept whole
            side = _SIDES[table.alignment[place]]
            shown.add_column(printable(table.headings[place]), justify=side, overflow="fold", no_wrap=is_one_word)
        for row in table.rows:
            shown.add_row(*(printable(row[place]) for place in places))
        console.print("", shown, "", soft_wrap=False)
        console.print(printable(table.caption))
    console.print(printable(f"table.md, table.tex, runs.csv and the curves are in {folder}"))
