"""How a photo is cut into overlapping tiles, for training and for inspection alike."""

import math
from typing import NamedTuple

TILE_SIZE = 1280
SMALLEST_TILE_SIZE = 320
OVERLAP = 0.2  # Neighbours share at least this much of a side, so anything shorter is whole in some tile.


class Rect(NamedTuple):
    """Edges in pixels. `a & b` is the part that both cover, and `a | b` the smallest one around both."""

    x1: int
    y1: int
    x2: int
    y2: int

    @property
    def width(self) -> int:
        return max(self.x2 - self.x1, 0)

    @property
    def height(self) -> int:
        return max(self.y2 - self.y1, 0)

    @property
    def area(self) -> int:
        return self.width * self.height

    def __and__(self, other: "Rect") -> "Rect":
        return Rect(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def __or__(self, other: "Rect") -> "Rect":
        return Rect(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def share_inside(self, other: "Rect") -> float:
        return (self & other).area / max(self.area, 1)

    def iou(self, other: "Rect") -> float:
        common = (self & other).area
        return common / max(self.area + other.area - common, 1)

    def scaled(self, factor: float) -> "Rect":
        return Rect(*(round(edge * factor) for edge in self))


def tiles(width: int, height: int, size: int) -> list[Rect]:
    """The fewest tiles that cover a photo, evenly spread. None if one tile would hold all of it."""
    if max(width, height) <= size:
        return []
    return [Rect(x1, y1, x2, y2) for y1, y2 in _spans(height, size) for x1, x2 in _spans(width, size)]


def _spans(length: int, size: int) -> list[tuple[int, int]]:
    if length <= size:
        return [(0, length)]
    steps = math.ceil((length - size) / math.floor(size * (1 - OVERLAP)))
    starts = (step * (length - size) // steps for step in range(steps + 1))
    return [(start, start + size) for start in starts]
