"""One review in progress: it saves acts, and tells each window what has changed since it last asked."""

import secrets
from collections import Counter
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.inspection.report.folder import MANIFEST, ReportFolder
from insulator_plugins.inspection.report.page.data import mark_record, overview, photo_record, repair_record
from insulator_plugins.inspection.report.results import Json
from insulator_plugins.inspection.report.rows import tower_rows
from insulator_plugins.inspection.report.survey.journal import CHECKED, MARKS, Entries
from insulator_plugins.inspection.report.survey.marks import Mark
from insulator_plugins.inspection.report.survey.survey import TOWER_LIST, Survey
from insulator_plugins.inspection.review.acts import ACTS


class Conflict(InsulatorError):
    """Saving would replace what was set in another window."""


class Desk:
    """Not for several threads at once. A revision is the number of changes in the journal."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._open()

    def _open(self) -> None:
        self._run = self._last_run()
        self.survey = Survey(ReportFolder(self.folder))
        self.edition = secrets.token_hex(4)  # A window of another edition lacks photos or towers, and must reload.
        self._shown = self.revision
        self._repairs_changed: dict[str, int] = {}

    @property
    def revision(self) -> int:
        return len(self.survey.journal.changes)

    def catch_up(self) -> None:
        """With a new run of `inspect`, and with the changes of another server."""
        if self._run != self._last_run():
            self._open()
        self.survey.journal.catch_up()
        if self._shown != self.revision:
            old = self.survey.repairs
            self.survey.update()
            self._repairs_changed |= {id: self.revision for id, _ in old.items() ^ self.survey.repairs.items()}
            self._shown = self.revision

    def save(self, request: Json, seen: int) -> Json:
        """`seen` is the revision that the reviewer was looking at. Returns what the window needs to undo the act."""
        if (act := ACTS.get(str(request.get("act")))) is None:
            raise InsulatorError("There is no such act.")
        self.catch_up()
        with self.survey.journal.lock:
            self.catch_up()
            entries = act(self.survey, request)
            self._check_unseen(entries, seen)
            self._check_one_view_a_photo(entries)
            self.survey.journal.append(entries)
            saved = {"saved": self.revision, "touched": [key for kind, key in entries if kind == MARKS]}
            self.catch_up()
        return saved

    def news(self, since: int) -> Json:
        survey, state = self.survey, {"edition": self.edition, "revision": self.revision}
        touched = dict.fromkeys(entry for change in survey.journal.changes[since:] for entry in change.after)
        if not touched:
            return state
        marks = {id: survey.marks.get(id) for kind, id in touched if kind == MARKS}
        repairs = {id: survey.repairs.get(id) for id, revision in self._repairs_changed.items() if revision > since}
        photos = (survey.photos[name] for kind, name in touched if kind == CHECKED and name in survey.photos)
        changes = {
            "marks": {id: mark and mark_record(mark) for id, mark in marks.items()},
            "repairs": {id: repair and repair_record(repair) for id, repair in repairs.items()},
            "photos": {photo.photo: photo_record(survey, photo) for photo in photos},
            "towers": {row["tower"]: row for row in tower_rows(survey) if row["photos"]},
        }
        return state | {"changes": changes, "overview": overview(survey)}

    def _check_unseen(self, entries: Entries, seen: int) -> None:
        """Two windows may set different fields of one finding, but not the same."""
        as_seen: Entries = {}
        for change in reversed(self.survey.journal.changes[seen:]):
            as_seen |= change.before
        for kind, id in entries.keys() & as_seen.keys():
            if kind == MARKS:
                then, new = (self._mark(id, state[kind, id]) for state in (as_seen, entries))
                marks = [vars(mark) for mark in (then, self.survey.marks.get(id), new) if mark]
                if len(marks) == 3 and any(marks[0][key] != now != marks[2][key] for key, now in marks[1].items()):
                    raise Conflict("This was changed in another window. Look at it again, and repeat if you mean it.")

    def _check_one_view_a_photo(self, entries: Entries) -> None:
        changed = {id: self._mark(id, stored) for (kind, id), stored in entries.items() if kind == MARKS}
        repairs = {mark.repair for mark in changed.values() if mark and mark.repair} & self.survey.repairs.keys()
        marks = {mark.id: mark for id in repairs for mark in self.survey.repairs[id].members} | changed
        views = Counter(
            (mark.repair, mark.photo) for mark in marks.values() if mark and mark.repair and mark.verdict != "rejected"
        )
        if twice := [photo for (_, photo), count in views.items() if count > 1]:
            raise InsulatorError(f"{twice[0]} shows these as two defects. Reject one of its boxes, or split it off.")

    def _mark(self, id: str, stored: Json | None) -> Mark | None:
        return Mark.from_json(stored) if stored else self.survey.model_marks.get(id)

    def _last_run(self) -> list[int]:
        files = (self.folder / name for name in (MANIFEST, "photos.json", TOWER_LIST))
        return [file.stat().st_mtime_ns for file in files if file.exists()]
