"""What `insulator compare` prints at its end."""

from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.table import Column
from rich.table import Table as TerminalTable

from insulator_plugins.comparison.costs import COSTS
from insulator_plugins.comparison.markup import Table
from insulator_plugins.comparison.scores import MEANS
from insulator_plugins.terminal import plain_console, printable


def print_summary(folder: Path, tables: Sequence[Table]) -> None:
    """The scores' main columns, and the verdicts."""
    scores, *differences = tables
    main = [place for place, heading in enumerate(scores.headings) if place < 2 or heading in (*MEANS, *COSTS)]
    _print(scores, main)
    for table in differences:
        _print(table, range(len(table.headings)))
    plain_console().print(printable(f"table.md, table.tex, runs.csv and pr_curves.png are in {folder}"))


def _print(table: Table, places: Sequence[int]) -> None:
    columns = [
        Column(table.headings[place], justify="left" if table.alignment[place] == "l" else "right", overflow="fold")
        for place in places
    ]
    shown = TerminalTable(*columns, box=box.SIMPLE_HEAD)
    for row in table.rows:
        shown.add_row(*(printable(row[place]) for place in places))
    console = plain_console()
    if not console.is_terminal:
        console.width = 200  # A log has no edge at which to fold.
    console.print(shown, soft_wrap=False)
    console.print(printable(table.caption))
