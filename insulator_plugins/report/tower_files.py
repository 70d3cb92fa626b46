"""`--towers`: a utility's list of towers, from a CSV file or any table or map layer that GDAL reads."""

import csv
import json
import math
import os
import re
import struct
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from insulator_plugins.errors import InsulatorError, require_extra
from insulator_plugins.imaging.earth import Place
from insulator_plugins.report.tower_columns import ROLES, Cells, choose_columns, position_columns
from insulator_plugins.spreadsheets import read_csv

MAX_BYTES = 50_000_000

_EXTRA = "review"
_TEXT, _SHEETS = (".csv", ".tsv", ".txt"), (".xlsx", ".ods")
_LAYERS = (".shp", ".zip", ".gpkg", ".geojson", ".json", ".kml", ".kmz", ".gpx")
_ZIPPED = (".zip", ".kmz", *_SHEETS)

_NUMBER = r"(\d+(?:\.\d*)?(?:E[+-]\d+)?)"
_MARK = "[ °'\"\u2019\u201d\u2032:]"  # After degrees, minutes or seconds.
_ANGLE = re.compile(rf"([NSEW+-]?) *{_NUMBER}(?:{_MARK}+{_NUMBER}(?:{_MARK}+{_NUMBER})?)?{_MARK}*([NSEW-]?)")
_WKT_POINT = re.compile(r"(?:MULTI)?POINT *Z?M? *\(+ *(\S+) +([^\s)]+)[^,]*\)", re.IGNORECASE)


@dataclass(frozen=True)
class TowerFile:
    """A list of towers, with whatever the file itself leaves open.

    Attributes:
        path: A CSV, Excel, shapefile, GeoPackage, GeoJSON, KML or GPX file.
        columns: Headings by role: `name`, `line`, `voltage`, `asset_id`, and `x` and `y` for the position.
        crs: The coordinate system, such as "EPSG:32639". By default the file's own, or else degrees of WGS 84.
        layer: The one layer or sheet to read. By default, all that hold points.
        encoding: Of a CSV file that is not Unicode, such as "cp1252".
    """

    path: str | os.PathLike[str]
    columns: Mapping[str, str] = field(default_factory=dict)
    crs: str | None = None
    layer: str | None = None
    encoding: str | None = None


class ListedTower(NamedTuple):
    latitude: float
    longitude: float
    line: str | None = None
    voltage: str | None = None
    asset_id: str | None = None

    @property
    def place(self) -> Place:
        return Place(self.latitude, self.longitude)


class TowerList(NamedTuple):
    towers: dict[str, ListedTower]  # By name, in the file's order.
    notes: list[str]  # For the user: which columns were used, and which rows were not.


class _Row(NamedTuple):
    where: str
    cells: Cells
    x: str  # As written: the longitude or easting.
    y: str


class _Table(NamedTuple):
    name: str  # Of the layer or sheet.
    rows: list[_Row]
    position: str  # Where x and y came from, in words.
    crs: str | None = None


def read_towers(file: str | os.PathLike[str] | TowerFile) -> TowerList:
    """Raises `InsulatorError` with the cause, and the option that settles it, if the file is in doubt."""
    file = file if isinstance(file, TowerFile) else TowerFile(file)
    path = Path(file.path)
    try:
        if unknown := set(file.columns) - set(ROLES):
            raise ValueError(f"no column has the role {unknown.pop()!r}. The roles are {', '.join(ROLES)}")
        towers, notes = _towers([table for table in _tables(path, file) if table.rows], file)
    except InsulatorError:
        raise
    except UnicodeError as error:
        advice = "Save it as 'CSV UTF-8', or give --tower-encoding, such as cp1252, cp1251 or gbk."
        raise InsulatorError(f"{path} is not {file.encoding or 'UTF-8'} text. {advice}") from error
    except (OSError, BadZipFile, csv.Error, LookupError, RuntimeError) as error:  # GDAL and PROJ raise the last.
        raise InsulatorError(f"{path} cannot be read ({error}).") from error
    except ValueError as error:
        raise InsulatorError(f"{path}: {error}.") from error
    return TowerList(towers, [f"{path.name}: {note}." for note in notes])


def _towers(tables: list[_Table], file: TowerFile) -> tuple[dict[str, ListedTower], list[str]]:
    rows, places, unplaced = [], [], []
    for table in tables:
        locate = _locator(file.crs or table.crs)
        for row in table.rows:
            has_numbers = all(re.search(r"\d", written) for written in (row.x, row.y))  # Not "n/a" or "NULL".
            if has_numbers and (place := locate(row)) != (0, 0):  # A database's blank is often 0, 0.
                rows.append(row)
                places.append(place)
            else:
                unplaced.append(row)
    if not rows:
        raise ValueError("holds no tower. Each must be a point, or a row with a position")

    columns = choose_columns([row.cells for row in rows], file.columns)
    names = [
        columns.name_of(row.cells) or (f"Unnamed {n}" if columns.names else str(n)) for n, row in enumerate(rows, 1)
    ]
    listed = []
    for row, place in zip(rows, places, strict=True):
        listed.append(ListedTower(place.latitude, place.longitude, **columns.details_of(row.cells)))
    lines_with = Counter(name for name, _ in {(name, tower.line) for name, tower in zip(names, listed, strict=True)})
    towers: dict[str, ListedTower] = {}
    for row, name, tower in zip(rows, names, listed, strict=True):
        name = f"{name} ({tower.line})" if tower.line and lines_with[name] > 1 else name
        if math.hypot(*towers.setdefault(name, tower).place.offset_to(tower.place)) > 1:
            advice = "Give each tower a name of its own, or --tower-column name=HEADING or line=HEADING"
            raise ValueError(f"{row.where} gives {name!r} a second position. {advice}")

    positions = "; ".join(dict.fromkeys(_position_source(table, file, len(tables) > 1) for table in tables))
    notes = [f"{len(towers):,} listed, with {columns}; positions from {positions}"]
    if unplaced:
        named = [f"{row.where} ({name})" if (name := columns.name_of(row.cells)) else row.where for row in unplaced]
        more = f" and {len(named) - 10:,} more" if named[10:] else ""
        notes.append(f"left out for want of a position: {', '.join(named[:10])}{more}")
    return towers, notes


def _position_source(table: _Table, file: TowerFile, is_one_of_many: bool) -> str:
    crs = file.crs or table.crs or "EPSG:4326"
    system = crs.split('"')[1] if '"' in crs else crs  # A system without a code comes as WKT, with its name first.
    return f"{table.position}{f' of {table.name!r}' if is_one_of_many else ''}, in {system}"


def _tables(path: Path, file: TowerFile) -> Iterator[_Table]:
    suffix = path.suffix.lower()
    if suffix not in (*_TEXT, *_SHEETS, *_LAYERS):
        raise ValueError(f"is none of {', '.join((*_TEXT, *_SHEETS, *_LAYERS))}. Export it as one of those")
    _check_contents(path)
    if suffix in _TEXT:
        yield _csv_table(path.read_bytes(), file)
        return
    require_extra(_EXTRA, "pyogrio", f"A list of towers in a {suffix} file")
    import pyogrio

    layers = [str(name) for name, _ in pyogrio.list_layers(path.resolve())]
    if file.layer is not None and file.layer not in layers:
        raise ValueError(f"has no layer {file.layer!r}, but {', '.join(map(repr, layers))}")
    read = _sheet if suffix in _SHEETS else _point_layer
    tables = [table for layer in layers if file.layer in (None, layer) and (table := read(path.resolve(), layer, file))]
    if not tables and suffix in _SHEETS:
        raise _no_headings()
    yield from tables


def _check_contents(path: Path) -> None:
    size, members = path.stat().st_size, []
    if path.suffix.lower() in _ZIPPED:
        with ZipFile(path) as archive:
            size, members = sum(member.file_size for member in archive.infolist()), archive.namelist()
    if size > MAX_BYTES:
        raise ValueError(f"is larger than {MAX_BYTES // 10**6} MB. Export only the line that was flown")
    is_route_kml = path.suffix.lower() == ".kml" and b"dji.com/wpmz" in path.read_bytes()
    if is_route_kml or any(member.startswith("wpmz/") for member in members):
        raise ValueError("is a flight route: its points are the drone's waypoints, not towers")


def _csv_table(data: bytes, file: TowerFile) -> _Table:
    text = data.decode(file.encoding or json.detect_encoding(data))  # That call goes by the byte-order mark.
    table = read_csv(text, is_header=lambda cells: position_columns(cells, file.columns, bool(file.crs)))
    if table is None:
        raise _no_headings()
    return _table("", table.header, ((f"line {number}", cells) for number, cells in table.rows), file)


def _sheet(path: Path, layer: str, file: TowerFile) -> _Table | None:
    from pyogrio.raw import read

    _, numbers, _, columns = read(path, layer, return_fids=True, HEADERS="DISABLE", FIELD_TYPES="STRING")
    rows = ((f"row {number}", list(map(_text, cells))) for number, *cells in zip(numbers, *columns, strict=True))
    header = next((cells for _, cells in rows if position_columns(cells, file.columns, bool(file.crs))), None)
    return _table(layer, header, rows, file) if header else None


def _no_headings() -> ValueError:
    advice = "Add them, or name its own with --tower-column x=HEADING --tower-column y=HEADING"
    return ValueError(f"has no row with the headings of a position, such as latitude and longitude. {advice}")


def _table(name: str, header: list[str], lines: Iterator[tuple[str, list[str]]], file: TowerFile) -> _Table:
    header = list(map(_text, header))
    position = position_columns(header, file.columns, bool(file.crs))
    rows = []
    for where, written in lines:
        values = list(map(_text, written))
        if any(values[len(header) :]):  # A decimal comma without quotes shifts every cell after it.
            raise ValueError(f"{where} has more cells than there are headings")
        if values == header or not any(values):  # Lists that were pasted together repeat their headings.
            continue
        cells: Cells = {}
        for heading, value in zip(header, values, strict=False):
            cells.setdefault(heading, value)
        x, *rest = (cells.pop(heading, "") for heading in position)
        point = None if rest else _WKT_POINT.fullmatch(x)
        if rest or point or not x:  # If not, it is the WKT of a line or an area.
            rows.append(_Row(where, cells, *(point.groups() if point else (x, "".join(rest)))))
    return _Table(name, rows, " and ".join(map(repr, position)))


def _point_layer(path: Path, layer: str, file: TowerFile) -> _Table | None:
    """Lines and areas are passed over: layers often hold the conductors too."""
    from pyogrio.raw import read

    about, _, shapes, columns = read(path, layer, force_2d=True, datetime_as_string=True)
    if shapes is None or layer in ("route_points", "track_points"):  # Those of a GPX file are where someone went.
        return None
    rows = []
    for number, (shape, *values) in enumerate(zip(shapes, *columns, strict=True), 1):
        cells = dict(zip(about["fields"], map(_text, values), strict=True))
        if path.suffix.lower() in (".kml", ".kmz"):  # GDAL adds KML's own elements as fields.
            cells = {heading: value for heading, value in cells.items() if heading not in _KML_ELEMENTS}
        if point := _point(shape) if shape else ("", ""):
            rows.append(_Row(f"feature {number}", cells, *point))
    return _Table(layer, rows, "the points", about["crs"])


_KML_ELEMENTS = ("id", "description", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon")


def _point(wkb: bytes) -> tuple[str, str] | None:
    """The x and y of a point, or of one that comes first in a collection. pyogrio writes little-endian WKB."""
    (kind,) = struct.unpack_from("<I", wkb, 1)
    if kind in (4, 7) and wkb[9:]:
        return _point(wkb[9:])
    if kind != 1:
        return None
    x, y = ("" if math.isnan(value) else f"{value:.9f}" for value in struct.unpack_from("<2d", wkb, 5))
    return x, y


def _text(value: Any) -> str:
    if isinstance(value, float):  # Whole numbers with a blank among them come as floats.
        value = None if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else " ".join(str(value).replace("\0", "").split())


def _locator(crs: str | None) -> Callable[[_Row], Place]:
    if crs in (None, "EPSG:4326", "EPSG:4979"):
        return lambda row: Place(*_angles(row))
    require_extra(_EXTRA, "pyproj", "A list of towers in another coordinate system")
    from pyproj import CRS, Transformer

    system = CRS(crs)
    transformer = Transformer.from_crs(system, "EPSG:4326", always_xy=True)

    def locate(row: _Row) -> Place:
        y, x = _angles(row) if system.is_geographic else (_length(row.y, row), _length(row.x, row))
        longitude, latitude = transformer.transform(x, y) if x or y else (0, 0)
        if not math.isfinite(latitude + longitude):
            raise ValueError(f"{row.where} has a position outside {system.name}")
        return Place(round(latitude, 7), round(longitude, 7))

    return locate


def _length(written: str, row: _Row) -> float:
    text = written.replace(" ", "").replace("\N{MINUS SIGN}", "-").lstrip("'")
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?", text) and not re.fullmatch(r"[+-]?\d{1,3}[.,]\d{3}", text):
        return float(text.replace(",", "."))
    raise ValueError(f"{row.where} has the coordinate {written!r}. Give a number with no separator of thousands")


def _angles(row: _Row) -> Sequence[float]:
    return _degrees(row.y, "latitude", row.where), _degrees(row.x, "longitude", row.where)


def _degrees(written: str, axis: str, where: str) -> float:
    """Decimal degrees, or degrees, minutes and seconds. A comma can only be the decimal sign of so small a number."""
    letters, limit = ("NS", 90) if axis == "latitude" else ("EW", 180)
    text = unicodedata.normalize("NFKC", written.replace("º", "°")).lstrip("'").upper()
    advice = f"Give degrees from -{limit} to {limit}"
    if match := _ANGLE.fullmatch(text.replace(",", ".").replace("\N{MINUS SIGN}", "-")):
        before, degrees, minutes, seconds, after = match.groups("0")
        size, sign = float(degrees) + float(minutes) / 60 + float(seconds) / 3600, before + after
        if size <= limit and max(float(minutes), float(seconds)) < 60 and sign in ("", "+", "-", *letters):
            return round(-size if sign in ("-", letters[1]) else size, 7)
        if size > 360:
            advice = "If that is in metres or feet, name the coordinate system, as in --tower-crs EPSG:32633"
        elif limit < size <= 180:
            advice += ". If latitude and longitude are swapped, give --tower-column x=HEADING and y=HEADING"
    raise ValueError(f"{where} has the {axis} {written!r}. {advice}")
