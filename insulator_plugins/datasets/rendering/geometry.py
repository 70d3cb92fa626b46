"""Directions, frames and perspective. Points are in the camera's frame, along an array's last axis."""

import math
from typing import NamedTuple

import numpy as np

from insulator_plugins.datasets.rendering.tracing.records import Canvas

AHEAD = np.array([0.0, 0.0, 1.0])


class Frame(NamedTuple):
    """A place, and three directions from it."""

    origin: np.ndarray
    axes: np.ndarray  # Rows x, y and z.

    def at(self, x: float | np.ndarray = 0, y: float | np.ndarray = 0, z: float | np.ndarray = 0) -> np.ndarray:
        return self.origin + np.stack(np.broadcast_arrays(x, y, z), -1) @ self.axes

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> "Frame":
        return Frame(self.at(x, y, z), self.axes)

    def turned(self, angle: float) -> "Frame":
        """About z, from x towards y."""
        cos, sin = math.cos(angle), math.sin(angle)
        return Frame(self.origin, np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ self.axes)

    def rolled(self, angle: float) -> "Frame":
        """About x, from y towards z."""
        cos, sin = math.cos(angle), math.sin(angle)
        return Frame(self.origin, np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) @ self.axes)


def facing_camera(origin: np.ndarray, angle: float = 0, tilt: float = 0) -> Frame:
    """A frame whose x lies at `angle` in the picture, and leans away from the camera by `tilt`."""
    return Frame(origin, np.eye(3)).turned(angle).rolled(math.pi / 2).turned(tilt).rolled(-math.pi / 2)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def project(canvas: Canvas, points: np.ndarray) -> np.ndarray:
    """To pixels, counted from the picture's corner: the first pixel's centre is at (0.5, 0.5)."""
    return points[..., :2] / points[..., 2:] * canvas.focal_length + np.array(canvas.depth.shape[::-1]) / 2
