"""What the steps of `prepare` hand to one another."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from insulator_plugins.imaging.rectangles import Rect

SPLITS = ("train", "val", "test")
DATA_YAML = "data.yaml"


class Box(NamedTuple):
    """A class name and the box's edges, in pixels of the upright photo."""

    name: str
    x1: float
    y1: float
    x2: float
    y2: float


@dataclass(frozen=True)
class Sample:
    """A photo, or a tile of it, and its boxes. Width and height are those of the upright picture."""

    path: Path
    width: int
    height: int
    orientation: int = 1  # The EXIF tag; 1 means stored upright.
    boxes: tuple[Box, ...] = ()
    fingerprint: bytes = field(default=b"", repr=False)  # See copies.py.
    source_splits: tuple[str, ...] = ()  # More than one if the source lists the photo twice.
    tile: Rect | None = None  # The part of the photo that this is.
    group: str = ""  # Samples with the same key, such as a tower's name, stay in one split.

    @property
    def file_name(self) -> Path:
        corner = f"_x{self.tile.x1}_y{self.tile.y1}" if self.tile else ""
        return Path(self.path.stem + corner + self.path.suffix)


Splits = dict[str, list[Sample]]


class Remark(NamedTuple):
    file: str
    cause: str


class Remarks:
    """Problems stop a run unless it may skip them. Notes tell what was repaired, assumed or not read."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self._problems: set[Remark] = set()
        self._notes: set[Remark] = set()

    @property
    def problems(self) -> list[Remark]:
        return sorted(self._problems)

    @property
    def notes(self) -> list[Remark]:
        return sorted(self._notes)

    def name(self, path: Path) -> str:
        return (path.relative_to(self.source) if path.is_relative_to(self.source) else path).as_posix()

    def problem(self, path: Path, cause: str) -> None:
        self._problems.add(Remark(self.name(path), cause))

    def note(self, path: Path, cause: str) -> None:
        self._notes.add(Remark(self.name(path), cause))
