"""The rows of each table and map layer. docs/reports.md describes the columns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inspection.report.survey.repairs import Repair
from insulator_plugins.inspection.report.survey.survey import Survey
from insulator_plugins.inspection.report.survey.tally import Tally, tower_tallies

Row = dict[str, Any]

_CAMERA = ("latitude", "longitude", "altitude", "time", "position_of")
# New columns go last, since users' spreadsheets refer to the others by their letters.
DEFECT_COLUMNS = (
    *("photo", "class", "confidence", *Rect._fields, "insulator", *_CAMERA, "crop"),
    *("id", "repair", "tower", "verdict", "severity", "note"),
)
PHOTO_COLUMNS = (
    *("photo", "status", "defects", "insulators", "width", "height", *_CAMERA, "problem"),
    *("altitude_above", "position_problem", "heading", "tower", "checked", "repairs"),
)
REPAIR_COLUMNS = (
    *("id", "tower", "class", "verdict", "severity", "note", "confidence", "views", *_CAMERA),
    *("height", "residual", "photo", "crop", "findings"),
)
TOWER_COLUMNS = (
    *("tower", "status", *(field.name for field in fields(Tally))),
    *("latitude", "longitude", "position_of", "grouped_by"),
)


def defect_rows(survey: Survey) -> Iterator[Row]:
    for mark in survey.defects:
        yield {
            "photo": mark.photo,
            "class": mark.name,
            "confidence": mark.confidence,
            **mark.box._asdict(),
            "insulator": mark.insulator,
            **_camera_cells(survey.photos[mark.photo].camera),
            "crop": mark.crop,
            "id": mark.id,
            "repair": None if mark.verdict == "rejected" else survey.repair_of[mark.id].id,
            "tower": survey.tower_of[mark.photo],
            "verdict": mark.verdict,
            "severity": mark.severity,
            "note": mark.note,
        }


def photo_rows(survey: Survey) -> Iterator[Row]:
    repairs = defaultdict(list)
    for mark in survey.defects:
        if mark.verdict != "rejected":
            repairs[mark.photo].append(survey.repair_of[mark.id].id)
    for result in (*survey.photos.values(), *survey.passed_over):
        is_searched = not result.problem  # If not, its counts stay empty: 0 would call it free of defects.
        yield {
            "photo": result.photo,
            "status": result.status,
            "defects": len(result.defects) if is_searched else None,
            "insulators": len(result.insulators) if is_searched else None,
            "width": result.width,
            "height": result.height,
            **_camera_cells(result.camera),
            "problem": result.problem,
            "altitude_above": result.camera.altitude_above,
            "position_problem": result.camera.position_problem,
            "heading": result.camera.heading,
            "tower": survey.tower_of.get(result.photo),
            "checked": "yes" if result.photo in survey.journal.checked else "no",
            "repairs": " ".join(repairs[result.photo]),
        }


def repair_row(repair: Repair) -> Row:
    camera, best = repair.camera, repair.views[0]
    row = {
        "id": repair.id,
        "tower": repair.tower,
        "class": repair.name,
        "verdict": repair.verdict,
        "severity": repair.severity,
        "note": repair.note,
        "confidence": repair.confidence,
        "views": len(repair.views),
        **_camera_cells(camera),
        "height": None,
        "residual": None,
        "photo": best.photo,
        "crop": best.crop,
        "findings": " ".join(view.id for view in repair.views),
    }
    if found := repair.location:
        row |= found.place._asdict() | {"altitude": found.altitude, "position_of": "defect", "residual": found.residual}
        if camera.above_takeoff is not None and camera.altitude is not None:
            row["height"] = round(found.altitude - camera.altitude + camera.above_takeoff, 1)
    return row


def tower_rows(survey: Survey) -> Iterator[Row]:
    for tower, tally in zip(survey.towers, tower_tallies(survey).values(), strict=True):
        latitude, longitude = tower.place or (None, None)
        yield {
            "tower": tower.name,
            "status": tally.status,
            **asdict(tally),
            "latitude": latitude,
            "longitude": longitude,
            "position_of": {"list": "tower", "gps": "cameras"}.get(tower.grouped_by),
            "grouped_by": tower.grouped_by,
        }


def _camera_cells(camera: Camera) -> Row:
    cells = {"latitude": camera.latitude, "longitude": camera.longitude, "altitude": camera.altitude}
    return cells | {"time": camera.time, "position_of": None if camera.latitude is None else "camera"}
