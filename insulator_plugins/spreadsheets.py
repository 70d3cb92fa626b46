"""CSV files that a spreadsheet opens as they were meant."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

# Where a formula could start. In much of Europe, Excel begins a cell after each semicolon, and in East
# Asia it also takes the full-width signs.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    # Excel only reads UTF-8 that has a byte-order mark.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        lines = [columns, *([row.get(column) for column in columns] for row in rows)]
        csv.writer(file).writerows(map(_as_text, line) for line in lines)


def _as_text(cell: Any) -> Any:
    """A name must not be run as a formula."""
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell
