"""The photos behind a report: listing them under the names that it gives them, and finding them again."""

import mimetypes
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from PIL import ImageChops

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import Listing, scan
from insulator_plugins.imaging.camera import Camera, read_camera
from insulator_plugins.imaging.photos import PHOTO_SUFFIXES, Photo, PhotoError, PhotoFile, is_photo
from insulator_plugins.inference.results import PhotoResult, Status
from insulator_plugins.report.pictures import with_pictures
from insulator_plugins.report.store import MANIFEST, PhotoId, ReportFolder, is_report
from insulator_plugins.spelling import name_key
from insulator_plugins.terminal import progress

VIDEO, HIDDEN = "is a video", "is hidden"  # Why a file that may show defects was passed over.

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
# Compression changes the mean of a JPEG's colour block by less than this, of 255. A disc that has gone, by far more.
_COMPARED_CELL, _MOST_DIFFERENCE = 16, 12


@dataclass(frozen=True)
class Flight:
    folder: Path
    photos: dict[str, Path]
    left_out: list[PhotoResult]
    cameras: dict[str, Camera] = field(default_factory=dict)  # Of the photos that `checksum` has read.
    _checksums: dict[str, str | None] = field(default_factory=dict)

    def checksum(self, name: str) -> str | None:
        """Of one of the photos, which is read only once. None if it cannot be read as one."""
        if name not in self._checksums:
            self._checksums[name] = None
            with suppress(PhotoError):
                file = PhotoFile(self.photos[name])
                self._checksums[name] = file.sha256()
                self.cameras[name] = read_camera(file.stored)
        return self._checksums[name]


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


@dataclass(frozen=True)
class Match:
    """A flight's photos beside a report's. Each goes by the name under which it was, or will be, inspected."""

    found: dict[str, tuple[PhotoResult, Path]]  # The saved results whose photos are there.
    missing: list[str]  # The others. They stay in the report, with their review.
    new: dict[str, Path]
    moved: dict[str, PhotoId]  # See `ReportFolder.moved_photos`.
    saved_again: set[str]  # Of those found: the same picture in a file that has changed.
    cameras: dict[str, Camera]  # Of the others that are found. A program that saves a photo again may drop its tags.

    @property
    def account(self) -> str:
        """For the user."""
        total = len(self.found) + len(self.missing)
        text = f"Found {len(self.found):,} of the report's {total:,} photos"
        if moved := sum(now.photo != name for name, now in self.moved.items() if name in self.found):
            text += f", {moved:,} under another path"
        if self.saved_again:
            text += f", {len(self.saved_again):,} saved again"
        if self.missing:
            text += f". The others, such as {self.missing[0]}, keep their findings and review"
        return f"{text}."


def match_photos(folder: ReportFolder, flight: Flight) -> Match:
    """Knows a report's photos by their checksums, wherever they are now. Nothing is written.

    A report only grows. Cameras reuse names, so a different photo of a known name is a new one.
    """
    saved = {result.photo: result for result in folder.saved_results()}
    last_seen = {name: PhotoId(name, result.sha256) for name, result in saved.items()} | folder.moved_photos()
    unclaimed, now = dict(flight.photos), {}

    def claim(name: str, path: str) -> None:
        now[name] = PhotoId(path, flight.checksum(path))
        del unclaimed[path]

    for name in progress(saved, "Checking earlier results"):
        if (path := last_seen[name].photo) in unclaimed and flight.checksum(path) == last_seen[name].sha256:
            claim(name, path)
    if lost := [name for name in saved if name not in now]:
        by_checksum, by_file_name = defaultdict(list), defaultdict(list)
        for path in progress(list(unclaimed), "Looking for moved photos"):
            by_checksum[flight.checksum(path)].append(path)
            by_file_name[_file_stem(path)].append(path)
        for name in lost:
            copies = [*by_checksum[last_seen[name].sha256], *by_checksum[saved[name].sha256]]
            if free := [path for path in copies if path in unclaimed]:
                claim(name, min(free, key=lambda path: _file_stem(path) != _file_stem(name)))
        for name in progress([name for name in lost if name not in now], "Comparing changed photos"):
            namesakes = filter(unclaimed.__contains__, by_file_name[_file_stem(last_seen[name].photo)])
            if same := next((one for one in namesakes if _shows_the_same(folder, saved[name], unclaimed[one])), None):
                claim(name, same)

    found = {name: (saved[name], flight.photos[seen.photo]) for name, seen in now.items()}
    saved_again = {name for name, seen in now.items() if seen.sha256 != saved[name].sha256}
    missing, paths = [name for name in saved if name not in now], set(flight.photos)
    for name in missing:
        now[name] = last_seen[name]._replace(photo=_unused(last_seen[name].photo, paths, "earlier"))
    moved = {name: seen for name, seen in now.items() if seen != (name, saved[name].sha256)}
    new, names = {}, set(saved) | (unclaimed.keys() - saved.keys())
    for path, file in unclaimed.items():
        name = _unused(path, names, "later") if path in saved else path
        new[name] = file
        if name != path:
            moved[name] = PhotoId(path, flight.checksum(path))
    cameras = {name: flight.cameras[now[name].photo] for name in found if name not in saved_again}
    return Match(found, missing, new, moved, saved_again, cameras)


def keep_match(folder: ReportFolder, match: Match) -> None:
    """Notes where the photos are, and adds what earlier results lack. Findings stay, since a review refers to them."""
    folder.save_moved_photos(match.moved)
    for name, (result, path) in match.found.items():
        if (camera := match.cameras.get(name, result.camera)) != result.camera:
            folder.save_camera(result.photo, camera)
        if not folder.has_pictures(result):
            _, pictures = with_pictures(result, Photo(PhotoFile(path)))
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


def link_photos(folder: ReportFolder, photos: Path) -> Match:
    """Notes where the photos are now. A version 1 report also gains their cameras' poses."""
    flight = list_flight(photos)
    match = match_photos(folder, flight)
    if not match.found:
        raise InsulatorError(f"{photos} holds none of this report's photos. Give the folder that was inspected.")
    way = way_from(folder.path, flight.folder) or flight.folder.resolve().as_posix()
    folder.migrate()
    folder.save_manifest(replace(folder.manifest, photos_folder=way))
    keep_match(folder, match)
    return match


def _file_stem(path: str) -> str:
    return name_key(PurePosixPath(path).stem)


def _unused(name: str, taken: set[str], word: str) -> str:
    """`name`, with `word` after it as often as it takes to be free. It is then taken."""
    while name in taken:
        name += f" ({word})"
    taken.add(name)
    return name


def _shows_the_same(folder: ReportFolder, result: PhotoResult, path: Path) -> bool:
    """Whether a file is the inspected photo, compressed again or with other tags. The preview is all that is left."""
    if (preview := folder.picture(result.preview)) is None:
        return False
    try:
        file = PhotoFile(path)
        if file.size != (result.width, result.height):
            return False
        before, photo = PhotoFile(preview).decode(), Photo(file)
        after = photo.part(photo.area, max(before.size)).resize(before.size)
    except PhotoError:
        return False
    difference = ImageChops.difference(before.reduce(_COMPARED_CELL), after.reduce(_COMPARED_CELL))
    return max(difference.tobytes()) <= _MOST_DIFFERENCE


def _left_out(listing: Listing) -> Iterator[tuple[Path, Status, str]]:
    inspected = {file.with_suffix("") for file in listing.files if is_photo(file)}
    for file in listing.files:
        if is_photo(file):
            continue
        if _kind(file) == "video":
            yield file, "passed_over", VIDEO
        elif _kind(file) == "image" and file.with_suffix("") in inspected:
            yield file, "passed_over", "is another format of a photo beside it"
        elif _kind(file) == "image":
            yield file, "unreadable", f"is not a {_FORMATS} photo"
    for path in filter(_holds_pictures, listing.hidden):
        yield path, "passed_over", HIDDEN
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
