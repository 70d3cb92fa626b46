"""The report's folder: whose it is, and what an earlier run has already done there."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from PIL import Image

from insulator_plugins.errors import InsulatorError
from insulator_plugins.inspection.report.results import FORMAT, VERSION, Result, Settings

MANIFEST = "inspection.json"
_RESULTS, _PICTURES = "results", "pictures"


def read_manifest(path: Path) -> dict[str, Any] | None:
    """None unless `path` is the manifest of a report."""
    try:
        manifest = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


class ReportFolder:
    def __init__(self, path: Path, settings: Settings) -> None:
        """Starts a report in a new or empty folder, or opens one that was made with the same settings."""
        self.path = path
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            self._start(settings)
        else:
            self._check(settings)
        for subfolder in (_RESULTS, _PICTURES):
            (path / subfolder).mkdir(exist_ok=True)

    def _start(self, settings: Settings) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        # "x", so that two runs which start at once cannot both take the folder.
        with (self.path / MANIFEST).open("x", encoding="ascii") as file:
            json.dump({"format": FORMAT, "version": VERSION, **asdict(settings)}, file, indent=1)

    def _check(self, settings: Settings) -> None:
        manifest = read_manifest(self.path / MANIFEST) if self.path.is_dir() else None
        if manifest is None:
            raise self.refusal("is neither a report nor an empty folder")
        if manifest.get("version") != VERSION:
            raise self.refusal("was made by a newer release of insulator-plugins")
        if manifest.get("model_sha256") != settings.model_sha256:
            raise self.refusal("was made with another model")
        for key, value in asdict(settings).items():
            if manifest.get(key) != value:
                raise self.refusal(f"was made with {key} {manifest.get(key)!r}, not {value!r}")

    def refusal(self, cause: str) -> InsulatorError:
        return InsulatorError(f"{self.path} {cause}. It was left as it is. Choose another folder with --out.")

    def saved_results(self) -> Iterator[Result]:
        for file in sorted((self.path / _RESULTS).glob("*.json")):
            try:
                yield Result.from_json(json.loads(file.read_bytes()))
            except (KeyError, TypeError, ValueError):
                continue  # Half written when a run was killed, so its photo is inspected again.

    def has_pictures(self, result: Result) -> bool:
        pictures = (result.preview, *(defect.crop for defect in result.defects))
        return all((self.path / picture).is_file() for picture in pictures if picture)

    def save_result(self, result: Result) -> None:
        """Comes after the photo's pictures, since it marks the photo as done."""
        target = self.path / _RESULTS / f"{_key(result.photo)}.json"
        target.write_text(json.dumps(asdict(result)), encoding="ascii")

    def save_picture(self, picture: Image.Image, photo: str, label: str, quality: int) -> str:
        name = f"{_PICTURES}/{_key(photo)}-{label}.jpg"
        picture.save(self.path / name, quality=quality)
        return name

    @contextmanager
    def writing(self, name: str, encoding: str = "utf-8") -> Iterator[TextIO]:
        """The file appears whole or not at all: half a table would look like fewer defects."""
        unfinished = self.path / f"{name}.unfinished"
        with unfinished.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            yield file
        unfinished.replace(self.path / name)


def _key(photo: str) -> str:
    """A file name that is short, and safe in any file system and address."""
    return hashlib.sha256(photo.encode()).hexdigest()[:16]
