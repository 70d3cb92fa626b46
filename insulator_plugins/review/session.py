"""One review in progress: it saves acts, and tells each window what has changed since it last asked."""

import hashlib
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Json, staged_file
from insulator_plugins.report.export import KEPT, export_report
from insulator_plugins.report.findings import Assessment, Finding
from insulator_plugins.report.journal import CHECKED, FINDINGS, JOURNAL, REPAIRS, TOWERS, Entries, JournalRewritten
from insulator_plugins.report.page import finding_record, overview, photo_record, repair_record
from insulator_plugins.report.poses import POSES
from insulator_plugins.report.report import Report
from insulator_plugins.report.store import LISTING, MANIFEST, ReportFolder
from insulator_plugins.report.tables import tower_rows
from insulator_plugins.report.tower_files import TowerList
from insulator_plugins.report.towers import TOWER_LIST
from insulator_plugins.review.actions import entries_for


class Conflict(InsulatorError):
    """Saving would replace what was set in another window."""


class Session:
    """Not for several threads at once. A revision is the number of changes in the journal.

    Args:
        on_change: is called whenever the report has changed, by an act or from outside.
        warn: is given what the user must be told.
    """

    def __init__(
        self, folder: Path, on_change: Callable[[], None] = lambda: None, warn: Callable[[str], None] = print
    ) -> None:
        self.folder, self._on_change, self._warn = folder, on_change, warn
        self.history = secrets.token_hex(4)  # Revisions of another history are of other changes.
        self._open()

    def _open(self) -> None:
        run = self._last_run()
        self.report, self._run = Report(ReportFolder(self.folder)), run
        self.edition = secrets.token_hex(4)  # A window of another edition lacks photos or towers, and must reload.
        self._shown = self.revision
        self._repairs_changed: dict[str, int] = {}

    @property
    def revision(self) -> int:
        return len(self.report.journal.changes)

    def catch_up(self) -> None:
        """With a new run of `inspect`, the changes of another server, and an edit of the journal."""
        state = self.edition, self._shown
        try:
            self.report.journal.catch_up()
        except JournalRewritten as error:
            self._keep_journal(error)
            self.history = secrets.token_hex(4)
            self._open()
        if self._run != self._last_run():
            self._open()
        if self._shown != self.revision:
            old = self.report.repairs
            self.report.update()
            self._repairs_changed |= {id: self.revision for id, _ in old.items() ^ self.report.repairs.items()}
            self._shown = self.revision
        if state != (self.edition, self._shown):
            self._on_change()

    def _keep_journal(self, error: JournalRewritten) -> None:
        """The edit may have been an accident, and what it removed is now only in memory."""
        content = self.report.journal.content
        copy = self.folder / KEPT / f"review-{hashlib.sha256(content).hexdigest()[:8]}.jsonl"
        if not copy.exists():
            with staged_file(copy) as draft:
                draft.write_bytes(content)
            self._warn(f"{error} The review goes on from there. What it held before is kept as {copy}.")

    def save(self, request: Json, seen: int, history: str | None = None) -> Json:
        """Does an act, and returns what the window needs to undo it.

        `seen` and `history` say which revision the reviewer was looking at.
        """
        self.catch_up()
        with self.report.journal.lock:
            self.catch_up()
            if request.get("act") == "undo" and history not in (None, self.history):
                raise InsulatorError(f"{JOURNAL} was changed by another program, so this is not undone.")
            entries = entries_for(self.report, request)
            self._check_unseen(entries, seen)
            self._check_one_view_a_photo(entries)
            self.report.journal.append(entries)
            saved = {"saved": self.revision, "touched": [key for kind, key in entries if kind == FINDINGS]}
            self.catch_up()
        return saved

    def news(self, since: int) -> Json:
        """The records that have changed after a revision. None stands for one that is gone."""
        report, state = self.report, {"edition": self.edition, "history": self.history, "revision": self.revision}
        touched = dict.fromkeys(entry for change in report.journal.changes[since:] for entry in change.after)
        if not touched:
            return state
        findings = {id: report.findings.get(id) for kind, id in touched if kind == FINDINGS}
        repairs = {id: report.repairs.get(id) for id, revision in self._repairs_changed.items() if revision > since}
        names = {name for kind, name in touched if kind in (CHECKED, TOWERS) and name in report.photos}
        names |= {finding.photo for finding in findings.values() if finding}
        rows, with_repairs = list(tower_rows(report)), {repair.tower for repair in report.repairs.values()}
        changes = {
            "findings": {id: finding and finding_record(finding) for id, finding in findings.items()},
            "repairs": {id: repair and repair_record(repair) for id, repair in repairs.items()},
            "photos": {name: photo_record(report, report.photos[name]) for name in names},
            "towers": {row["tower"]: row for row in rows if row["photos"] or row["tower"] in with_repairs},
        }
        regrouped = {"towers": rows} if any(kind == TOWERS for kind, _ in touched) else {}
        return state | {"changes": changes, "overview": overview(report) | regrouped}

    def _check_unseen(self, entries: Entries, seen: int) -> None:
        """Two windows may set different fields of one finding or repair, but not the same."""
        as_seen: Entries = {}
        for change in reversed(self.report.journal.changes[seen:]):
            as_seen |= change.before
        for entry in entries.keys() & as_seen.keys():
            states = (as_seen, self.report.journal.entries, entries)
            then, now, new = (self._fields(*entry, state[entry]) for state in states)
            if then and new and any(then[name] != value != new[name] for name, value in now.items()):
                raise Conflict("This was changed in another window. Look at it again, and repeat if you mean it.")

    def _fields(self, kind: str, key: str, stored: Any) -> Json:
        if kind == FINDINGS:
            return vars(finding) if (finding := self._finding(key, stored)) else {}
        return vars(Assessment.from_json(stored or {})) if kind == REPAIRS else {kind: stored}

    def _check_one_view_a_photo(self, entries: Entries) -> None:
        changed = {id: self._finding(id, stored) for (kind, id), stored in entries.items() if kind == FINDINGS}
        repairs = {one.repair for one in changed.values() if one and one.repair} & self.report.repairs.keys()
        findings = {one.id: one for id in repairs for one in self.report.repairs[id].members} | changed
        views = Counter(
            (one.repair, one.photo) for one in findings.values() if one and one.repair and one.verdict != "rejected"
        )
        if twice := [photo for (_, photo), count in views.items() if count > 1]:
            raise InsulatorError(f"{twice[0]} shows these as two defects. Reject one of its boxes, or split it off.")

    def _finding(self, id: str, stored: Json | None) -> Finding | None:
        return Finding.from_json(stored) if stored else self.report.model_findings.get(id)

    def _last_run(self) -> list[int]:
        files = (self.folder / name for name in (MANIFEST, LISTING, TOWER_LIST, POSES))
        return [file.stat().st_mtime_ns for file in files if file.exists()]


class Exporter:
    """Keeps the report's pages and tables up with a review, without making the reviewer wait."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._is_stale = True
        self._pause = 2.0  # Seconds from a change to the export. It grows with the report.

    def soon(self) -> None:
        self._is_stale = True
        if self._timer is None:  # It is never put off, so a reviewer who does not pause is followed too.
            self._timer = timer = threading.Timer(self._pause, self._after_the_pause)
            timer.daemon = True
            timer.start()

    def _after_the_pause(self) -> None:
        self._timer = None
        self.now()

    def now(self, towers: TowerList | None = None) -> list[str]:
        """Returns the warnings about files that stay out of date. The next call tries those again."""
        with self._lock:
            if not self._is_stale:
                return []
            self._is_stale, start = False, time.monotonic()
            try:
                _, warnings, unwritten = export_report(ReportFolder(self._folder), towers)
            except (InsulatorError, OSError) as error:
                warnings, unwritten = [], [f"The pages and tables are out of date ({error}). No saved change is lost."]
            self._pause = max(self._pause, 5 * (time.monotonic() - start))
            for warning in (*warnings, *unwritten):
                self._warn(warning)
            self._is_stale |= bool(unwritten)
            return unwritten
