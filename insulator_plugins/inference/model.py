"""A trained detector as a function of pictures, whichever library runs it. Only loading one imports torch."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.imaging.detections import Detections
from insulator_plugins.inference.results import insulator_classes, is_insulator_name, missing_disc_class
from insulator_plugins.spelling import name_key
from insulator_plugins.zoo.weights import DEFAULT_FOR_INSPECTION, STRING_READER, list_weights, stored_at

Find = Callable[[Sequence[Image.Image], int, float], list[Detections]]


class Reader(NamedTuple):
    """The second stage, which reads the strings that a detector found."""

    sha256: str
    read: Callable[[np.ndarray], np.ndarray]  # As `backends.read_columns`. Threads can share it.


@dataclass(frozen=True)
class Model:
    """What `load_model` returns. Threads can share one, and it can be sent to other processes."""

    name: str
    sha256: str  # Tells its results from another model's.
    classes: Sequence[str]
    input_size: int  # The longest side that it was trained on.
    find: Find  # `detect`, for one thread at a time.
    limits: str | None = None  # A sentence.
    is_resizable: bool = True  # If not, it works at `input_size` whatever size is asked for.
    lowest_conf: float = 0  # An export with NMS inside gives nothing below its own threshold.
    runtime: str = ""  # What runs it, for users to read.
    reader: Reader | None = None

    def detect(self, pictures: Sequence[Image.Image], size: int, conf: float) -> list[Detections]:
        """What is in each picture, in its own pixels, when its longer side is scaled to `size`."""
        return on_model_thread(self.find, pictures, size, conf)

    def defect_classes(self, wanted: Sequence[str] = ()) -> list[str]:
        """The `wanted` classes in the model's spelling, or else all but the insulators.

        If the detector finds strings and has no class for missing discs, the reader adds one.
        """
        listing = f"{self.name} has these classes: {', '.join(map(repr, self.classes))}."
        added = [name for name in [missing_disc_class(self.classes)] if self.reader and name not in self.classes]
        if unknown := [name for name in wanted if name_key(name) not in map(name_key, (*self.classes, *added))]:
            raise InsulatorError(f"There is no class {unknown[0]!r}. {listing}")
        if wanted:
            defects = [name for name in self.classes if name_key(name) in map(name_key, wanted)]
        else:
            defects = [name for name in self.classes if not is_insulator_name(name)]
        if insulator_classes(self.classes, defects):
            defects += added
        if not defects:
            raise InsulatorError(f"No class seems to be a defect. Name one with --defect. {listing}")
        return defects


def load_model(
    weights: str | os.PathLike[str] = DEFAULT_FOR_INSPECTION, *, device: str | int | None = None, float32: bool = False
) -> Model:
    """Loads a detector for `inspect_photo` and `inspect_flight`.

    Args:
        weights: the name of one of `list_weights()`, or a `.safetensors` file from `insulator convert`. Or an
            Ultralytics checkpoint or export, which needs that package, and puts it offline in this process.
        device: "cpu", "mps" or a GPU's number. By default, a CUDA GPU if there is one.
        float32: on a CPU, keep to plain PyTorch. Otherwise OpenVINO or bfloat16 is used where it is at hand.

    Raises:
        InsulatorError: if the file is no trained box detector, or cannot run on that device.
    """
    path = Path(weights)
    file = stored_at(path).absolute()
    if not file.exists():
        raise InsulatorError(f"There is no model at {path}.")
    source = _Source(path if file != path.absolute() else file, sha256(file), device, float32)
    model = _load(source)
    return replace(model, find=_Portable(source, model.find))


def on_model_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Runs a network. One thread does that for all callers: under a lock, torch would start a team for each."""
    return _model_thread(os.getpid()).submit(function, *arguments).result()


@cache
def _model_thread(process: int) -> ThreadPoolExecutor:
    """A forked process needs one of its own."""
    return ThreadPoolExecutor(1, "insulator-model")


class _Source(NamedTuple):
    """How to load a model, here or in another process."""

    weights: Path  # Absolute, or the name of shipped weights.
    sha256: str
    device: str | int | None
    float32: bool


@dataclass(frozen=True)
class _Portable:
    """A `Find` that is pickled as its source. A worker then loads the network once, and not for each photo."""

    source: _Source
    loaded: Find | None = None

    def __reduce__(self) -> tuple[type, tuple[_Source]]:
        return _Portable, (self.source,)

    def __call__(self, pictures: Sequence[Image.Image], size: int, conf: float) -> list[Detections]:
        return (self.loaded or _load_in_worker(self.source).find)(pictures, size, conf)


@lru_cache(maxsize=2)
def _load_in_worker(source: _Source) -> Model:
    file = stored_at(source.weights)
    if not file.exists() or sha256(file) != source.sha256:
        raise InsulatorError(f"A worker does not have the same {source.weights}. Give every worker that very file.")
    return _load(source)


def _load(source: _Source) -> Model:
    from insulator_plugins.inference.backends import detect, load_backend

    backend = load_backend(source.weights, source.device, source.float32)
    limits = next((f"{one.name} {one.limits}" for one in list_weights() if one.sha256 == source.sha256), None)
    return Model(
        name=source.weights.name,
        sha256=source.sha256,
        classes=backend.classes,
        input_size=backend.input_size,
        find=partial(detect, backend),
        limits=limits,
        is_resizable=backend.is_resizable,
        lowest_conf=backend.lowest_conf,
        runtime=backend.runtime,
        reader=Reader(STRING_READER.sha256, _read_columns),
    )


def _read_columns(strips: np.ndarray) -> np.ndarray:
    from insulator_plugins.inference.backends import read_columns

    return on_model_thread(read_columns, strips)
