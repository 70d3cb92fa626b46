"""The models of a study: what tells one from another, and what the tables call them."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from ultralytics import RTDETR, YOLO
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import yaml_model_load
from ultralytics.utils import downloads

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.ultralytics.inference import load_yolo
from insulator_plugins.zoo.weights import stored_at

_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Model:
    name: str
    source: str  # an absolute path, or a bare name that the host resolves
    fingerprint: str

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w]+", "_", Path(self.source).stem)[:50] + "-" + self.fingerprint[:8]


def read_models(given: Sequence[Path]) -> list[Model]:
    """Builds each, so that a faulty one stops the study before the others have trained for hours."""
    models: dict[str, Model] = {}
    sources = [_absolute(path if path.suffix in _YAML else stored_checkpoint(path)) for path in given]
    for source, name in zip(sources, _distinct_names(sources), strict=True):
        model = Model(name, str(source), _fingerprint(source))
        if twin := models.get(model.folder_name):
            raise InsulatorError(f"{twin.source} and {source} are the same model. Give it once.")
        models[model.folder_name] = model
    return list(models.values())


def stored_checkpoint(path: Path) -> Path:
    """Fetches a stock checkpoint that is given by name. For a mistyped name, the host too would look online."""
    if path.suffix != ".pt":
        raise InsulatorError(f"{path} is neither a model's YAML nor a checkpoint (.pt), so it cannot be trained.")
    if str(path) in downloads.GITHUB_ASSETS_NAMES:
        path = Path(downloads.attempt_download_asset(path))
    load_yolo(path)  # It refuses a missing or broken one.
    return path


def open_model(source: Path) -> YOLO:
    """`YOLO` tells an RT-DETR by its checkpoint, but not by its YAML."""
    is_detr = source.suffix in _YAML and "RTDETR" in yaml_model_load(source)["head"][-1][2]
    return (RTDETR if is_detr else YOLO)(str(source))


@contextmanager
def building() -> Iterator[None]:
    """In older hosts, one YAML's `activation` would become that of every later model."""
    with patch.object(Conv, "default_act", Conv.default_act):
        yield


def _absolute(path: Path) -> Path:
    return path.absolute() if path.exists() or len(path.parts) > 1 else path


def _fingerprint(source: Path) -> str:
    try:
        with building():
            task = open_model(source).task
    except Exception as error:  # The host has an error of another type for each fault.
        raise InsulatorError(f"Ultralytics cannot build {source}: {error}") from error
    if task != "detect":
        raise InsulatorError(f"A comparison scores upright boxes, and the task of {source} is {task!r}.")
    if source.suffix not in _YAML:
        return sha256(stored_at(source))
    # Of what it says: a variant has no file, and a comment changes nothing.
    description = {key: value for key, value in yaml_model_load(source).items() if key != "yaml_file"}
    return hashlib.sha256(json.dumps(description, sort_keys=True, default=str).encode()).hexdigest()


def _distinct_names(sources: Sequence[Path]) -> list[str]:
    """Each file's stem, or as much more of its path as tells it from the others."""

    def spellings(path: Path) -> list[str]:
        return [path.stem, *(Path(*path.parts[-count:]).as_posix() for count in range(1, len(path.parts) + 1))]

    def name(path: Path) -> str:
        taken = {spelling for other in sources if other != path for spelling in spellings(other)}
        return next((spelling for spelling in spellings(path) if spelling not in taken), path.as_posix())

    return list(map(name, sources))
