"""What a reviewer can do. Each act returns the entries to add to the journal, and changes nothing itself."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Json
from insulator_plugins.imaging.photos import Photo, PhotoFile
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import PhotoResult
from insulator_plugins.report.findings import SEVERITIES, VERDICTS, Finding, make_id
from insulator_plugins.report.flight import open_original
from insulator_plugins.report.journal import CHECKED, FINDINGS, Entries
from insulator_plugins.report.pictures import crop_around, picture_path
from insulator_plugins.report.report import Report
from insulator_plugins.spelling import name_key

MAX_NOTE, MAX_NAME = 5000, 100

_SAME_DISC_IOU = 0.5  # A box that is moved further may be on another disc.


def judge(report: Report, request: Json) -> Entries:
    """Sets a verdict, severity, note or class."""
    findings, fields = _findings_of(report, request.get("ids")), _judgement_of(report, request)
    changed = _settled(report, findings)
    for finding in findings:
        changed[finding.id] = new = replace(changed[finding.id], **fields)
        if new.name == finding.name:
            continue
        repair = report.repair_of.get(finding.id)
        if not report.is_defect(new):
            changed[finding.id] = replace(new, repair=None)
        elif not repair or not set(repair.views) <= set(findings):  # It no longer shows what the other views show.
            new = new if new.crop else _with_crop(report, new)
            changed[finding.id] = replace(new, repair=_new_id("R", report, finding.id))
    return _entries(changed.values())


def move(report: Report, request: Json) -> Entries:
    (finding,) = _findings_of(report, [request.get("id")])
    moved = replace(finding, box=_box_of(report.photos[finding.photo], request.get("box")))
    if moved.box.iou(finding.box) < _SAME_DISC_IOU:
        moved = replace(moved, disc=None)
    return _entries([_with_crop(report, moved) if report.is_defect(finding) else moved])


def draw(report: Report, request: Json) -> Entries:
    photo, name = _photo_of(report, request.get("photo")), _class_of(report, request.get("name"))
    box = _box_of(photo, request.get("box"))
    finding = Finding(_new_id("D", report, photo.photo), photo.photo, name, box, verdict="confirmed")
    return _entries([_with_crop(report, finding) if report.is_defect(finding) else finding])


def merge(report: Report, request: Json) -> Entries:
    """The repairs of these findings become one, with the id and class of the first."""
    findings = _defects(report, request)
    first, *others = (report.repair_of[finding.id] for finding in findings)
    moved = {view.id: replace(view, repair=first.id, name=first.name) for other in others for view in other.views}
    return _entries((_settled(report, findings) | moved).values())


def split(report: Report, request: Json) -> Entries:
    """These findings leave their repair, and form a new one."""
    findings = _defects(report, request)
    repair = report.repair_of[findings[0].id]
    if not set(findings) < set(repair.members):
        raise InsulatorError("Only some of the views of one repair can be split off.")
    id = _new_id("R", report, repair.id)
    moved = {finding.id: replace(finding, repair=id) for finding in findings}
    return _entries((_settled(report, findings) | moved).values())


def check(report: Report, request: Json) -> Entries:
    """Checked means that the photo's boxes are right and complete, so it confirms those that are unreviewed."""
    photo = _photo_of(report, request.get("photo")).photo
    if not request.get("checked"):
        return {(CHECKED, photo): None}
    findings = [finding for finding in report.defects if finding.photo == photo and finding.verdict == "unreviewed"]
    changed = _settled(report, findings)
    changed |= {finding.id: replace(changed[finding.id], verdict="confirmed") for finding in findings}
    return _entries(changed.values()) | {(CHECKED, photo): True}


def undo(report: Report, request: Json) -> Entries:
    revision, journal = request.get("revision"), report.journal
    if not isinstance(revision, int) or not 1 <= revision <= len(journal.changes):
        raise InsulatorError("There is no such change.")
    before, after = journal.changes[revision - 1]
    if any(journal.entries[entry] != value for entry, value in after.items()):
        raise InsulatorError("This was changed again in another window, so it is not undone.")
    return before


ACTS: dict[str, Callable[[Report, Json], Entries]] = {
    act.__name__: act for act in (judge, move, draw, merge, split, check, undo)
}


def _settled(report: Report, findings: list[Finding]) -> dict[str, Finding]:
    """These findings, and the other views of their repairs, fixed to those repairs: an id on a work order must last."""
    repairs = dict.fromkeys(report.repair_of[finding.id] for finding in findings if finding.id in report.repair_of)
    fixed = {one.id: replace(one, repair=repair.id) for repair in repairs for one in repair.members if not one.repair}
    return {finding.id: finding for finding in findings} | fixed


def _defects(report: Report, request: Json) -> list[Finding]:
    findings = _findings_of(report, request.get("ids"))
    if not all(map(report.is_defect, findings)):
        raise InsulatorError("Only defects are merged or split.")
    return findings


def _new_id(prefix: str, report: Report, origin: str) -> str:
    return make_id(prefix, origin, len(report.journal.changes))


def _entries(findings: Iterable[Finding]) -> Entries:
    return {(FINDINGS, finding.id): vars(finding) for finding in findings}


def _with_crop(report: Report, finding: Finding) -> Finding:
    """A picture for a box that was drawn or moved: from the original, or else from the preview."""
    folder, result = report.folder, report.photos[finding.photo]
    if file := open_original(folder, result):
        jpeg = crop_around(finding.box, Photo(file))
    elif preview := folder.picture(result.preview):
        photo = Photo(PhotoFile(preview))
        jpeg = crop_around(finding.box.scaled(photo.area.width / (result.width or 1)), photo)
    else:
        return replace(finding, crop=None)
    path = picture_path(finding.photo, "-".join(map(str, finding.box)))  # A new name, so that undo finds the old one.
    folder.save_pictures({path: jpeg})
    return replace(finding, crop=path)


def _findings_of(report: Report, ids: Any) -> list[Finding]:
    if not isinstance(ids, list) or not ids or not all(isinstance(id, str) and id in report.findings for id in ids):
        raise InsulatorError("There is no such finding.")
    return [report.findings[id] for id in dict.fromkeys(ids)]


def _photo_of(report: Report, name: Any) -> PhotoResult:
    if not isinstance(name, str) or name not in report.photos or report.photos[name].problem:
        raise InsulatorError("There is no such photo among those that were inspected.")
    return report.photos[name]


def _box_of(photo: PhotoResult, edges: Any) -> Rect:
    if not isinstance(edges, list) or [type(edge) for edge in edges] != [int] * 4:
        raise InsulatorError("A box is four whole numbers.")
    box = Rect(*edges) & Rect(0, 0, photo.width or 0, photo.height or 0)
    if min(box.width, box.height) < 2:
        raise InsulatorError("The box is too small, or outside the photo.")
    return box


def _class_of(report: Report, name: Any) -> str:
    """A known class in its own spelling, or a new one."""
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or len(name) > MAX_NAME:
        raise InsulatorError(f"A class is one line of up to {MAX_NAME} characters.")
    known = {name_key(known): known for known in (*report.insulator_classes, *report.defect_classes)}
    return known.get(name_key(name), name.strip())


def _judgement_of(report: Report, request: Json) -> Json:
    """The fields of a finding that the request sets, besides its box."""
    fields = {name: request[name] for name in ("verdict", "severity", "note") if name in request}
    if fields.get("verdict", VERDICTS[0]) not in VERDICTS or fields.get("severity") not in (None, *SEVERITIES):
        raise InsulatorError("There is no such verdict or severity.")
    if not isinstance(note := fields.get("note", ""), str) or len(note) > MAX_NOTE:
        raise InsulatorError(f"A note is text of up to {MAX_NOTE:,} characters.")
    return fields | ({"name": _class_of(report, request["name"])} if "name" in request else {})
