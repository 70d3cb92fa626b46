"""Towers from a spreadsheet's CSV."""

import csv
import io
import re
from collections.abc import Iterator

from insulator_plugins.spelling import name_key

Entry = tuple[str, str, str, str]  # Where in the file it stands, then the name, latitude and longitude as written.

_HEADINGS = {  # The most telling first.
    "name": (
        *("name", "tower name", "tower", "tower id", "tower number", "tower no", "structure", "structure name"),
        *("structure id", "structure number", "pole", "pole id", "pylon", "杆塔号", "杆塔", "名称", "label", "id"),
    ),
    "latitude": ("latitude", "lat", "gps latitude", "纬度", "y"),
    "longitude": ("longitude", "lon", "long", "lng", "gps longitude", "经度", "x"),
}
_UNIT = re.compile(r"\(.*\)|\[.*\]|(?<![a-z])(?:dd|deg|degrees|wgs ?84)\b|[^\w]")
_ROWS_ABOVE_HEADINGS = 20


def table_entries(text: str) -> Iterator[Entry]:
    """The separator is the one under which a row names the three columns."""
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for _, headings in zip(range(_ROWS_ABOVE_HEADINGS), rows, strict=False):
            if columns := _columns(headings):
                for row in rows:
                    if any(cell.strip() for cell in row) and row != headings:
                        yield _entry(f"line {rows.line_num}", row, columns, len(headings))
                return
    raise ValueError("has no row with the headings name, latitude and longitude")


def name_among(keys: list[str]) -> int | None:
    """Which of some columns or properties holds a tower's name."""
    return _column("name", keys)


def _columns(headings: list[str]) -> list[int]:
    found = [column for wanted in _HEADINGS if (column := _column(wanted, headings)) is not None]
    return found if len(found) == len(_HEADINGS) else []


def _column(wanted: str, headings: list[str]) -> int | None:
    keys = [_UNIT.sub("", name_key(heading).replace("_", " ")) for heading in headings]
    spellings = (spelling.replace(" ", "") for spelling in _HEADINGS[wanted])
    return next((keys.index(spelling) for spelling in spellings if spelling in keys), None)


def _entry(where: str, row: list[str], columns: list[int], width: int) -> Entry:
    if any(cell.strip() for cell in row[width:]):  # A decimal comma without quotes shifts every cell after it.
        raise ValueError(f"{where} has more cells than there are headings")
    name, latitude, longitude = (row[column] if column < len(row) else "" for column in columns)
    return where, name, latitude, longitude
