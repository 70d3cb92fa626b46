"""Rows as files for spreadsheets and map programs."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from insulator_plugins.inspection.report.rows import Row

# Where a formula could start. In much of Europe, Excel begins a cell after each semicolon, and in East
# Asia it also takes the full-width signs.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def write_csv(columns: tuple[str, ...], rows: list[Row], path: Path) -> None:
    # Excel only reads UTF-8 that has a byte-order mark.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({column: _as_text(cell) for column, cell in row.items()} for row in rows)


def write_geojson(rows: list[Row], path: Path) -> None:
    layer = {"type": "FeatureCollection", "features": [_feature(row) for row in rows]}
    path.write_text(json.dumps(layer, ensure_ascii=False), encoding="utf-8", errors="backslashreplace")


def _feature(row: Row) -> Row:
    # Without the altitude, since GeoJSON's is above the ellipsoid and most cameras' is not.
    point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
    return {"type": "Feature", "geometry": point if row["position_of"] else None, "properties": row}


def _as_text(cell: Any) -> Any:
    """A name or a note must not be run as a formula."""
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell
