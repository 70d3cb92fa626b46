"""Drawing the flat faces of steelwork, row by row, each pixel from the nearest."""

import math

import numpy as np

from insulator_plugins.datasets.rendering.tracing.compiled import compiled, dot, noise, scaled
from insulator_plugins.datasets.rendering.tracing.records import Canvas


@compiled
def draw_faces(canvas: Canvas, outlines: np.ndarray, planes: np.ndarray, colours: np.ndarray, wear: float) -> None:
    """`outlines` are (n, 4, 2) and convex, in pixels. A point is on one of `planes` if their dot product is 1."""
    height, width = canvas.depth.shape
    for face in range(len(outlines)):
        outline, plane = outlines[face], (planes[face, 0], planes[face, 1], planes[face, 2])
        for row in _centres_between(outline[:, 1].min(), outline[:, 1].max(), height):
            left, right = _span(outline, row + 0.5)
            down = (row + 0.5 - height / 2) / canvas.focal_length
            for column in _centres_between(left, right, width):
                sight = (column + 0.5 - width / 2) / canvas.focal_length, down, 1.0
                depth = 1 / dot(sight, plane)
                if not 0 < depth < canvas.depth[row, column]:
                    continue
                point = scaled(sight, depth)
                patina = 1 + wear * (noise(point, 0.7, 0.0) + 0.6 * noise(point, 6.0, 0.0))
                for channel in range(3):
                    canvas.light[row, column, channel] = colours[face, channel] * patina
                    canvas.through[row, column, channel] = 0
                canvas.depth[row, column], canvas.owner[row, column] = depth, 0


@compiled
def _centres_between(low: float, high: float, size: int) -> range:
    return range(max(math.ceil(low - 0.5), 0), min(math.ceil(high - 0.5), size))


@compiled
def _span(outline: np.ndarray, y: float) -> tuple[float, float]:
    left, right = 1e9, -1e9
    for corner in range(len(outline)):
        x1, y1, x2, y2 = outline[corner - 1, 0], outline[corner - 1, 1], outline[corner, 0], outline[corner, 1]
        if (y1 <= y) != (y2 <= y):
            x = x1 + (x2 - x1) * (y - y1) / (y2 - y1)
            left, right = min(left, x), max(right, x)
    return left, right
