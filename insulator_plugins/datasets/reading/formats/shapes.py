"""The shapes that labelling tools draw, as points. Values may still be text; angles are clockwise degrees."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from insulator_plugins.datasets.reading.formats.labels import number
from insulator_plugins.datasets.samples import Box, Point

_ELLIPSE_POINTS = 64


def points(xs: Sequence[Any], ys: Sequence[Any]) -> list[Point]:
    if len(xs) != len(ys):
        raise ValueError(f"a polygon has {len(xs)} values of x, but {len(ys)} of y")
    return [(number(x), number(y)) for x, y in zip(xs, ys, strict=True)]


def pairs(values: Sequence[Any]) -> list[Point]:
    """From x, y, x, y, …"""
    return points(values[::2], values[1::2])


def rectangle(x1: Any, y1: Any, x2: Any, y2: Any, degrees: Any = 0) -> list[Point]:
    """Turned about its centre."""
    box = Box("", number(x1), number(y1), number(x2), number(y2))
    return turned(box.corners, ((box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2), degrees)


def rectangle_from_corner(x: Any, y: Any, width: Any, height: Any, degrees: Any = 0) -> list[Point]:
    return rectangle(x, y, number(x) + number(width), number(y) + number(height), degrees)


def rectangle_from_centre(x: Any, y: Any, width: Any, height: Any, degrees: Any = 0) -> list[Point]:
    x, y, width, height = map(number, (x, y, width, height))
    return rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2, degrees)


def ellipse(x: Any, y: Any, radius_x: Any, radius_y: Any, degrees: Any = 0) -> list[Point]:
    x, y, radius_x, radius_y = map(number, (x, y, radius_x, radius_y))
    angles = (math.tau * step / _ELLIPSE_POINTS for step in range(_ELLIPSE_POINTS))
    return turned(((x + radius_x * math.cos(a), y + radius_y * math.sin(a)) for a in angles), (x, y), degrees)


def turned(shape: Iterable[Point], pivot: Point, degrees: Any) -> list[Point]:
    if not (angle := math.radians(number(degrees or 0))):
        return list(shape)
    cos, sin = math.cos(angle), math.sin(angle)
    offsets = ((x - pivot[0], y - pivot[1]) for x, y in shape)
    return [(pivot[0] + x * cos - y * sin, pivot[1] + x * sin + y * cos) for x, y in offsets]
