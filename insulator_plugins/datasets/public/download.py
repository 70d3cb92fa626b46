"""Downloading and unpacking a ZIP archive with one top folder, as GitHub makes them."""

import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from insulator_plugins.errors import InsulatorError
from insulator_plugins.terminal import download_bar

MAX_GIGABYTES = 10  # Packed or unpacked.
_TIMEOUT_SECONDS = 60


def download_folder(url: str, scratch: Path) -> Path:
    """The archive's top folder, unpacked under `scratch`."""
    try:
        return _unpack(_download(url, scratch))
    except (OSError, HTTPException, zipfile.BadZipFile, zlib.error) as error:
        raise InsulatorError(
            f"Could not download {url}: {error}. Try again, or get the files yourself and run "
            "`insulator prepare` on them."
        ) from error


def _download(url: str, folder: Path) -> Path:
    archive = folder / "download.zip"
    print(f"Downloading {url}")
    with (
        urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        archive.open("wb") as file,
        download_bar() as bar,
    ):
        task = bar.add_task("", total=response.length)
        while chunk := response.read(1 << 20):
            bar.advance(task, file.write(chunk))
            _check_size(file.tell())
        if response.length:  # What the server promised and did not send.
            raise OSError("the connection closed early")
    return archive


def _unpack(archive: Path) -> Path:
    """The archive's top folder."""
    with zipfile.ZipFile(archive) as contents:
        _check_size(sum(member.file_size for member in contents.infolist()))
        contents.extractall(archive.with_suffix(""))
    match list(archive.with_suffix("").glob("*")):
        case [top]:
            return top
    raise zipfile.BadZipFile("the archive does not hold exactly one folder")


def _check_size(size: int) -> None:
    if size > MAX_GIGABYTES * 10**9:
        raise OSError(f"the archive is larger than {MAX_GIGABYTES} GB")
