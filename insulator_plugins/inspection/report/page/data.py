"""What the page's scripts are given. The review server sends the same records again when they change."""

from insulator_plugins.inspection.report.results import STATUS_LABELS, Json, Result
from insulator_plugins.inspection.report.rows import repair_row, tower_rows
from insulator_plugins.inspection.report.survey.marks import SEVERITIES, Mark
from insulator_plugins.inspection.report.survey.repairs import Repair
from insulator_plugins.inspection.report.survey.survey import Survey
from insulator_plugins.inspection.report.survey.tally import coverage, total, tower_tallies

_REPAIR_FACTS = ("id", "tower", "class", "verdict", "severity", "note", "confidence")
_LOCATION_FACTS = ("latitude", "longitude", "altitude", "height", "residual")


def page_data(survey: Survey) -> Json:
    return {
        "statuses": STATUS_LABELS,
        "severities": SEVERITIES,
        "insulatorClasses": survey.insulator_classes,
        **overview(survey),
        "photos": [photo_record(survey, result) for result in survey.photos.values()],
        "marks": [mark_record(mark) for mark in survey.marks.values()],
        "repairs": [repair_record(repair) for repair in survey.repairs.values()],
        "towers": list(tower_rows(survey)),
    }


def overview(survey: Survey) -> Json:
    tally = total(tower_tallies(survey).values())
    return {"tally": vars(tally), "headline": tally.headline, "classes": survey.defect_classes}


def photo_record(survey: Survey, result: Result) -> Json:
    camera = result.camera
    return _lean(
        {"id": result.photo, "status": result.status, "problem": result.problem, "tower": survey.tower_of[result.photo]}
        | {"coverage": coverage(survey, result.photo), "checked": result.photo in survey.journal.checked or None}
        | {"width": result.width, "height": result.height, "preview": result.preview, "time": camera.time}
        | {"latitude": camera.latitude, "longitude": camera.longitude, "altitude": camera.altitude}
        | {"heading": camera.heading, "positionProblem": camera.position_problem}
    )


def mark_record(mark: Mark) -> Json:
    return _lean(vars(mark) | {"repair": None})


def repair_record(repair: Repair) -> Json:
    row = repair_row(repair)
    location = {name: row[name] for name in _LOCATION_FACTS} if repair.location else None
    marks = {"views": [view.id for view in repair.views], "members": [member.id for member in repair.members]}
    return _lean({name: row[name] for name in _REPAIR_FACTS} | marks | {"location": location})


def _lean(record: Json) -> Json:
    return {name: value for name, value in record.items() if value is not None and value != ""}
