"""review.jsonl: a line for each change that a reviewer made. Lines are only ever added."""

import json
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from insulator_plugins.errors import InsulatorError
from insulator_plugins.report.findings import Finding

JOURNAL, VERSION = "review.jsonl", 1
FINDINGS, CHECKED = "marks", "checked"  # As the file calls them.

# (FINDINGS, id) to a Finding's fields, and (CHECKED, photo) to True. None takes one back.
Entries = dict[tuple[str, str], Any]


class Change(NamedTuple):
    before: Entries
    after: Entries


class Journal:
    def __init__(self, report: Path) -> None:
        self.path = report / JOURNAL
        self.lock = FileLock(report / ".review.lock")  # Hold it from `catch_up` to `append`.
        self.changes: list[Change] = []
        self.entries: Entries = {}
        self.findings: dict[str, Finding] = {}
        self.checked: set[str] = set()
        self._length = 0
        self.catch_up()

    def catch_up(self) -> None:
        """Reads what was added, by any process. A last line that is cut was never reported as saved."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._length)
            for line in file:
                try:
                    if line.strip():
                        self._replay(json.loads(line))
                except InsulatorError:
                    raise
                except (AttributeError, KeyError, TypeError, ValueError) as error:
                    if not line.endswith(b"\n"):
                        return
                    raise InsulatorError(
                        f"{self.path} is damaged at line {len(self.changes) + 1}. It was left as it is."
                    ) from error
                self._length += len(line)

    def append(self, entries: Entries) -> None:
        """The change is on disk when this returns, and not at all if it raises."""
        record: dict[str, Any] = {"version": VERSION, "time": datetime.now().astimezone().isoformat(timespec="seconds")}
        for (kind, key), value in entries.items():
            record.setdefault(kind, {})[key] = value
        line = json.dumps(record).encode() + b"\n"
        is_new = not self.path.exists()
        with self.path.open("a+b", buffering=0) as file:
            file.truncate(self._length)
            file.seek(max(self._length - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                line = b"\n" + line
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._length)
                raise
        if is_new:
            _sync_folder(self.path.parent)
        self.catch_up()

    def _replay(self, record: dict[str, Any]) -> None:
        if record["version"] != VERSION:
            raise InsulatorError(f"{self.path} was made by a newer release of insulator-plugins. It was left as it is.")
        after = {(kind, key): value for kind in (FINDINGS, CHECKED) for key, value in record.get(kind, {}).items()}
        self.findings |= {id: Finding.from_json(stored) for id, stored in record.get(FINDINGS, {}).items() if stored}
        self.checked |= record.get(CHECKED, {}).keys()
        for kind, key in (entry for entry, value in after.items() if not value):
            if kind == FINDINGS:
                self.findings.pop(key, None)
            else:
                self.checked.discard(key)
        self.changes.append(Change({entry: self.entries.get(entry) for entry in after}, after))
        self.entries |= after


def _sync_folder(folder: Path) -> None:
    """A new file outlives a power cut only once its folder is synced. Windows neither needs nor allows that."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
