"""A report on disk. Opening one changes nothing; one of version 1 is migrated before anything is written to it."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

from filelock import FileLock
from PIL import Image

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import staged_file
from insulator_plugins.imaging.camera import Camera
from insulator_plugins.inspection.report import migration
from insulator_plugins.inspection.report.results import FORMAT, VERSION, Json, Manifest, Result

MANIFEST, RESULTS, PICTURES = "inspection.json", "results", "pictures"
_LISTING, _LOCK = "photos.json", ".writing.lock"


def is_report(folder: Path) -> bool:
    manifest = _read(folder / MANIFEST)
    return isinstance(manifest, dict) and manifest.get("format") == FORMAT


class ReportFolder:
    def __init__(self, path: Path) -> None:
        """Opens a report that exists. That needs neither its model nor its photos."""
        self.path = path
        self.lock = FileLock(path / _LOCK)  # Hold it while writing files that must agree with each other.
        if not is_report(path):
            raise InsulatorError(f"{path} is not a report: it has no {MANIFEST} from `insulator inspect`.")
        with self._parsing(MANIFEST):
            self.manifest = Manifest.from_json(self._stored_manifest())

    @property
    def photos_folder(self) -> Path | None:
        """Where the last run found the photos. They may have moved or changed since: compare their checksums."""
        relative = self.manifest.photos_folder
        return None if relative is None else (self.path / relative).resolve()

    def results(self) -> list[Result]:
        """One for every photo of the last run, searched or not, and for each file that it passed over."""
        with self._parsing(_LISTING):
            listing = self._stored_listing()
            results = {name: Result(name, "waiting", problem="is not searched yet") for name in listing["photos"]}
            results |= {stored["photo"]: Result.from_json(stored) for stored in listing["not_searched"]}
        results |= {result.photo: result for result in self.saved_results()}
        return [results[name] for name in sorted(results, key=PurePosixPath)]

    def saved_results(self) -> Iterator[Result]:
        """Of the photos that were searched."""
        for file, stored in self._stored_results():
            with self._parsing(file.relative_to(self.path)):
                result = Result.from_json(migration.upgraded_result(stored))
            yield result

    def save_manifest(self, manifest: Manifest) -> None:
        self._migrate()
        write_json(self.path / MANIFEST, self._stored_manifest() | manifest.to_json(), indent=1)
        self.manifest = manifest

    def save_listing(self, photos: Iterable[str], not_searched: Iterable[Result]) -> None:
        """Comes before the search too, so that an interrupted run's report shows what is missing."""
        self._migrate()
        write_json(self.path / _LISTING, {"photos": list(photos), "not_searched": list(map(asdict, not_searched))})

    def save_result(self, result: Result) -> None:
        """Comes after the photo's pictures, since it marks the photo as done."""
        write_json(self._result_file(result.photo), asdict(result))

    def save_camera(self, photo: str, camera: Camera) -> None:
        stored = _read(self._result_file(photo))
        write_json(self._result_file(photo), stored | {"camera": stored["camera"] | asdict(camera)})

    def has_pictures(self, result: Result) -> bool:
        pictures = (result.preview, *(defect.crop for defect in result.defects))
        return all((self.path / picture).is_file() for picture in pictures if picture)

    def save_picture(self, picture: Image.Image, photo: str, label: str, quality: int) -> str:
        name = f"{PICTURES}/{_key(photo)}-{label}.jpg"
        with staged_file(self.path / name) as draft:
            picture.save(draft, quality=quality)
        return name

    @contextmanager
    def staged(self, name: str) -> Iterator[Path]:
        """A path to write to. The file appears whole or not at all: half a table would look like fewer defects."""
        self._migrate()
        with staged_file(self.path / name) as draft:
            yield draft

    @contextmanager
    def writing(self, name: str, encoding: str = "utf-8") -> Iterator[TextIO]:
        """`staged`, for text."""
        with (
            self.staged(name) as draft,
            draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
        ):
            yield file

    def _migrate(self) -> None:
        """The manifest comes last, so an interrupted migration is simply done again."""
        with self.lock:
            if _read(self.path / MANIFEST)["version"] == VERSION:
                return
            for file, stored in self._stored_results():
                if (upgraded := migration.upgraded_result(stored)) != stored:
                    write_json(file, upgraded)
            write_json(self.path / _LISTING, self._stored_listing())
            write_json(self.path / MANIFEST, self._stored_manifest(), indent=1)

    def _stored_manifest(self) -> Json:
        stored = _read(self.path / MANIFEST)
        version = stored["version"]
        if version not in range(1, VERSION + 1):
            is_newer = isinstance(version, int) and version > VERSION
            cause = (
                "was made by a newer release of insulator-plugins" if is_newer else f"has no such version: {version!r}"
            )
            raise InsulatorError(f"{self.path} {cause}. It was left as it is.")
        return migration.upgraded_manifest(stored, self.path) if version == 1 else stored

    def _stored_listing(self) -> Json:
        if _read(self.path / MANIFEST)["version"] == 1:
            return migration.recovered_listing(self.path)
        return _read(self.path / _LISTING) or {"photos": [], "not_searched": []}

    def _stored_results(self) -> Iterator[tuple[Path, Json]]:
        for file in sorted((self.path / RESULTS).glob("[!.]*.json")):
            if stored := _read(file):  # If not, it was half written, and its photo is searched again.
                yield file, stored

    def _result_file(self, photo: str) -> Path:
        return self.path / RESULTS / f"{_key(photo)}.json"

    @contextmanager
    def _parsing(self, name: str | Path) -> Iterator[None]:
        try:
            yield
        except InsulatorError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InsulatorError(f"{self.path / name} is damaged ({error!r}). It was left as it is.") from error


def write_json(target: Path, content: Json, indent: int | None = None) -> None:
    with staged_file(target) as draft:
        draft.write_text(json.dumps(content, indent=indent), encoding="ascii")


def _read(file: Path) -> Any:
    """None if there is no such file, or it is not JSON."""
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None


def _key(photo: str) -> str:
    """A file name that is short, and safe in any file system and address."""
    return hashlib.sha256(photo.encode()).hexdigest()[:16]
