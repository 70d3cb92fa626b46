"""Replacing a report's pages and tables without losing what someone wrote into them."""

import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from insulator_plugins.files import sha256, staged_file
from insulator_plugins.inspection.report.folder import ReportFolder, write_json

KEPT = "kept"
_CHECKSUMS = "written.json"


class Stale(str):
    """A warning that a file does not show the report as it now is."""


def publish(report: ReportFolder, writers: Mapping[str, Callable[[Path], object]]) -> list[str]:
    """Each writer fills the file of its name. Returns what the user must be told."""
    written: dict[str, str] = {}
    with suppress(FileNotFoundError, TypeError, ValueError):
        written = dict(json.loads((report.path / _CHECKSUMS).read_bytes()))
    warnings: list[str] = []
    try:
        for name, write in writers.items():
            target = report.path / name
            try:
                with report.staged(name) as draft:
                    write(draft)
                    checksum = sha256(draft)
                    if target.is_file() and target.suffix != ".html":
                        warnings += _keep_if_edited(target, written.get(name), checksum)
                written[name] = checksum
            except (PermissionError, IsADirectoryError) as error:
                advice = "If it is open in Excel or another program, close it."
                warnings.append(Stale(f"{target} is out of date ({error.strerror or error}). {advice}"))
    finally:
        write_json(report.path / _CHECKSUMS, written, indent=1)
    return warnings


def _keep_if_edited(file: Path, as_written: str | None, coming: str) -> list[str]:
    """Without a checksum from when it was written, as in a version 1 report, any file may hold notes."""
    checksum = sha256(file)
    if checksum in (as_written, coming):
        return []
    copy = file.parent / KEPT / f"{file.stem}-{checksum[:8]}{file.suffix}"
    with staged_file(copy) as draft:
        shutil.copyfile(file, draft)
    cause = "was edited" if as_written else "may have been edited"
    return [f"{file.name} {cause}, so it is kept as {copy}. Notes made in `insulator review` stay in the tables."]
