"""What a reviewer can do. Each act returns the entries to add to the journal, and changes nothing itself."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from insulator_plugins.errors import InsulatorError
from insulator_plugins.inspection.report.results import Json
from insulator_plugins.inspection.report.survey.journal import CHECKED, MARKS, Entries
from insulator_plugins.inspection.report.survey.marks import Mark, make_id
from insulator_plugins.inspection.report.survey.survey import Survey
from insulator_plugins.inspection.review.originals import with_crop
from insulator_plugins.inspection.review.requests import box_of, class_of, judgement_of, marks_of, photo_of


def judge(survey: Survey, request: Json) -> Entries:
    """Sets a verdict, severity, note or class."""
    marks, fields = marks_of(survey, request.get("ids")), judgement_of(survey, request)
    changed = _settled(survey, marks)
    for mark in marks:
        changed[mark.id] = new = replace(changed[mark.id], **fields)
        if new.name == mark.name:
            continue
        repair = survey.repair_of.get(mark.id)
        if not survey.is_defect(new):
            changed[mark.id] = replace(new, repair=None)
        elif not repair or not set(repair.views) <= set(marks):  # It no longer shows what the other views show.
            new = new if new.crop else with_crop(survey, new)
            changed[mark.id] = replace(new, repair=_new_id("R", survey, mark.id))
    return _entries(changed.values())


def move(survey: Survey, request: Json) -> Entries:
    (mark,) = marks_of(survey, [request.get("id")])
    moved = replace(mark, box=box_of(survey.photos[mark.photo], request.get("box")))
    return _entries([with_crop(survey, moved) if survey.is_defect(mark) else moved])


def draw(survey: Survey, request: Json) -> Entries:
    photo, name = photo_of(survey, request.get("photo")), class_of(survey, request.get("name"))
    box = box_of(photo, request.get("box"))
    mark = Mark(_new_id("D", survey, photo.photo), photo.photo, name, box, verdict="confirmed")
    return _entries([with_crop(survey, mark) if survey.is_defect(mark) else mark])


def merge(survey: Survey, request: Json) -> Entries:
    """The repairs of these findings become one, with the id and class of the first."""
    marks = _defects(survey, request)
    first, *others = (survey.repair_of[mark.id] for mark in marks)
    moved = {view.id: replace(view, repair=first.id, name=first.name) for other in others for view in other.views}
    return _entries((_settled(survey, marks) | moved).values())


def split(survey: Survey, request: Json) -> Entries:
    """These findings leave their repair, and form a new one."""
    marks = _defects(survey, request)
    repair = survey.repair_of[marks[0].id]
    if not set(marks) < set(repair.members):
        raise InsulatorError("Only some of the views of one repair can be split off.")
    id = _new_id("R", survey, repair.id)
    return _entries((_settled(survey, marks) | {mark.id: replace(mark, repair=id) for mark in marks}).values())


def check(survey: Survey, request: Json) -> Entries:
    """Checked means that the photo's boxes are right and complete, so it confirms those that are unreviewed."""
    photo = photo_of(survey, request.get("photo")).photo
    if not request.get("checked"):
        return {(CHECKED, photo): None}
    marks = [mark for mark in survey.defects if mark.photo == photo and mark.verdict == "unreviewed"]
    changed = _settled(survey, marks)
    changed |= {mark.id: replace(changed[mark.id], verdict="confirmed") for mark in marks}
    return _entries(changed.values()) | {(CHECKED, photo): True}


def undo(survey: Survey, request: Json) -> Entries:
    revision, journal = request.get("revision"), survey.journal
    if not isinstance(revision, int) or not 1 <= revision <= len(journal.changes):
        raise InsulatorError("There is no such change.")
    before, after = journal.changes[revision - 1]
    if any(journal.entries[entry] != value for entry, value in after.items()):
        raise InsulatorError("This was changed again in another window, so it is not undone.")
    return before


ACTS: dict[str, Callable[[Survey, Json], Entries]] = {
    act.__name__: act for act in (judge, move, draw, merge, split, check, undo)
}


def _settled(survey: Survey, marks: list[Mark]) -> dict[str, Mark]:
    """These marks, and the other views of their repairs, fixed to those repairs: an id on a work order must last."""
    repairs = dict.fromkeys(survey.repair_of[mark.id] for mark in marks if mark.id in survey.repair_of)
    fixed = {one.id: replace(one, repair=repair.id) for repair in repairs for one in repair.members if not one.repair}
    return {mark.id: mark for mark in marks} | fixed


def _defects(survey: Survey, request: Json) -> list[Mark]:
    marks = marks_of(survey, request.get("ids"))
    if not all(map(survey.is_defect, marks)):
        raise InsulatorError("Only defects are merged or split.")
    return marks


def _new_id(prefix: str, survey: Survey, origin: str) -> str:
    return make_id(prefix, origin, len(survey.journal.changes))


def _entries(marks: Iterable[Mark]) -> Entries:
    return {(MARKS, mark.id): vars(mark) for mark in marks}
