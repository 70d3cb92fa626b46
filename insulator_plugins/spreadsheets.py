"""Reading CSV files as spreadsheets save them, and writing ones that a spreadsheet opens as they were meant."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 50  # For the header, which may stand below a title and notes.
# Where a formula could start. In much of Europe, Excel begins a cell after each semicolon, and in East
# Asia it also takes the full-width signs.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


class CsvTable(NamedTuple):
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]  # Those below it that are not empty, each with its line's number.


def read_csv(text: str, is_header: Callable[[list[str]], object]) -> CsvTable | None:
    """The table under the separator that makes some row a header, if any does. Its rows can raise `csv.Error`."""
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # Under a wrong separator, quotes can run on for ever.
            if header := next(filter(is_header, islice(reader, _ROWS_SEARCHED)), None):
                return CsvTable(header, _filled_rows(reader))
    return None


def _filled_rows(reader: Any) -> Iterator[tuple[int, list[str]]]:
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield reader.line_num, cells


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    # Excel only reads UTF-8 that has a byte-order mark.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        lines = [columns, *([row.get(column) for column in columns] for row in rows)]
        csv.writer(file).writerows(map(_as_text, line) for line in lines)


def _as_text(cell: Any) -> Any:
    """A name must not be run as a formula."""
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell
