"""Taking a folder for one run of `insulator inspect`: a free one, or a report that was made the same way."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import UNFINISHED, is_free
from insulator_plugins.inspection.report.folder import MANIFEST, PICTURES, RESULTS, ReportFolder, is_report, write_json
from insulator_plugins.inspection.report.results import Manifest, Settings
from insulator_plugins.terminal import plain_console

_LOCK = ".run.lock"


def refusal(out: Path, cause: str, cure: str = "Choose another folder with --out.") -> InsulatorError:
    return InsulatorError(f"{out} {cause}. It was left as it is. {cure}")


def earlier_report(out: Path) -> ReportFolder | None:
    """The report in `out`, or None if a new one may start there."""
    if is_free(out, ignoring=_is_left_by_a_failed_start):
        return None
    if not is_report(out):
        raise refusal(out, "is neither a report nor an empty folder")
    return ReportFolder(out)


def check_settings(report: ReportFolder, settings: Settings) -> None:
    stored = report.manifest.settings
    if stored.model_sha256 != settings.model_sha256:
        cause = f"was made with another model: {report.manifest.model_name}, whose SHA-256 is {stored.model_sha256}"
        cure = "Give that file as --model (for an earlier release's weights, see the changelog), or another --out."
        raise refusal(report.path, cause, cure)
    for key, value in asdict(settings).items():
        if getattr(stored, key) != value:
            raise refusal(report.path, f"was made with {key} {getattr(stored, key)!r}, not {value!r}")


@contextmanager
def claim(out: Path, manifest: Manifest) -> Iterator[ReportFolder]:
    """The report in `out`, started if need be. Another run on it waits until the block ends."""
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / _LOCK)
    try:
        holding = lock.acquire(timeout=0)
    except Timeout:
        plain_console().print("Waiting for another run on this report to end.")
        holding = lock.acquire()
    with holding:
        if earlier_report(out) is None:
            write_json(out / MANIFEST, manifest.to_json(), indent=1)
        report = ReportFolder(out)
        check_settings(report, manifest.settings)
        for drafts in (*(out / RESULTS).glob(f"{UNFINISHED}*"), *(out / PICTURES).glob(f"{UNFINISHED}*")):
            shutil.rmtree(drafts)  # A killed run's.
        yield report


def _is_left_by_a_failed_start(entry: Path) -> bool:
    """On a full disk, or when killed. Version 1 left an empty manifest."""
    if entry.name.startswith(UNFINISHED):
        return is_free(entry, ignoring=lambda draft: draft.name == MANIFEST)
    return entry.name == _LOCK or (entry.name == MANIFEST and entry.stat().st_size == 0)
