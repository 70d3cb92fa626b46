"""The rows of each table and map layer. docs/reports.md describes the columns."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import compass_point
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.report.repairs import Repair
from insulator_plugins.report.report import Report, Tally, damaged_strings, tower_tallies

Row = dict[str, Any]

_CAMERA = ("latitude", "longitude", "altitude", "time", "position_of")
_LISTED = ("line", "voltage", "asset_id")
_MIDDLE = 3  # Metres from a tower's listed position within which GPS cannot tell the side.
# New columns go last, since users' spreadsheets refer to the others by their letters.
DEFECT_COLUMNS = (
    *("photo", "class", "confidence", *Rect._fields, "insulator", *_CAMERA, "crop"),
    *("id", "repair", "tower", "verdict", "severity", "note", "disc", "discs", "counted_from", *_LISTED),
)
STRING_COLUMNS = (
    *("photo", "insulator", "discs", "counted_from", "obstacle", "defects", "confidence", *Rect._fields),
    *(*_CAMERA, "id", "tower", *_LISTED),
)
PHOTO_COLUMNS = (
    *("photo", "status", "defects", "insulators", "width", "height", *_CAMERA, "problem"),
    *("altitude_above", "position_problem", "heading", "tower", "checked", "repairs", "strings_not_judged", *_LISTED),
)
REPAIR_COLUMNS = (
    *("id", "tower", "class", "verdict", "severity", "note", "confidence", "views", *_CAMERA),
    *("height", "residual", "photo", "crop", "findings", "circuit", "phase", "action"),
    *(*_LISTED, "side", "from_tower", "height_above_ground", "string", "on_string", "disc", "discs", "counted_from"),
)
TOWER_COLUMNS = (
    *("tower", "status", *(field.name for field in fields(Tally))),
    *("latitude", "longitude", "position_of", "grouped_by", *_LISTED),
)


def defect_rows(report: Report) -> Iterator[Row]:
    for finding in report.defects:
        repair = report.repair_of[finding.id]
        said = repair if finding in repair.views else finding  # A view that was rejected alone is not that repair.
        yield {
            "photo": finding.photo,
            "class": finding.name,
            "confidence": finding.confidence,
            **finding.box._asdict(),
            "insulator": finding.insulator,
            **_camera_cells(report.photos[finding.photo].camera),
            "crop": finding.crop,
            "id": finding.id,
            "repair": None if finding.verdict == "rejected" else repair.id,
            **_tower_cells(report, repair.tower if finding in repair.views else report.tower_of[finding.photo]),
            "verdict": finding.verdict,
            "severity": said.severity,
            "note": said.note,
            "disc": finding.disc,
            "discs": finding.discs,
            "counted_from": finding.counted_from,
        }


def string_rows(report: Report) -> Iterator[Row]:
    defects = Counter((one.photo, one.insulator) for one in report.defects if one.verdict != "rejected")
    for string in report.findings.values():
        if report.is_defect(string) or string.verdict == "rejected":
            continue
        yield {
            "photo": string.photo,
            "insulator": string.insulator,
            "discs": string.discs,
            "counted_from": string.counted_from,
            "obstacle": string.obstacle,
            "defects": defects[string.photo, string.insulator] if string.insulator else None,
            "confidence": string.confidence,
            **string.box._asdict(),
            **_camera_cells(report.photos[string.photo].camera),
            "id": string.id,
            **_tower_cells(report, report.tower_of[string.photo]),
        }


def photo_rows(report: Report) -> Iterator[Row]:
    repairs = defaultdict(list)
    for finding in report.defects:
        if finding.verdict != "rejected":
            repairs[finding.photo].append(report.repair_of[finding.id].id)
    for result in (*report.photos.values(), *report.passed_over):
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
            **_tower_cells(report, report.tower_of.get(result.photo)),
            "checked": "yes" if result.photo in report.journal.checked else "no",
            "repairs": " ".join(repairs[result.photo]),
            "strings_not_judged": sum(bool(one.obstacle) for one in result.insulators) if is_searched else None,
        }


def repair_rows(report: Report) -> Iterator[Row]:
    """In the order of the work list, with what a repair has from its tower and its string."""
    for tower, strings in damaged_strings(report).items():
        for number, string in enumerate(strings, 1):
            for repair in string:
                yield repair_row(repair) | _tower_cells(report, tower) | {"string": number, "on_string": len(string)}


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
        "circuit": repair.assessment.circuit,
        "phase": repair.assessment.phase,
        "action": repair.assessment.action,
        "side": None,
        "from_tower": None,
        "height_above_ground": repair.location and repair.location.above_ground,
        **{name: getattr(best, name) if repair.is_counted else None for name in ("disc", "discs", "counted_from")},
    }
    if repair.from_tower:
        distance = math.hypot(*repair.from_tower)
        row |= {"side": compass_point(*repair.from_tower) if distance > _MIDDLE else "middle"}
        row |= {"from_tower": round(distance, 1)}
    if found := repair.location:
        row |= found.place._asdict() | {"altitude": found.altitude, "position_of": "defect", "residual": found.residual}
        if camera.above_takeoff is not None and camera.altitude is not None:
            row["height"] = round(found.altitude - camera.altitude + camera.above_takeoff, 1)
    return row


def tower_rows(report: Report) -> Iterator[Row]:
    for tower, tally in zip(report.towers, tower_tallies(report).values(), strict=True):
        latitude, longitude = tower.place or (None, None)
        yield {
            "tower": tower.name,
            "status": tally.status,
            **asdict(tally),
            "latitude": latitude,
            "longitude": longitude,
            "position_of": {"list": "tower", "folder": None}.get(tower.grouped_by, tower.place and "cameras"),
            "grouped_by": tower.grouped_by,
            **_tower_cells(report, tower.name),
        }


def _tower_cells(report: Report, name: str | None) -> Row:
    listed = report.listed.towers.get(name or "")
    return {"tower": name} | {column: listed and getattr(listed, column) for column in _LISTED}


def _camera_cells(camera: Camera) -> Row:
    cells = {"latitude": camera.latitude, "longitude": camera.longitude, "altitude": camera.altitude}
    return cells | {"time": camera.time, "position_of": None if camera.latitude is None else "camera"}
