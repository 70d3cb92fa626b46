"""A report's folder on disk, as docs/formats.md describes it. A change raises VERSION, and extends `migration`."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import UNFINISHED, Json, is_free, staged_file
from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.gps import Position
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import STATUS_LABELS, Detection, PhotoResult, Settings
from insulator_plugins.report import migration
from insulator_plugins.report.pictures import PICTURES, Pictures, file_key

FORMAT, VERSION = "insulator-inspection", 3
MANIFEST, LISTING, RESULTS = "inspection.json", "photos.json", "results"

_RUN_LOCK, _WRITING_LOCK = ".run.lock", ".writing.lock"
_UNTOUCHED = "It was left as it is."


@dataclass(frozen=True)
class Manifest:
    """How a report was made."""

    settings: Settings
    title: str
    model_name: str
    model_classes: list[str]
    model_limits: str | None = None  # A sentence.
    photos_folder: str | None = None  # Relative to the report, as of the last run.

    @classmethod
    def from_json(cls, stored: Json) -> "Manifest":
        return _record(cls, stored, settings=_record(Settings, stored))

    def to_json(self) -> Json:
        own = asdict(self)
        return {"format": FORMAT, "version": VERSION, **own.pop("settings"), **own}


class PhotoId(NamedTuple):
    photo: str  # Its path under the folder of photos.
    sha256: str | None


class NotAReport(InsulatorError):
    """The folder has no manifest of ours."""


class ReportFolder:
    """Opening a report changes nothing, and needs neither its model nor its photos. `migrate` before writing to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = FileLock(path / _WRITING_LOCK)  # Hold it while writing files that must agree with each other.
        self._origins: dict[str, PhotoId] = {}
        self._read_manifest()

    def _read_manifest(self) -> None:
        stored = _read(self.path / MANIFEST)
        if not _is_manifest(stored):
            raise NotAReport(f"{self.path} is not a report: it has no {MANIFEST} from `insulator inspect`.")
        self._version_1_listing: Json | None = None
        with self._parsing(MANIFEST):
            version = stored["version"]
            if isinstance(version, int) and version > VERSION:
                raise InsulatorError(f"{self.path} was made by a newer release of insulator-plugins. {_UNTOUCHED}")
            if version not in range(1, VERSION + 1):
                raise InsulatorError(f"{self.path} has no such version: {version!r}. {_UNTOUCHED}")
            if version == 1:
                stored, self._version_1_listing = migration.from_version_1(stored, self.path)
            self._is_outdated = version < VERSION
            self._stored_manifest, self.manifest = stored, Manifest.from_json(stored)

    @property
    def photos_folder(self) -> Path | None:
        """Where the last run found the photos. They may have moved or changed since: compare their checksums."""
        relative = self.manifest.photos_folder
        return None if relative is None else (self.path / relative).resolve()

    def results(self) -> list[PhotoResult]:
        """One for every photo of the last run, searched or not, and for each file that it passed over.

        Each has the path and checksum that its photo had when it was last seen.
        """
        listing = self._listing()
        with self._parsing(LISTING):
            results = {name: PhotoResult(name, "waiting", problem="is not searched yet") for name in listing["photos"]}
            results |= {stored["photo"]: _result_from_json(stored) for stored in listing["not_searched"]}
        results |= {result.photo: result for result in self.saved_results()}
        moved, current, self._origins = self.moved_photos(), {}, {}
        for name, result in sorted(results.items(), key=lambda item: item[0] in moved):
            now = moved.get(name) or PhotoId(name, result.sha256)
            current[now.photo] = replace(result, photo=now.photo, sha256=now.sha256) if name in moved else result
            self._origins[now.photo] = PhotoId(name, result.sha256)
        return [current[name] for name in sorted(current, key=PurePosixPath)]

    def origin(self, result: PhotoResult) -> PhotoId:
        """Of one of `results`: its name and checksum when it was inspected. Files and ids are named after those."""
        return self._origins[result.photo]

    def moved_photos(self) -> dict[str, PhotoId]:
        """By the name under which it was inspected, each photo that has another path or checksum now."""
        with self._parsing(LISTING):
            return {name: PhotoId(**now) for name, now in dict(self._listing().get("moved", {})).items()}

    def saved_results(self) -> Iterator[PhotoResult]:
        """Of the photos that were searched, under the names that they had then."""
        for file, stored in self._stored_results():
            with self._parsing(file.relative_to(self.path)):
                result = _result_from_json(migration.upgraded_result(stored))
            yield result

    def has_pictures(self, result: PhotoResult) -> bool:
        pictures = (result.preview, *(defect.crop for defect in result.defects))
        return all((self.path / picture).is_file() for picture in pictures if picture)

    def picture(self, name: str | None) -> Path | None:
        """A preview or crop. A report may come from anyone, so a name or link that leads elsewhere gives None."""
        path = (self.path / (name or "")).resolve()
        is_ours = path.parent == self.path.resolve() / PICTURES and path.suffix == ".jpg"
        return path if is_ours and path.is_file() else None

    def migrate(self) -> None:
        """Brings the files to this release's format. The manifest comes last, so after a crash it is done again."""
        if not self._is_outdated:
            return
        with self.lock:
            self._read_manifest()
            if not self._is_outdated:  # Another process came first.
                return
            for file, stored in self._stored_results():
                if (upgraded := migration.upgraded_result(stored)) != stored:
                    write_json(file, upgraded)
            if self._version_1_listing:
                write_json(self.path / LISTING, self._version_1_listing)
            self.save_manifest(self.manifest)
            self._version_1_listing, self._is_outdated = None, False

    def save_manifest(self, manifest: Manifest) -> None:
        write_json(self.path / MANIFEST, self._stored_manifest | manifest.to_json(), indent=1)
        self.manifest = manifest

    def save_listing(self, photos: Iterable[str], not_searched: Iterable[PhotoResult]) -> None:
        listing = {"photos": list(photos), "not_searched": list(map(_result_to_json, not_searched))}
        write_json(self.path / LISTING, self._listing() | listing)

    def save_moved_photos(self, moved: Mapping[str, PhotoId]) -> None:
        stored = {name: now._asdict() for name, now in moved.items()}
        write_json(self.path / LISTING, self._listing() | {"moved": stored})

    def save_pictures(self, pictures: Pictures) -> None:
        for name, jpeg in pictures.items():
            with staged_file(self.path / name) as draft:
                draft.write_bytes(jpeg)

    def save_result(self, result: PhotoResult) -> None:
        """Comes after the photo's pictures, since it marks the photo as done."""
        write_json(self._result_file(result.photo), _result_to_json(result))

    def save_camera(self, photo: str, camera: Camera) -> None:
        """Adds to what is stored, but erases no position: towers and repairs may rest on it."""
        stored, read = _read(self._result_file(photo)), asdict(camera)
        if camera.latitude is None and stored["camera"].get("latitude") and stored["camera"].get("longitude"):
            read = {name: value for name, value in read.items() if name not in (*Position._fields, "position_problem")}
        write_json(self._result_file(photo), stored | {"camera": stored["camera"] | read})

    def check_settings(self, settings: Settings) -> None:
        """Results that were made in different ways are never mixed."""
        made = self.manifest
        if (checksum := made.settings.model_sha256) != settings.model_sha256:
            cause = f"was made with another model: {made.model_name}, whose SHA-256 is {checksum}"
            cure = "Give that file as --model (for an earlier release's weights, see the changelog), or another --out."
            raise refusal(self.path, cause, cure)
        if made.settings.reader_sha256 != settings.reader_sha256:
            way = "without reading discs" if made.settings.reader_sha256 is None else "with a string reader"
            raise refusal(self.path, f"was made {way}, and this run would read strings differently")
        for key, value in asdict(settings).items():
            if getattr(made.settings, key) != value:
                raise refusal(self.path, f"was made with {key} {getattr(made.settings, key)!r}, not {value!r}")

    def _listing(self) -> Json:
        return self._version_1_listing or _read(self.path / LISTING) or {"photos": [], "not_searched": []}

    def _stored_results(self) -> Iterator[tuple[Path, Json]]:
        for file in sorted((self.path / RESULTS).glob("[!.]*.json")):
            if stored := _read(file):  # If not, it was half written, and its photo is searched again.
                yield file, stored

    def _result_file(self, photo: str) -> Path:
        return self.path / RESULTS / f"{file_key(photo)}.json"

    @contextmanager
    def _parsing(self, name: str | Path) -> Iterator[None]:
        try:
            yield
        except InsulatorError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InsulatorError(f"{self.path / name} is damaged ({error!r}). {_UNTOUCHED}") from error


def is_report(folder: Path) -> bool:
    return _is_manifest(_read(folder / MANIFEST))


def earlier_report(out: Path) -> ReportFolder | None:
    """The report in `out`, or None if a new one may start there."""
    if is_free(out, ignoring=_is_left_by_a_failed_start):
        return None
    try:
        return ReportFolder(out)
    except NotAReport:
        raise refusal(out, "is neither a report nor an empty folder") from None


@contextmanager
def open_for_run(out: Path, manifest: Manifest, log: Callable[[str], object] = print) -> Iterator[ReportFolder]:
    """The report in `out`, started or migrated if need be. Another run on it waits until the block ends."""
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / _RUN_LOCK)
    try:
        holding = lock.acquire(timeout=0)
    except Timeout:
        log("Waiting for another run on this report to end.")
        holding = lock.acquire()
    with holding:
        if (folder := earlier_report(out)) is None:
            write_json(out / MANIFEST, manifest.to_json(), indent=1)
            folder = ReportFolder(out)
        folder.check_settings(manifest.settings)
        folder.migrate()
        for drafts in (*(out / RESULTS).glob(f"{UNFINISHED}*"), *(out / PICTURES).glob(f"{UNFINISHED}*")):
            shutil.rmtree(drafts)  # A killed run's.
        yield folder


def refusal(out: Path, cause: str, cure: str = "Choose another folder with --out.") -> InsulatorError:
    return InsulatorError(f"{out} {cause}. {_UNTOUCHED} {cure}")


def write_json(target: Path, content: Json, indent: int | None = None) -> None:
    with staged_file(target) as draft:
        draft.write_text(json.dumps(content, indent=indent), encoding="ascii")


def _read(file: Path) -> Any:
    """None if there is no such file, or it is not JSON."""
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None


def _is_manifest(stored: Any) -> bool:
    return isinstance(stored, dict) and stored.get("format") == FORMAT


def _is_left_by_a_failed_start(entry: Path) -> bool:
    """On a full disk, or when killed. Version 1 left an empty manifest."""
    if entry.name.startswith(UNFINISHED):
        return is_free(entry, ignoring=lambda draft: draft.name == MANIFEST)
    return entry.name == _RUN_LOCK or (entry.name == MANIFEST and entry.stat().st_size == 0)


def _result_to_json(result: PhotoResult) -> Json:
    """A defect's `insulator` is stored as an index from 0, though it counts from 1 everywhere else."""
    stored = asdict(result)
    for defect in stored["defects"]:
        if defect["insulator"] is not None:
            defect["insulator"] -= 1
    return stored


def _result_from_json(stored: Json) -> PhotoResult:
    if stored["status"] not in STATUS_LABELS:
        raise ValueError(f"the status {stored['status']!r} is unknown")
    insulators, defects = (list(map(_detection_from_json, stored[kind])) for kind in ("insulators", "defects"))
    camera = _record(Camera, stored["camera"])
    return _record(PhotoResult, stored, camera=camera, insulators=insulators, defects=defects)


def _detection_from_json(stored: Json) -> Detection:
    box, index, axis = Rect(*stored["box"]), stored.get("insulator"), stored.get("axis")
    return _record(
        Detection, stored, box=box, axis=axis and tuple(axis), insulator=None if index is None else index + 1
    )


def _record(kind: Any, stored: Json, **parsed: Any) -> Any:
    """Keys that `kind` lacks are a user's or a later release's. They stay in the file."""
    return kind(**{field.name: stored[field.name] for field in fields(kind) if field.name in stored} | parsed)
