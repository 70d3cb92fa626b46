"""The photos to inspect, under the names that the report gives them."""

from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import list_files
from insulator_plugins.imaging.photos import is_photo
from insulator_plugins.inspection.report.folder import MANIFEST, read_manifest

_UNSUPPORTED_SUFFIXES = frozenset(
    {".arw", ".avif", ".cr2", ".cr3", ".dng", ".heic", ".heif", ".iiq", ".nef", ".orf", ".raf", ".rw2"}
)


def list_flight(source: Path) -> dict[str, Path]:
    """One photo, or those in a folder tree, without the pictures of any report that is kept there."""
    root, files = (source.parent, [source]) if source.is_file() else (source, list_files(source))
    reports = {file.parent for file in files if file.name == MANIFEST and read_manifest(file)}
    files = [file for file in files if reports.isdisjoint(file.parents)]
    readable = {file.with_suffix("") for file in files if is_photo(file)}
    if not readable:
        raise InsulatorError(f"{source} holds no photos (JPEG, PNG, BMP, TIFF or WebP).")
    return {
        _as_text(file.relative_to(root)): file
        for file in files
        # A raw photo without a JPEG beside it is listed, so that the report shows it was not inspected.
        if is_photo(file) or (file.suffix.lower() in _UNSUPPORTED_SUFFIXES and file.with_suffix("") not in readable)
    }


def _as_text(name: Path) -> str:
    """Spells out the bytes of a name that are not text, which no table or page could hold."""
    return name.as_posix().encode(errors="surrogateescape").decode(errors="backslashreplace")
