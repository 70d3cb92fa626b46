"""The report's two pages. Each is one file with its scripts, style and data inside, beside the pictures."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from insulator_plugins.files import Json
from insulator_plugins.inference.results import STATUS_LABELS, PhotoResult
from insulator_plugins.report.findings import SEVERITIES, Finding
from insulator_plugins.report.page.work_order import strings_by_tower
from insulator_plugins.report.repairs import Repair
from insulator_plugins.report.report import Report, counted, coverage, gaps, headline, total, tower_tallies
from insulator_plugins.report.report import work_list as work_list
from insulator_plugins.report.tables import repair_row, tower_rows

PAGE, WORK_ORDER = "index.html", "work_order.html"

_REPAIR_FACTS = (
    "id",
    "tower",
    "class",
    "verdict",
    "severity",
    "note",
    "circuit",
    "phase",
    "action",
    "confidence",
    "side",
    "height_above_ground",
)
_LOCATION_FACTS = ("latitude", "longitude", "altitude", "height", "residual")

_templates = Environment(
    loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_templates.filters["counted"] = counted


def render_page(report: Report, review: Json | None = None) -> bytes:
    """With `review`, the server's state, the page can edit."""
    failed = [result for result in report.photos.values() if result.problem]
    return _render(PAGE, report, data=page_data(report) | {"review": review}, failed=failed)


def render_work_order(report: Report) -> bytes:
    tallies = tower_tallies(report)
    strings = {verdict: strings_by_tower(report, verdict) for verdict in ("confirmed", "unreviewed")}
    unjudged = {
        tower.name: [report.photos[photo] for photo in tower.photos if coverage(report, photo) != "judged"]
        for tower in report.towers
    }
    known = {"tallies": tallies, "total": total(tallies.values()), "unjudged": unjudged, **strings}
    return _render(WORK_ORDER, report, **known, statuses=STATUS_LABELS, headline=headline(report))


def _render(name: str, report: Report, **values: Any) -> bytes:
    days = sorted({result.camera.time[:10] for result in report.photos.values() if result.camera.time})
    page = _templates.get_template(name).render(report=report, manifest=report.manifest, days=days, **values)
    return page.encode(errors="backslashreplace")


def page_data(report: Report) -> Json:
    """What the page's scripts are given. The review server sends the same records again when they change."""
    return {
        "statuses": STATUS_LABELS,
        "severities": SEVERITIES,
        "insulatorClasses": report.insulator_classes,
        **overview(report),
        "photos": [photo_record(report, result) for result in report.photos.values()],
        "findings": [finding_record(finding) for finding in report.findings.values()],
        "repairs": [repair_record(repair) for repair in report.repairs.values()],
        "towers": list(tower_rows(report)),
    }


def overview(report: Report) -> Json:
    tally = total(tower_tallies(report).values())
    return {"tally": vars(tally), "headline": headline(report), "gaps": gaps(report), "classes": report.defect_classes}


def photo_record(report: Report, result: PhotoResult) -> Json:
    camera = result.camera
    return _lean(
        {"id": result.photo, "status": report.status(result.photo), "problem": result.problem}
        | {"tower": report.tower_of[result.photo], "wasMarked": bool(result.defects) or None}
        | {"coverage": coverage(report, result.photo), "checked": result.photo in report.journal.checked or None}
        | {"width": result.width, "height": result.height, "preview": result.preview, "time": camera.time}
        | {"latitude": camera.latitude, "longitude": camera.longitude, "altitude": camera.altitude}
        | {"heading": camera.heading, "positionProblem": camera.position_problem}
    )


def finding_record(finding: Finding) -> Json:
    return _lean(vars(finding) | dict.fromkeys(("repair", "severity", "note")))


def repair_record(repair: Repair) -> Json:
    row = repair_row(repair)
    location = {name: row[name] for name in _LOCATION_FACTS} if repair.location else None
    findings = {"views": [view.id for view in repair.views], "members": [member.id for member in repair.members]}
    return _lean({name: row[name] for name in _REPAIR_FACTS} | findings | {"location": location})


def _lean(record: Json) -> Json:
    return {name: value for name, value in record.items() if value is not None and value != ""}
