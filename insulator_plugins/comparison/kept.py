"""A run's detections on a split, kept so that its tables can be written again without running it."""

from pathlib import Path
from typing import Any

import numpy as np

from insulator_plugins.comparison.dataset import Split
from insulator_plugins.comparison.study import Run
from insulator_plugins.files import staged_file
from insulator_plugins.imaging.detections import Detections, from_rows

Found = dict[str, list[Detections]]  # by suppression, for each photo


def _kept_at(run: Run, split: Split) -> Path:
    return run.folder / f"{split.name}-{split.fingerprint[:8]}.npz"


def is_scored(run: Run, split: Split) -> bool:
    return _kept_at(run, split).exists() and run.weights.exists()


def forget_found(run: Run) -> None:
    for path in run.folder.glob("*.npz"):
        path.unlink()


def write_found(run: Run, split: Split, found: Found) -> None:
    """For each suppression, rows of `photo, x1, y1, x2, y2, score, label`."""
    tables: dict[str, Any] = {name: np.vstack([_rows(*one) for one in enumerate(found[name])]) for name in found}
    with staged_file(_kept_at(run, split)) as draft:
        np.savez_compressed(draft, **tables)


def read_found(run: Run, split: Split) -> Found:
    with np.load(_kept_at(run, split)) as tables:
        return {name: _by_photo(rows, len(split.photos)) for name, rows in tables.items()}


def _rows(number: int, photo: Detections) -> np.ndarray:
    return np.column_stack([np.full(len(photo), number), photo.boxes, photo.scores, photo.labels]).astype(np.float32)


def _by_photo(rows: np.ndarray, photos: int) -> list[Detections]:
    return list(map(from_rows, np.split(rows[:, 1:], np.searchsorted(rows[:, 0], np.arange(1, photos)))))
