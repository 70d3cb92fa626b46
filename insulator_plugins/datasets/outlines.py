"""The geometry of outlines. A string is long and slanted, so its upright box is mostly background."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from insulator_plugins.datasets.samples import Box, Point, Polygon


def clip(polygon: Sequence[Point], width: float, height: float) -> Polygon:
    """The part of a polygon that lies in a picture of that size (Sutherland and Hodgman)."""
    for axis, limit, inward in ((0, 0, 1), (0, width, -1), (1, 0, 1), (1, height, -1)):
        kept = []
        for start, end in zip(polygon, (*polygon[1:], *polygon[:1]), strict=True):
            start_depth, end_depth = inward * (start[axis] - limit), inward * (end[axis] - limit)
            if start_depth >= 0:
                kept.append(start)
            if start_depth * end_depth < 0:
                share = start_depth / (start_depth - end_depth)
                kept.append((start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])))
        polygon = kept
    return tuple((round(x, 2), round(y, 2)) for x, y in polygon)


def clip_outline(box: Box, width: float, height: float) -> tuple[Polygon, ...]:
    return tuple(part for polygon in box.outline if len(part := clip(polygon, width, height)) > 2)


def oriented_box(box: Box, width: int, height: int) -> Box:
    """The box, with four corners for an outline: those of the smallest rectangle around it, at any angle."""
    points = [point for polygon in box.outline for point in polygon]
    try:
        a, b, c, d = _smallest_rectangle(np.array(points)) if points else box.corners
    except QhullError:  # The outline is a line.
        a, b, c, d = box.corners
    # Ultralytics drops a photo with a corner outside it. Sliding along the long sides keeps the angle.
    corners = tuple(_slide_inside(*side, width, height) for side in ((a, b), (b, a), (c, d), (d, c)))
    return Box.around(box.name, [corners])._replace(outline=(corners,))


def _smallest_rectangle(points: np.ndarray) -> list[Point]:
    """Its corners, starting with a long side. One of its sides lies along an edge of the convex hull."""
    hull = points[ConvexHull(points).vertices]
    edges = np.roll(hull, -1, axis=0) - hull
    frames = (np.array([(x, y), (-y, x)]) / math.hypot(x, y) for x, y in edges)
    frame = min(frames, key=lambda axes: np.ptp(hull @ axes.T, axis=0).prod())
    (x1, y1), (x2, y2) = (hull @ frame.T).min(axis=0), (hull @ frame.T).max(axis=0)
    corners = np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) @ frame
    return [(x, y) for x, y in np.roll(corners, int(x2 - x1 < y2 - y1), axis=0).tolist()]


def _slide_inside(corner: Point, other_end: Point, width: int, height: int) -> Point:
    on_side = clip((corner, other_end), width, height)
    x, y = min(on_side, key=lambda point: math.dist(point, corner), default=corner)
    return round(min(max(0.0, x), width), 2), round(min(max(0.0, y), height), 2)
