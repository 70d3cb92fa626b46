"""One review in progress: it saves acts, and tells each window what has changed since it last asked."""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Json
from insulator_plugins.imaging.earth import Place
from insulator_plugins.report.export import export_report
from insulator_plugins.report.findings import Finding
from insulator_plugins.report.journal import CHECKED, FINDINGS, Entries
from insulator_plugins.report.page import finding_record, overview, photo_record, repair_record
from insulator_plugins.report.report import Report
from insulator_plugins.report.store import LISTING, MANIFEST, ReportFolder
from insulator_plugins.report.tables import tower_rows
from insulator_plugins.report.towers import TOWER_LIST
from insulator_plugins.review.actions import ACTS


class Conflict(InsulatorError):
    """Saving would replace what was set in another window."""


class Session:
    """Not for several threads at once. A revision is the number of changes in the journal."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._open()

    def _open(self) -> None:
        self._run = self._last_run()
        self.report = Report(ReportFolder(self.folder))
        self.edition = secrets.token_hex(4)  # A window of another edition lacks photos or towers, and must reload.
        self._shown = self.revision
        self._repairs_changed: dict[str, int] = {}

    @property
    def revision(self) -> int:
        return len(self.report.journal.changes)

    def catch_up(self) -> None:
        """With a new run of `inspect`, and with the changes of another server."""
        if self._run != self._last_run():
            self._open()
        self.report.journal.catch_up()
        if self._shown != self.revision:
            old = self.report.repairs
            self.report.update()
            self._repairs_changed |= {id: self.revision for id, _ in old.items() ^ self.report.repairs.items()}
            self._shown = self.revision

    def save(self, request: Json, seen: int) -> Json:
        """`seen` is the revision that the reviewer was looking at. Returns what the window needs to undo the act."""
        if (act := ACTS.get(str(request.get("act")))) is None:
            raise InsulatorError("There is no such act.")
        self.catch_up()
        with self.report.journal.lock:
            self.catch_up()
            entries = act(self.report, request)
            self._check_unseen(entries, seen)
            self._check_one_view_a_photo(entries)
            self.report.journal.append(entries)
            saved = {"saved": self.revision, "touched": [key for kind, key in entries if kind == FINDINGS]}
            self.catch_up()
        return saved

    def news(self, since: int) -> Json:
        report, state = self.report, {"edition": self.edition, "revision": self.revision}
        touched = dict.fromkeys(entry for change in report.journal.changes[since:] for entry in change.after)
        if not touched:
            return state
        findings = {id: report.findings.get(id) for kind, id in touched if kind == FINDINGS}
        repairs = {id: report.repairs.get(id) for id, revision in self._repairs_changed.items() if revision > since}
        photos = (report.photos[name] for kind, name in touched if kind == CHECKED and name in report.photos)
        changes = {
            "findings": {id: finding and finding_record(finding) for id, finding in findings.items()},
            "repairs": {id: repair and repair_record(repair) for id, repair in repairs.items()},
            "photos": {photo.photo: photo_record(report, photo) for photo in photos},
            "towers": {row["tower"]: row for row in tower_rows(report) if row["photos"]},
        }
        return state | {"changes": changes, "overview": overview(report)}

    def _check_unseen(self, entries: Entries, seen: int) -> None:
        """Two windows may set different fields of one finding, but not the same."""
        as_seen: Entries = {}
        for change in reversed(self.report.journal.changes[seen:]):
            as_seen |= change.before
        for kind, id in entries.keys() & as_seen.keys():
            if kind != FINDINGS:
                continue
            then, new = (self._finding(id, state[kind, id]) for state in (as_seen, entries))
            now = self.report.findings.get(id)
            if then and now and new and any(vars(then)[key] != one != vars(new)[key] for key, one in vars(now).items()):
                raise Conflict("This was changed in another window. Look at it again, and repeat if you mean it.")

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
        files = (self.folder / name for name in (MANIFEST, LISTING, TOWER_LIST))
        return [file.stat().st_mtime_ns for file in files if file.exists()]


class Exporter:
    """Keeps the report's pages and tables up with a review, without making the reviewer wait."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._is_stale = True
        self._pause = 2.0  # Seconds without a change. It grows with the report.

    def soon(self) -> None:
        self._is_stale = True
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(self._pause, self.now)
        self._timer.daemon = True
        self._timer.start()

    def now(self, towers: dict[str, Place] | None = None) -> list[str]:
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
