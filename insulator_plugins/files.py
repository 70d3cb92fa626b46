"""Listing and fingerprinting what users give, and writing results whole or not at all."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from insulator_plugins.errors import InsulatorError

Json = dict[str, Any]

MAX_FOLDER_DEPTH = 32
MAX_FILES = 500_000

_ARCHIVE_LITTER = "__MACOSX"
UNFINISHED = "unfinished-"


class Listing(NamedTuple):
    files: list[Path]  # Sorted.
    hidden: list[Path]  # Files, and folders that were not entered.
    unreadable: dict[Path, OSError]  # Subfolders.


def list_files(folder: Path) -> list[Path]:
    """Every file under `folder` that is not hidden, sorted. A subfolder that cannot be read is an error."""
    listing = scan(folder)
    for error in listing.unreadable.values():
        raise error
    return listing.files


def scan(folder: Path) -> Listing:
    """Everything under `folder`. Links are followed, each folder once."""
    if not folder.is_dir():
        raise InsulatorError(f"{folder} is not a folder.")
    found = Listing([], [], {})
    visited = set()
    pending = [(folder, 0)]
    for current, depth in pending:
        if current.resolve() in visited:
            continue
        visited.add(current.resolve())
        if depth > MAX_FOLDER_DEPTH:
            raise InsulatorError(f"{folder} has folders nested more than {MAX_FOLDER_DEPTH} deep.")
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError as error:
            if current == folder:
                raise
            found.unreadable[current] = error
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name == _ARCHIVE_LITTER:
                found.hidden.append(current / entry.name)
            # `entry.is_dir` raises on a link that is a loop, or is forbidden.
            elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                pending.append((current / entry.name, depth + 1))
            elif entry.is_symlink() or entry.is_file():  # A broken link is listed, so that it gets reported.
                found.files.append(current / entry.name)
        if len(found.files) > MAX_FILES:
            raise InsulatorError(f"{folder} holds more than {MAX_FILES:,} files.")
    found.files.sort()
    return found


def sha256(path: Path) -> str:
    """Of a file, or of the files in a folder one after another: some exports are folders."""
    digest = hashlib.sha256()
    for part in list_files(path) if path.is_dir() else [path]:
        with part.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


def cache_folder() -> Path:
    """For what can be worked out again. It may be absent or read-only."""
    import pooch

    return Path(os.environ.get("INSULATOR_CACHE") or pooch.os_cache("insulator-plugins")).expanduser()


def is_free(folder: Path, ignoring: Callable[[Path], bool] = lambda entry: False) -> bool:
    """Whether output may go there: it is new, or an empty folder."""
    return not folder.exists() or (folder.is_dir() and all(map(ignoring, folder.iterdir())))


def require_empty_folder(out: Path) -> None:
    if not is_free(out):
        raise InsulatorError(f"{out} exists and is not an empty folder. Choose another, or remove it.")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """For drafts. It is on the disk that they will end on, so they get there by renaming.

    Not a `TemporaryDirectory`: on Windows that admits its owner alone, and a renamed file keeps those rights.
    """
    folder = parent / f"{UNFINISHED}{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def staged_folder(out: Path, *, last: str = "") -> Iterator[Path]:
    """A folder to fill, whose contents move to a new or empty `out` only if the block succeeds.

    The entry called `last` moves last, so its presence shows that all the others are there.
    """
    require_empty_folder(out)
    # An existing `out` may be a mount point, which files cannot be renamed into from outside.
    with scratch_folder(out if out.exists() else out.parent) as staging:
        yield staging
        out.mkdir(exist_ok=True)
        for path in sorted(staging.iterdir(), key=lambda path: path.name == last):
            path.rename(out / path.name)


@contextmanager
def staged_file(target: Path) -> Iterator[Path]:
    """A path to write to, which is synced to disk and replaces `target` only if the block succeeds."""
    with scratch_folder(target.parent) as staging:
        draft = staging / target.name
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        draft.replace(target)
