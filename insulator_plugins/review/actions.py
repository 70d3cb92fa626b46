"""What a reviewer can do. Each act returns the entries to add to the journal, and changes nothing itself."""

import inspect
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Json
from insulator_plugins.imaging.photos import Photo, PhotoFile
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import PhotoResult
from insulator_plugins.report.findings import SEVERITIES, TEXTS, VERDICTS, Assessment, Finding, make_id, one_of
from insulator_plugins.report.flight import open_original
from insulator_plugins.report.journal import CHECKED, FINDINGS, REPAIRS, TOWERS, Entries
from insulator_plugins.report.pictures import crop_around, picture_path
from insulator_plugins.report.repairs import Repair
from insulator_plugins.report.report import Report
from insulator_plugins.spelling import name_key

MAX_NOTE, MAX_LINE = 5000, 100

_SAME_DISC_IOU = 0.5  # A box that is moved further may be on another disc.
_UNSET: Any = object()


class Edit:
    """The findings and repairs as an act leaves them."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.findings: dict[str, Finding] = {}
        self.assessments: dict[str, Assessment | None] = {}

    def change(self, findings: Iterable[Finding], **fields: Any) -> None:
        for finding in findings:
            self.findings[finding.id] = replace(self.findings.get(finding.id, finding), **fields)

    def assess(self, repair: Repair, **fields: Any) -> None:
        """Also fixes the repair's id and views, since an id on a work order must last."""
        self.change([one for one in repair.members if not self.findings.get(one.id, one).repair], repair=repair.id)
        self.assessments[repair.id] = replace(self.assessments.get(repair.id) or repair.assessment, **fields)

    def set_verdict(self, repair: Repair, views: Sequence[Finding], verdict: str) -> None:
        """A verdict on all of a repair's views is on the repair. Rejecting some of them leaves its own as it is."""
        if verdict != "rejected":
            self.assess(repair, confirmed=verdict == "confirmed")
        elif set(repair.views) <= set(views):
            self.assess(repair, confirmed=False, rejected_with=tuple(view.id for view in repair.views))
        else:
            self.assess(repair, confirmed=repair.verdict == "confirmed")
        self.change(views, verdict=verdict)

    def split_off(self, repair: Repair, views: Sequence[Finding]) -> None:
        """The views form a repair about which nothing has been said yet."""
        self.assess(repair, confirmed=repair.verdict == "confirmed")
        self.change(views, repair=_new_id("R"), severity=None, note="")
        self.change([view for view in views if view.verdict == "confirmed"], verdict="unreviewed")

    def entries(self) -> Entries:
        findings = {(FINDINGS, id): vars(finding) for id, finding in self.findings.items()}
        return findings | {(REPAIRS, id): one and vars(one) for id, one in self.assessments.items()}


def judge(
    report: Report, ids: Any, verdict: Any = _UNSET, severity: Any = _UNSET, name: Any = _UNSET, **texts: Any
) -> Entries:
    """Sets the verdict or class of these findings, and the severity and `TEXTS` of their repairs."""
    findings, edit = _findings_of(report, ids), Edit(report)
    said: Json = {field: _text_of(field, text) for field, text in texts.items()}
    if severity is not _UNSET:
        said["severity"] = None if severity is None else _word_of("severity", severity, SEVERITIES)
    if said and not all(map(report.is_defect, findings)):
        raise InsulatorError(f"Only a defect has a {min(said)}.")
    if not said and verdict is name is _UNSET:
        raise InsulatorError("There is nothing to set.")
    by_repair = _by_repair(report, findings)
    for repair in by_repair:
        edit.assess(repair, **said)
    if name is not _UNSET:
        _set_class(edit, findings, _class_of(report, name))
    if verdict is not _UNSET:
        edit.change(findings, verdict=(verdict := _word_of("verdict", verdict, VERDICTS)))
        for repair, views in by_repair.items():
            edit.set_verdict(repair, views, verdict)
    return edit.entries()


def _set_class(edit: Edit, findings: list[Finding], name: str) -> None:
    report, is_defect = edit.report, name not in edit.report.insulator_classes
    for repair, views in _by_repair(report, findings).items():
        if name == repair.name:
            continue
        if not is_defect:
            edit.assess(repair, confirmed=repair.verdict == "confirmed")
            edit.change(views, repair=None)
        elif set(repair.views) <= set(views):
            edit.change(repair.members, name=name)
        else:  # They no longer show what the other views show.
            edit.split_off(repair, views)
    for string in findings:
        if is_defect and not report.is_defect(string):
            edit.change([string], repair=_new_id("R"), crop=string.crop or _with_crop(report, string).crop)
    edit.change(findings, name=name)


def move(report: Report, id: Any, box: Any) -> Entries:
    """Gives a finding another box."""
    (finding,) = _findings_of(report, [id])
    moved = replace(finding, box=_box_of(report.photos[finding.photo], box))
    if moved.box.iou(finding.box) < _SAME_DISC_IOU:
        moved = replace(moved, disc=None)
    return {(FINDINGS, id): vars(_with_crop(report, moved) if report.is_defect(finding) else moved)}


def draw(report: Report, photo: Any, name: Any, box: Any) -> Entries:
    """Adds a defect or an insulator that the model missed."""
    result = _photo_of(report, photo)
    finding = Finding(_new_id("D"), photo, _class_of(report, name), _box_of(result, box), verdict="confirmed")
    return {(FINDINGS, finding.id): vars(_with_crop(report, finding) if report.is_defect(finding) else finding)}


def merge(report: Report, ids: Any) -> Entries:
    """The repairs of these findings become one, with the id and class of the first, and all that was said of any."""
    repairs, edit = list(_by_repair(report, _defects_of(report, ids))), Edit(report)
    first, *others = repairs
    if not others:
        raise InsulatorError("These are one repair already.")
    if any(repair.verdict == "rejected" for repair in repairs):
        raise InsulatorError("A rejected repair is not merged. Confirm it first.")
    if len(towers := sorted({repair.tower for repair in repairs})) > 1:
        raise InsulatorError(f"These are at {towers[0]} and {towers[1]}. First move the photos to one tower.")
    for field in ("circuit", "phase"):
        if len(stated := {name_key(getattr(repair.assessment, field)) for repair in repairs} - {""}) > 1:
            raise InsulatorError(f"These have different {field}s: {' and '.join(sorted(stated))}. First correct one.")
    said = Assessment.joined([replace(one.assessment, confirmed=one.verdict == "confirmed") for one in repairs])
    edit.assess(first, **vars(said))
    for other in others:
        edit.change(other.members, repair=first.id, name=first.name)
        edit.assessments[other.id] = None
    if said.confirmed:
        edit.change([view for repair in repairs for view in repair.views], verdict="confirmed")
    return edit.entries()


def split(report: Report, ids: Any) -> Entries:
    """These findings leave their repair, and form a new one."""
    findings, edit = _defects_of(report, ids), Edit(report)
    repair, *others = _by_repair(report, findings)
    if others or set(repair.views) <= set(findings):
        raise InsulatorError("Only some of the views of one repair can be split off.")
    edit.split_off(repair, findings)
    return edit.entries()


def check(report: Report, photo: Any, checked: Any) -> Entries:
    """Checked means that the photo's boxes are right and complete, so it confirms those that are unreviewed."""
    _photo_of(report, photo)
    if not isinstance(checked, bool):
        raise InsulatorError("checked is true or false.")
    edit = Edit(report)
    for finding in report.defects if checked else ():
        if finding.photo == photo and finding.verdict == "unreviewed":
            edit.set_verdict(report.repair_of[finding.id], [finding], "confirmed")
    return edit.entries() | {(CHECKED, photo): checked or None}


def assign(report: Report, photos: Any, tower: Any) -> Entries:
    """Moves photos to a tower, or to a new one. A repair is at one tower, so views that move alone are split off."""
    if not isinstance(photos, list) or not photos or not all(isinstance(p, str) and p in report.photos for p in photos):
        raise InsulatorError("There is no such photo.")
    tower, edit = _known_or_new("tower", tower, [one.name for one in report.towers]), Edit(report)
    moving = set(photos)
    settled = [finding for finding in report.defects if finding.photo in moving and finding.repair]
    for repair, members in _by_repair(report, settled).items():
        if repair.tower != tower and set(members) & set(repair.views) and not set(repair.views) <= set(members):
            edit.split_off(repair, members)
    return edit.entries() | {(TOWERS, photo): tower for photo in photos}


def undo(report: Report, revision: Any) -> Entries:
    """Takes back the change of that number, from 1. Undoing an undo is a redo."""
    journal = report.journal
    if not isinstance(revision, int) or not 1 <= revision <= len(journal.changes):
        raise InsulatorError("There is no such change.")
    before, after = journal.changes[revision - 1]
    if any(journal.entries[entry] != value for entry, value in after.items()):
        raise InsulatorError("This was changed again in another window, so it is not undone.")
    return before


_ACTS: dict[str, Callable[..., Entries]] = {
    "judge": judge, "move": move, "draw": draw, "merge": merge, "split": split, "check": check, "assign": assign,
    "undo": undo,
}  # fmt: skip


def entries_for(report: Report, request: Json) -> Entries:
    """`request` names an `act` and gives its arguments. One that it does not take is refused, never dropped."""
    fields = dict(request)
    if (act := _ACTS.get(str(fields.pop("act", None)))) is None:
        raise InsulatorError("There is no such act.")
    _, *parameters = (one for one in inspect.signature(act).parameters.values() if one.kind != one.VAR_KEYWORD)
    known = [one.name for one in parameters] + list(TEXTS if act is judge else ())
    if unknown := fields.keys() - known:
        raise InsulatorError(f"{act.__name__} has no field {min(unknown)!r}. It takes {', '.join(known)}.")
    if missing := [one.name for one in parameters if one.default is one.empty and one.name not in fields]:
        raise InsulatorError(f"{act.__name__} needs {missing[0]}.")
    return act(report, **fields)


def _by_repair(report: Report, findings: Iterable[Finding]) -> dict[Repair, list[Finding]]:
    by_repair: dict[Repair, list[Finding]] = {}
    for finding in filter(report.is_defect, findings):
        by_repair.setdefault(report.repair_of[finding.id], []).append(finding)
    return by_repair


def _new_id(prefix: str) -> str:
    """By chance: a count of changes would come again once a line of the journal is deleted."""
    return make_id(prefix, secrets.token_hex())


def picture_of(report: Report, finding: Finding, string: Rect | None = None) -> bytes | None:
    """As `crop_around` makes it: from the original, or else from the preview, if either is at hand."""
    folder, result = report.folder, report.photos[finding.photo]
    if (file := open_original(folder, result)) is None and (preview := folder.picture(result.preview)):
        file = PhotoFile(preview)
    if file is None:
        return None
    scale = file.size[0] / (result.width or 1)
    return crop_around(finding.box.scaled(scale), Photo(file), string and string.scaled(scale))


def _with_crop(report: Report, finding: Finding) -> Finding:
    """For a box that was drawn or moved."""
    folder, result = report.folder, report.photos[finding.photo]
    if (jpeg := picture_of(report, finding)) is None:
        return replace(finding, crop=None)
    label = "-".join(map(str, finding.box))  # A new name, so that undo finds the old picture.
    path = picture_path(folder.origin(result).photo, label)
    folder.save_pictures({path: jpeg})
    return replace(finding, crop=path)


def _findings_of(report: Report, ids: Any) -> list[Finding]:
    if not isinstance(ids, list) or not ids or not all(isinstance(id, str) and id in report.findings for id in ids):
        raise InsulatorError("There is no such finding.")
    return [report.findings[id] for id in dict.fromkeys(ids)]


def _defects_of(report: Report, ids: Any) -> list[Finding]:
    findings = _findings_of(report, ids)
    if not all(map(report.is_defect, findings)):
        raise InsulatorError("Only defects are merged or split.")
    return findings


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
    return _known_or_new("class", name, [*report.insulator_classes, *report.defect_classes])


def _known_or_new(field: str, name: Any, known: Iterable[str]) -> str:
    """A known name in its own spelling, or a new one."""
    if name in (known := list(known)):
        return name
    if not (name := _text_of(field, name)):
        raise InsulatorError(f"A {field} needs a name.")
    return {name_key(one): one for one in known}.get(name_key(name), name)


def _text_of(field: str, text: Any) -> str:
    if field == "note":
        if not isinstance(text, str) or len(text) > MAX_NOTE:
            raise InsulatorError(f"A note is text of up to {MAX_NOTE:,} characters.")
        return text
    if not isinstance(text, str) or len(text) > MAX_LINE or not (text := " ".join(text.split())).isprintable():
        raise InsulatorError(f"The {field} is one line of up to {MAX_LINE} characters.")
    return text


def _word_of(field: str, word: Any, allowed: Sequence[str]) -> str:
    try:
        return one_of(field, word, allowed)
    except ValueError as error:
        raise InsulatorError(f"The {error}.") from error
