"""The photos behind a report: listing them under the names that it gives them, and finding them again."""

import mimetypes
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Listing, scan, sha256
from insulator_plugins.imaging.camera import read_camera
from insulator_plugins.imaging.photos import PHOTO_SUFFIXES, Photo, PhotoError, PhotoFile, is_photo
from insulator_plugins.inference.results import PhotoResult, Status
from insulator_plugins.report.pictures import with_pictures
from insulator_plugins.report.store import MANIFEST, ReportFolder, is_report, refusal
from insulator_plugins.terminal import progress

# Besides those that have a MIME type.
_OTHER_PHOTOS = (
    ".3fr .arw .avif .cr2 .cr3 .crw .dcr .dng .eip .erf .exr .fff .gpr .hdr .heic .heif .hif .iiq .insp .j2k .jfi .jif "
    ".jp2 .jxl .jxr .kdc .mef .mos .mrw .nef .nrw .orf .pef .psd .raf .raw .rjpg .rw2 .rwl .sr2 .srf .srw .tga .x3f"
)
_VIDEOS = (
    ".360 .3gp .asf .braw .csq .flv .h264 .h265 .hevc .insv .lrf .lrv .m2ts .m4v .mkv .mts .mxf .osv .r3d .seq .ts .wmv"
)
_KINDS = {
    # Python's own table, not the computer's.
    **{suffix: mime_type.partition("/")[0] for suffix, mime_type in mimetypes.MimeTypes().types_map[True].items()},
    **dict.fromkeys([*PHOTO_SUFFIXES, *_OTHER_PHOTOS.split()], "image"),
    **dict.fromkeys(_VIDEOS.split(), "video"),
}
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information", "$RECYCLE.BIN")
_FORMATS = "JPEG, PNG, BMP, TIFF or WebP"


@dataclass(frozen=True)
class Flight:
    folder: Path
    photos: dict[str, Path]
    left_out: list[PhotoResult]


def list_flight(source: Path) -> Flight:
    """One photo, or those in a folder tree, without the pictures of any report that is kept there."""
    root, listing = (source.parent, Listing([source], [], {})) if source.is_file() else (source, scan(source))
    reports = {file.parent for file in listing.files if file.name == MANIFEST and _is_readable_report(file.parent)}
    files = [file for file in listing.files if reports.isdisjoint(file.parents)]
    photos = {as_text(file.relative_to(root)): file for file in files if is_photo(file)}
    left_out = [
        PhotoResult(as_text(path.relative_to(root)), status, problem=problem)
        for path, status, problem in _left_out(listing._replace(files=files))
        if reports.isdisjoint(path.parents)
    ]
    if not photos:
        example = "".join(f" {result.photo} {result.problem}." for result in left_out[:1])
        raise InsulatorError(f"{source} holds no photos ({_FORMATS}).{example}")
    return Flight(root, photos, left_out)


def as_text(name: Path) -> str:
    """Spells out the bytes of a name that are not text, which no table or page could hold."""
    return name.as_posix().encode(errors="surrogateescape").decode(errors="backslashreplace")


def way_from(report: Path, photos: Path) -> str | None:
    """Relative, so that it holds when both are moved, and names none of the folders above them."""
    try:
        return Path(os.path.relpath(photos.resolve(), report.resolve())).as_posix()
    except ValueError:  # Windows has no way from one drive to another.
        return None


def finished_results(folder: ReportFolder, flight: Flight, checked: dict[str, PhotoResult]) -> dict[str, PhotoResult]:
    """The saved results, once each that is not `checked` yet has been compared with its photo.

    A report only grows. Cameras reuse names, so another card must not replace this one's findings.
    """
    saved = {result.photo: result for result in folder.saved_results()}
    for name in progress([name for name in saved if name not in checked], "Checking earlier results"):
        if name not in flight.photos:
            raise refusal(folder.path, f"is a report on {name!r}, which is not among these photos")
        if sha256(flight.photos[name]) != saved[name].sha256:
            raise refusal(folder.path, f"is a report on a different photo called {name!r}")
    return saved


def complete_result(result: PhotoResult, path: Path, folder: ReportFolder) -> None:
    """Adds what an earlier run's result lacks. Its findings stay, since a review may refer to them."""
    file = PhotoFile(path)
    if (camera := read_camera(file.stored)) != result.camera:
        folder.save_camera(result.photo, camera)
    if not folder.has_pictures(result):
        _, pictures = with_pictures(result, Photo(file))
        folder.save_pictures(pictures)


def open_original(folder: ReportFolder, result: PhotoResult) -> PhotoFile | None:
    """Only the very photo that was inspected: cameras reuse names, and a report can name any path."""
    if folder.photos_folder is None or not (path := folder.photos_folder / result.photo).is_file():
        return None
    try:
        file = PhotoFile(path)
    except PhotoError:
        return None
    return file if file.sha256() == result.sha256 else None


def link_photos(folder: ReportFolder, photos: Path) -> None:
    """Notes where the photos are now. A version 1 report also gains their cameras' poses."""
    flight, saved = list_flight(photos), list(folder.saved_results())
    same = [
        result
        for result in progress(saved, "Checking the photos")
        if result.photo in flight.photos and sha256(flight.photos[result.photo]) == result.sha256
    ]
    if not same:
        raise InsulatorError(f"{photos} holds none of this report's photos. Give the folder that was inspected.")
    way = way_from(folder.path, flight.folder) or flight.folder.resolve().as_posix()
    folder.migrate()
    folder.save_manifest(replace(folder.manifest, photos_folder=way))
    for result in same:
        complete_result(result, flight.photos[result.photo], folder)


def _left_out(listing: Listing) -> Iterator[tuple[Path, Status, str]]:
    inspected = {file.with_suffix("") for file in listing.files if is_photo(file)}
    for file in listing.files:
        if is_photo(file):
            continue
        if _kind(file) == "video":
            yield file, "passed_over", "is a video"
        elif _kind(file) == "image" and file.with_suffix("") in inspected:
            yield file, "passed_over", "is another format of a photo beside it"
        elif _kind(file) == "image":
            yield file, "unreadable", f"is not a {_FORMATS} photo"
    for path in filter(_holds_pictures, listing.hidden):
        yield path, "passed_over", "is hidden"
    for folder, error in listing.unreadable.items():
        status: Status = "passed_over" if folder.name in _SYSTEM_FOLDERS else "unreadable"
        yield folder, status, f"is a folder that cannot be read ({error.strerror})"


def _kind(file: Path) -> str | None:
    is_note = file.name.startswith("._")  # What macOS keeps about a file, under that file's name.
    return None if is_note else _KINDS.get(file.suffix.lower())


def _holds_pictures(path: Path) -> bool:
    inside = (Path(name) for _, _, names in os.walk(path) for name in names)
    return _kind(path) in ("image", "video") or any(_kind(file) in ("image", "video") for file in inside)


def _is_readable_report(folder: Path) -> bool:
    return os.access(folder / MANIFEST, os.R_OK) and is_report(folder)
