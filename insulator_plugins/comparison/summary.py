"""What `insulator compare` prints at its end."""

from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import JustifyMethod
from rich.table import Table as TerminalTable

from insulator_plugins.comparison.markup import Table
from insulator_plugins.comparison.scores import MEANS
from insulator_plugins.terminal import plain_console, printable

_SCORES = (*MEANS, "parameters", "latency ms")
_UP_TO_THE_FIRST_VERDICT = 5


def print_summary(folder: Path, tables: Sequence[Table]) -> None:
    """The columns that fit a terminal."""
    scores, *differences = tables
    _print(scores, [place for place, heading in enumerate(scores.headings) if place < 2 or heading in _SCORES])
    for table in differences:
        _print(table, range(_UP_TO_THE_FIRST_VERDICT))
    plain_console().print(printable(f"table.md, table.tex, runs.csv and pr_curves.png are in {folder}"))


def _print(table: Table, places: Sequence[int]) -> None:
    shown = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place in places:
        is_one_word = all(" " not in row[place] for row in table.rows)  # a name or a number, to be kept whole
        side: JustifyMethod = "left" if table.alignment[place] == "l" else "right"
        shown.add_column(table.headings[place], justify=side, overflow="fold", no_wrap=is_one_word)
    for row in table.rows:
        shown.add_row(*(printable(row[place]) for place in places))
    console = plain_console()
    if not console.is_terminal:
        console.width = 200  # A log has no edge at which to fold.
    console.print("", shown, "", soft_wrap=False)
    console.print(printable(table.caption))
