"""review.jsonl: a line for each change that a reviewer made. We only ever add lines, but others may edit the file."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Json
from insulator_plugins.report.findings import Assessment, Finding

JOURNAL, VERSION = "review.jsonl", 2  # Version 2 only added kinds of entry.
KINDS = FINDINGS, REPAIRS, CHECKED, TOWERS = "marks", "repairs", "checked", "towers"  # As the file calls them.

# (FINDINGS, id) to a Finding's fields, (REPAIRS, id) to an Assessment's, (CHECKED, photo) to True, and
# (TOWERS, photo) to the tower that it was moved to. None takes one back.
Entries = dict[tuple[str, str], Any]


class Change(NamedTuple):
    before: Entries
    after: Entries


class JournalRewritten(InsulatorError):
    """The file no longer begins with what was read from it."""


class Journal:
    """A report's review.

    Args:
        renamed: each photo's name now, by the name under which it was inspected. The file keeps to the latter.
    """

    def __init__(self, report: Path, renamed: Mapping[str, str]) -> None:
        self.path = report / JOURNAL
        self.lock = FileLock(report / ".review.lock")  # Hold it from `catch_up` to `append`.
        self.changes: list[Change] = []
        self.entries: Entries = {}
        self.findings: dict[str, Finding] = {}
        self.assessments: dict[str, Assessment] = {}
        self.checked: set[str] = set()
        self.towers: dict[str, str] = {}
        self.content = bytearray()  # What has been read.
        self._renamed, self._first_names = renamed, {now: first for first, now in renamed.items()}
        self.catch_up()

    def catch_up(self) -> None:
        """Reads what was added, by any process. A last line that is cut was never reported as saved."""
        for line in BytesIO(self._added()):
            try:
                if record := line.rpartition(b"\0")[2].strip():  # A power cut can leave zeros in place of lines.
                    self._replay(json.loads(record))
            except InsulatorError:
                raise
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                if isinstance(error, json.JSONDecodeError) and not line.endswith(b"\n"):
                    return
                number = self.content.count(b"\n") + 1
                cause = getattr(error, "msg", f"{error} is missing" if isinstance(error, KeyError) else error)
                raise InsulatorError(
                    f"{self.path} is damaged at line {number} ({cause}). It was left as it is. "
                    "Correct or delete that line."
                ) from error
            self.content += line

    def append(self, entries: Entries) -> None:
        """The change is on disk when this returns, and not at all if it raises."""
        record: Json = {"version": VERSION, "time": datetime.now().astimezone().isoformat(timespec="seconds")}
        for (kind, key), value in _with_photo_names(entries, self._first_names).items():
            record.setdefault(kind, {})[key] = value
        line = json.dumps(record).encode() + b"\n"
        if self.content and not self.content.endswith(b"\n"):
            line = b"\n" + line
        self.catch_up()  # If the file has become shorter, truncating would pad it.
        is_new = not self.path.exists()
        with self.path.open("ab", buffering=0) as file:
            file.truncate(len(self.content))
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(len(self.content))
                raise
        if is_new:
            _sync_folder(self.path.parent)
        self.catch_up()

    def _added(self) -> bytes:
        try:
            now = self.path.read_bytes()
        except FileNotFoundError:
            now = b""
        if not now.startswith(self.content):
            raise JournalRewritten(f"{self.path} was changed by another program.")
        return now[len(self.content) :]

    def _replay(self, record: Json) -> None:
        if isinstance(version := record["version"], int) and version > VERSION:
            raise InsulatorError(f"{self.path} was made by a newer release of insulator-plugins. It was left as it is.")
        if unknown := record.keys() - {"version", "time", *KINDS}:
            raise ValueError(f"{min(unknown)!r} is unknown")
        stored = {(kind, key): value for kind in KINDS for key, value in record.get(kind, {}).items()}
        after = _with_photo_names(stored, self._renamed)
        parsed = {(kind, key): _PARSERS[kind](value) if value else None for (kind, key), value in after.items()}
        if any(isinstance(one, Finding) and one.id != key for (_, key), one in parsed.items()):
            raise ValueError("a box is stored under another id than its own")
        by_kind: dict[str, Any] = {FINDINGS: self.findings, REPAIRS: self.assessments, TOWERS: self.towers}
        for (kind, key), value in parsed.items():
            if kind == CHECKED:
                (self.checked.add if value else self.checked.discard)(key)
            elif value:
                by_kind[kind][key] = value
            else:
                by_kind[kind].pop(key, None)
        self.changes.append(Change({entry: self.entries.get(entry) for entry in after}, after))
        self.entries |= after


def _true(value: Any) -> bool:
    if value is not True:
        raise ValueError(f"a photo is checked with true, not {value!r}")
    return True


_PARSERS: dict[str, Callable[[Any], Any]] = {
    FINDINGS: Finding.from_json,
    REPAIRS: Assessment.from_json,
    CHECKED: _true,
    TOWERS: str,
}


def _with_photo_names(entries: Entries, names: Mapping[str, str]) -> Entries:
    renamed: Entries = {}
    for (kind, key), value in entries.items():
        if kind == FINDINGS and value:
            renamed[kind, key] = value | {"photo": names.get(value["photo"], value["photo"])}
        else:
            renamed[kind, names.get(key, key) if kind in (CHECKED, TOWERS) else key] = value
    return renamed


def _sync_folder(folder: Path) -> None:
    """A new file outlives a power cut only once its folder is synced. Windows neither needs nor allows that."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
