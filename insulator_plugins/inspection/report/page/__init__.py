"""The report's two pages. Each is one file with its scripts, style and data inside, beside the pictures."""

from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from insulator_plugins.inspection.report.page.data import page_data
from insulator_plugins.inspection.report.results import STATUS_LABELS, Json
from insulator_plugins.inspection.report.rows import repair_row
from insulator_plugins.inspection.report.survey.survey import Survey
from insulator_plugins.inspection.report.survey.tally import counted, coverage, total, tower_tallies, work_list

PAGE, WORK_ORDER = "index.html", "work_order.html"

_templates = Environment(
    loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_templates.filters["counted"] = counted


def render_page(survey: Survey, review: Json | None = None) -> bytes:
    """With `review`, the server's state, the page can edit."""
    failed = [result for result in survey.photos.values() if result.problem]
    return _render(PAGE, survey, data=page_data(survey) | {"review": review}, failed=failed)


def render_work_order(survey: Survey) -> bytes:
    tallies = tower_tallies(survey)
    repairs = {tower: list(own) for tower, own in groupby(work_list(survey), lambda repair: repair.tower)}
    unjudged = {
        tower.name: [survey.photos[photo] for photo in tower.photos if coverage(survey, photo) != "judged"]
        for tower in survey.towers
    }
    known = {"tallies": tallies, "total": total(tallies.values()), "repairs": repairs, "unjudged": unjudged}
    return _render(WORK_ORDER, survey, **known, repair_row=repair_row, statuses=STATUS_LABELS)


def _render(name: str, survey: Survey, **values: Any) -> bytes:
    days = sorted({result.camera.time[:10] for result in survey.photos.values() if result.camera.time})
    page = _templates.get_template(name).render(survey=survey, manifest=survey.manifest, days=days, **values)
    return page.encode(errors="backslashreplace")
