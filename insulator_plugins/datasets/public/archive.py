"""Getting a repository's ZIP archive, which has one top folder."""

import logging
import zipfile
import zlib
from pathlib import Path

import pooch
from rich.progress import Progress

from insulator_plugins.errors import InsulatorError
from insulator_plugins.terminal import download_bar

MAX_GIGABYTES = 10  # Packed or unpacked.
_TIMEOUT_SECONDS = 60


def unpacked(url: str, by_hand: Path, scratch: Path) -> Path:
    """The archive's top folder, under `scratch`. It is downloaded unless the user has put it at `by_hand`."""
    try:
        return _unpack(by_hand if by_hand.is_file() else _download(url, scratch), scratch / "unpacked")
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        failure = f"Could not unpack {by_hand}" if by_hand.is_file() else f"Could not download {url}"
        raise InsulatorError(f"{failure}: {error}. Try again, or save {url} yourself as {by_hand}") from error


def _download(url: str, folder: Path) -> Path:
    print(f"Downloading {url}")
    logger = pooch.get_logger()
    level = logger.level
    # It would advise on a checksum. The commit in the address fixes the files; GitHub does not fix the ZIP's bytes.
    logger.setLevel(logging.WARNING)
    try:
        with download_bar() as bar:
            downloader = pooch.HTTPDownloader(_Progress(bar), chunk_size=2**20, timeout=_TIMEOUT_SECONDS)
            return Path(pooch.retrieve(url, None, "download.zip", folder, downloader=downloader))
    finally:
        logger.setLevel(level)


class _Progress:
    """What pooch asks of a progress bar. It also stops a download that passes the limit."""

    total = 0

    def __init__(self, bar: Progress) -> None:
        self._bar, self._task = bar, bar.add_task("")

    def update(self, size: int) -> None:
        self._bar.update(self._task, total=self.total or None, advance=size)
        _check_size(max(self.total, self._bar.tasks[0].completed))

    def reset(self) -> None:
        self._bar.reset(self._task)

    def close(self) -> None:
        self._bar.stop()


def _unpack(archive: Path, folder: Path) -> Path:
    with zipfile.ZipFile(archive) as contents:
        _check_size(sum(member.file_size for member in contents.infolist()))
        contents.extractall(folder)
    match list(folder.glob("*")):
        case [top]:
            return top
    raise zipfile.BadZipFile("the archive does not hold exactly one folder")


def _check_size(size: float) -> None:
    if size > MAX_GIGABYTES * 10**9:
        raise OSError(f"the archive is larger than {MAX_GIGABYTES} GB")
