"""What a model found in one picture."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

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
