"""Checking what the page asks for."""

from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inspection.report.results import Json, Result
from insulator_plugins.inspection.report.survey.marks import SEVERITIES, VERDICTS, Mark
from insulator_plugins.inspection.report.survey.survey import Survey
from insulator_plugins.spelling import name_key

MAX_NOTE, MAX_NAME = 5000, 100


def marks_of(survey: Survey, ids: Any) -> list[Mark]:
    if not isinstance(ids, list) or not ids or not all(isinstance(id, str) and id in survey.marks for id in ids):
        raise InsulatorError("There is no such finding.")
    return [survey.marks[id] for id in dict.fromkeys(ids)]


def photo_of(survey: Survey, name: Any) -> Result:
    if not isinstance(name, str) or name not in survey.photos or survey.photos[name].problem:
        raise InsulatorError("There is no such photo among those that were inspected.")
    return survey.photos[name]


def box_of(photo: Result, edges: Any) -> Rect:
    if not isinstance(edges, list) or [type(edge) for edge in edges] != [int] * 4:
        raise InsulatorError("A box is four whole numbers.")
    box = Rect(*edges) & Rect(0, 0, photo.width or 0, photo.height or 0)
    if min(box.width, box.height) < 2:
        raise InsulatorError("The box is too small, or outside the photo.")
    return box


def class_of(survey: Survey, name: Any) -> str:
    """A known class in its own spelling, or a new one."""
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or len(name) > MAX_NAME:
        raise InsulatorError(f"A class is one line of up to {MAX_NAME} characters.")
    known = {name_key(known): known for known in (*survey.insulator_classes, *survey.defect_classes)}
    return known.get(name_key(name), name.strip())


def judgement_of(survey: Survey, request: Json) -> Json:
    """The fields of a mark that the request sets, besides its box."""
    fields = {name: request[name] for name in ("verdict", "severity", "note") if name in request}
    if fields.get("verdict", VERDICTS[0]) not in VERDICTS or fields.get("severity") not in (None, *SEVERITIES):
        raise InsulatorError("There is no such verdict or severity.")
    if not isinstance(note := fields.get("note", ""), str) or len(note) > MAX_NOTE:
        raise InsulatorError(f"A note is text of up to {MAX_NOTE:,} characters.")
    return fields | ({"name": class_of(survey, request["name"])} if "name" in request else {})
