"""The report for spreadsheets and map programs."""

import csv
import json
import re
from collections.abc import Iterator
from typing import Any

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.results import Result

Row = dict[str, Any]

_PLACE = ("latitude", "longitude", "altitude", "time")
_CAMERA = (*_PLACE, "position_of")
_DEFECT_COLUMNS = ("photo", "class", "confidence", *Rect._fields, "insulator", *_CAMERA, "crop")
_PHOTO_COLUMNS = (
    "photo",
    "status",
    "defects",
    "insulators",
    "width",
    "height",
    *_CAMERA,
    "problem",
    "altitude_above",
    "position_problem",
)
# Where a formula could start. In much of Europe, Excel begins a cell after each semicolon, and in East
# Asia it also takes the full-width signs.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def write_tables(report: ReportFolder, results: list[Result]) -> None:
    defects = [row for result in results for row in _defect_rows(result)]
    _write_csv(report, "defects.csv", _DEFECT_COLUMNS, defects)
    _write_csv(report, "photos.csv", _PHOTO_COLUMNS, [_photo_row(result) for result in results])
    with report.writing("defects.geojson") as file:
        features = [_feature(row) for row in defects]
        json.dump({"type": "FeatureCollection", "features": features}, file, ensure_ascii=False)


def _defect_rows(result: Result) -> Iterator[Row]:
    for defect in result.defects:
        yield {
            "photo": result.photo,
            "class": defect.name,
            "confidence": defect.confidence,
            **defect.box._asdict(),
            "insulator": None if defect.insulator is None else defect.insulator + 1,
            **_camera_cells(result.camera),
            "crop": defect.crop,
        }


def _photo_row(result: Result) -> Row:
    row = {"photo": result.photo, "status": result.status, **_camera_cells(result.camera)}
    row |= {"altitude_above": result.camera.altitude_above, "position_problem": result.camera.position_problem}
    if result.problem:  # Its counts stay empty: 0 would call it free of defects.
        return row | {"problem": result.problem}
    counts = {"defects": len(result.defects), "insulators": len(result.insulators)}
    return row | counts | {"width": result.width, "height": result.height}


def _camera_cells(camera: Camera) -> Row:
    cells = {name: getattr(camera, name) for name in _PLACE}
    return cells | {"position_of": None if camera.latitude is None else "camera"}


def _feature(row: Row) -> Row:
    # Without the altitude, since GeoJSON's is above the ellipsoid and a camera's is not.
    point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
    return {"type": "Feature", "geometry": point if row["position_of"] else None, "properties": row}


def _write_csv(report: ReportFolder, name: str, columns: tuple[str, ...], rows: list[Row]) -> None:
    with report.writing(name, "utf-8-sig") as file:  # Excel only reads UTF-8 that has a byte-order mark.
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({column: _as_text(cell) for column, cell in row.items()} for row in rows)


def _as_text(cell: Any) -> Any:
    """A name must not be run as a formula."""
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell
