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
    def length(self) -> int:
        """The longer side."""
        return max(self.width, self.height)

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

    def grown(self, margin: int) -> "Rect":
        return Rect(self.x1 - margin, self.y1 - margin, self.x2 + margin, self.y2 + margin)

    def framed(self, width: int, height: int, within: "Rect") -> "Rect":
        """A rectangle of that size with the same centre, moved into `within`, and cut only if it is larger."""
        left = max(min((self.x1 + self.x2 - width) // 2, within.x2 - width), within.x1)
        top = max(min((self.y1 + self.y2 - height) // 2, within.y2 - height), within.y1)
        return Rect(left, top, left + width, top + height) & within

    def scaled(self, factor: float) -> "Rect":
        return Rect(*(round(edge * factor) for edge in self))
