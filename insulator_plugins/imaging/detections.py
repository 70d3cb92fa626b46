"""What a model found in one picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from insulator_plugins.imaging.rectangles import Rect

Array = TypeVar("Array", bound=Any)  # NumPy's or torch's


@dataclass(frozen=True, eq=False)
class Detections(Generic[Array]):
    """A row for each object. Indexing, by a mask, a slice or indices, picks rows."""

    boxes: Array  # (N, 4), pixel `xyxy`
    scores: Array  # (N,)
    labels: Array  # (N,), indices into the model's classes

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> "Detections[Array]":
        return Detections(self.boxes[rows], self.scores[rows], self.labels[rows])

    def best_first(self) -> "Detections[Array]":
        return self[sorted(range(len(self)), key=lambda row: -self.scores[row])]

    def rects(self) -> list[Rect]:
        """The boxes in whole pixels."""
        return [Rect(*map(round, box)) for box in self.boxes.tolist()]


def from_rows(rows: ArrayLike) -> Detections[np.ndarray]:
    """From rows of `x1, y1, x2, y2, score, label`."""
    table = np.asarray(rows, float).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


def joined(parts: Iterable[Detections[np.ndarray]]) -> Detections[np.ndarray]:
    tables = (np.column_stack([part.boxes, part.scores, part.labels]) for part in parts)
    return from_rows(np.vstack([np.empty((0, 6)), *tables]))
