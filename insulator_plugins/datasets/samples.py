"""What the steps of `prepare` hand to one another."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from insulator_plugins.imaging.rectangles import Rect

if TYPE_CHECKING:  # The command line and MMDetection's configs import this file, and need no Pillow.
    from insulator_plugins.imaging.camera import Camera

SPLITS = ("train", "val", "test")
DATA_YAML = "data.yaml"
REPORT = "report.json"

Point = tuple[float, float]
Polygon = tuple[Point, ...]


class Task(str, Enum):
    """The kind of model that a dataset is for, by Ultralytics' name."""

    DETECT = "detect"
    OBB = "obb"


class Box(NamedTuple):
    """A class name and the box's edges, in pixels of the upright photo."""

    name: str
    x1: float
    y1: float
    x2: float
    y2: float
    outline: tuple[Polygon, ...] = ()  # The object's parts, where the source tells more than the box.

    @classmethod
    def around(cls, name: str, parts: Iterable[Sequence[Point]]) -> "Box":
        """The box around polygons, which become its outline, or around two corners."""
        polygons = tuple(map(tuple, parts))
        xs, ys = zip(*(point for polygon in polygons for point in polygon), strict=True)
        box = cls(name, min(xs), min(ys), max(xs), max(ys))
        is_plain = len(polygons) == 1 and (len(polygons[0]) == 2 or set(polygons[0]) == set(box.corners))
        return box if is_plain else box._replace(outline=polygons)

    @property
    def edges(self) -> tuple[float, float, float, float]:
        return self.x1, self.y1, self.x2, self.y2

    @property
    def corners(self) -> Polygon:
        return (self.x1, self.y1), (self.x2, self.y1), (self.x2, self.y2), (self.x1, self.y2)

    def mapped(self, move: Callable[[float, float], Point]) -> "Box":
        """After a shift, a scaling, a flip or a quarter turn of every point."""
        box = Box.around(self.name, [(move(self.x1, self.y1), move(self.x2, self.y2))])
        return box._replace(outline=tuple(tuple(move(*point) for point in polygon) for polygon in self.outline))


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
    checksum: str = ""  # Of the file.
    pixel_checksum: str = ""  # Of the picture alone, so that it outlasts an edit of the metadata.
    camera: "Camera | None" = None
    is_deep: bool = False  # More than 8 bits a channel.

    @property
    def corner_mark(self) -> str:
        return f"_x{self.tile.x1}_y{self.tile.y1}" if self.tile else ""

    @property
    def file_name(self) -> Path:
        is_unknown_to_hosts = self.path.suffix.lower() in (".jfif", ".jpe")
        return Path(self.path.stem + self.corner_mark + (".jpg" if is_unknown_to_hosts else self.path.suffix))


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
