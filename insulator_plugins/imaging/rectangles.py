"""Whole-pixel rectangles."""

from typing import NamedTuple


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
