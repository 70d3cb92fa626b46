"""`--towers`: names and positions from CSV, KML, KMZ or GeoJSON."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from lxml import etree

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.earth import Place
from insulator_plugins.spelling import name_key
from insulator_plugins.spreadsheets import read_csv

MAX_BYTES = 50_000_000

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
_NUMBER = r"(\d+(?:\.\d*)?(?:E[+-]\d+)?)"
_MARK = "[ °'\"\u2019\u201d\u2032:]"  # After degrees, minutes or seconds.
_ANGLE = re.compile(rf"([NSEW+-]?) *{_NUMBER}(?:{_MARK}+{_NUMBER}(?:{_MARK}+{_NUMBER})?)?{_MARK}*([NSEW-]?)")
_DEGREE_SYSTEMS = ("CRS84", "4326", "4979", "4258", "4269", "4490")  # Each is within about a metre of WGS 84.


def read_towers(path: Path) -> dict[str, Place]:
    """Each tower's place by its name, in the file's order."""
    towers: dict[str, Place] = {}
    try:
        _check_size(path.stat().st_size)
        for where, written_name, latitude, longitude in _entries(path):
            if not (name := " ".join(written_name.replace("\0", "").split())):
                raise ValueError(f"{where} has no name")
            place = Place(_degrees(latitude, "latitude", where), _degrees(longitude, "longitude", where))
            if towers.setdefault(name, place) != place:
                raise ValueError(f"{where} gives {name!r} a second position. Give each tower a name of its own")
        if not towers:
            raise ValueError("holds no tower. Each must be a point with a name")
    except UnicodeDecodeError as error:
        raise InsulatorError(f"{path} is not UTF-8 text. In Excel, save it as 'CSV UTF-8'.") from error
    except (json.JSONDecodeError, etree.XMLSyntaxError, BadZipFile, csv.Error, RecursionError) as error:
        raise InsulatorError(f"{path} cannot be read ({error}).") from error
    except ValueError as error:
        raise InsulatorError(f"{path}: {error}.") from error
    return towers


def _entries(path: Path) -> Iterator[Entry]:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return _table_entries(path.read_text(encoding="utf-8-sig"))
        case ".geojson" | ".json":
            return _features(path.read_bytes())
        case ".kml":
            return _placemarks(path.read_bytes())
        case ".kmz":
            return _zipped_placemarks(path)
    raise ValueError("is not a .csv, .kml, .kmz or .geojson file. Export it as one of those")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"is larger than {MAX_BYTES // 10**6} MB. Export only the line that was flown")


def _features(data: bytes) -> Iterator[Entry]:
    """Lines and areas are passed over: layers often hold the conductors too."""
    layer = json.loads(data)
    try:
        if layer.get("crs") and not any(system in str(layer["crs"]) for system in _DEGREE_SYSTEMS):
            raise ValueError("is not in degrees of WGS 84. Export it as EPSG:4326")
        for number, feature in enumerate(layer.get("features", [layer]), 1):
            geometry = feature["geometry"] or {"type": "Point", "coordinates": ["", ""]}
            coordinates: Any = geometry.get("coordinates")
            properties = {"id": feature.get("id")} | (feature.get("properties") or {})
            names = {key: str(value) for key, value in properties.items() if value not in (None, "")}
            column = _name_among(list(names))
            name = "" if column is None else list(names.values())[column]
            for point in {"Point": [coordinates], "MultiPoint": coordinates}.get(geometry["type"], []):
                yield f"feature {number}", name, str(point[1]), str(point[0])
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError("is not a GeoJSON collection of features") from error


def _placemarks(data: bytes) -> Iterator[Entry]:
    root = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False))
    for placemark in root.iter("{*}Placemark"):
        if (point := placemark.find(".//{*}Point")) is not None:
            fields = {field.get("name", ""): field.text or "" for field in placemark.iter("{*}SimpleData")}
            fields |= {field.get("name", ""): field.findtext("{*}value", "") for field in placemark.iter("{*}Data")}
            column = _name_among(list(fields))
            name = placemark.findtext("{*}name") or ("" if column is None else list(fields.values())[column])
            parts = point.findtext("{*}coordinates", "").split(",")
            if len(parts) not in (2, 3):
                raise ValueError(f"line {point.sourceline} does not give a point as longitude,latitude")
            yield f"line {placemark.sourceline}", name, parts[1], parts[0]


def _zipped_placemarks(path: Path) -> Iterator[Entry]:
    with ZipFile(path) as archive:
        members = [member for member in archive.infolist() if re.search(r"(^|/)[^./][^/]*\.kml$", member.filename)]
        _check_size(sum(member.file_size for member in members))
        for member in members:
            yield from _placemarks(archive.read(member))


def _degrees(written: str, axis: str, where: str) -> float:
    """Decimal degrees, or degrees, minutes and seconds. A comma can only be the decimal sign of so small a number."""
    letters, limit = ("NS", 90) if axis == "latitude" else ("EW", 180)
    text = unicodedata.normalize("NFKC", written.replace("º", "°")).strip().lstrip("'").upper()
    if match := _ANGLE.fullmatch(text.replace(",", ".").replace("\N{MINUS SIGN}", "-")):
        before, degrees, minutes, seconds, after = match.groups("0")
        size, sign = float(degrees) + float(minutes) / 60 + float(seconds) / 3600, before + after
        if size <= limit and max(float(minutes), float(seconds)) < 60 and sign in ("", "+", "-", *letters):
            return round(-size if sign in ("-", letters[1]) else size, 7)
    raise ValueError(f"{where} has the {axis} {written.strip()!r}. Give degrees of WGS 84, from -{limit} to {limit}")


def _table_entries(text: str) -> Iterator[Entry]:
    if (table := read_csv(text, is_header=_columns)) is None:
        raise ValueError("has no row with the headings name, latitude and longitude")
    columns = _columns(table.header)
    for line, cells in table.rows:
        if cells != table.header:  # Lists that were pasted together repeat it.
            yield _entry(f"line {line}", cells, columns, len(table.header))


def _name_among(keys: list[str]) -> int | None:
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
