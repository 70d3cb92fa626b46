"""Everything in a scene that is not a string, as flat faces: a section swept along a path makes a wire or a beam."""

import math

import numpy as np

from insulator_plugins.datasets.rendering.geometry import AHEAD, project, unit
from insulator_plugins.datasets.rendering.tracing.faces import draw_faces
from insulator_plugins.datasets.rendering.tracing.records import Canvas, Daylight

_TURN = np.linspace(0, 2 * math.pi, 15)
ROUND = np.column_stack([np.cos(_TURN), np.sin(_TURN)]) / 2
ANGLE_IRON = np.array([(-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)])
SQUARE = np.array([(-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
STRAP = SQUARE * (1, 0.3)

_NEAREST_DEPTH = 5
_POLISH = 12


class Steelwork:
    def __init__(self) -> None:
        self._faces = [np.empty((0, 4, 3))]
        self._colours = [np.empty((0, 3))]

    def add(self, faces: np.ndarray, colour: np.ndarray) -> None:
        """`faces` are convex, with four corners each."""
        self._faces.append(faces.reshape(-1, 4, 3))
        self._colours.append(np.broadcast_to(colour, (*faces.shape[:-2], 3)).reshape(-1, 3))

    def sweep(
        self,
        path: np.ndarray,
        section: np.ndarray,
        width: float | np.ndarray,
        colour: np.ndarray,
        flat_to: np.ndarray = AHEAD,
    ) -> None:
        """Along one path of (n, 3), or many at once. `width` is one, or one for each point.

        The section's second axis points as near to `flat_to` as it can.
        """
        forward = np.gradient(path, axis=-2)
        across = unit(np.cross(forward, flat_to))
        axes = np.stack([across, unit(np.cross(across, forward))], -2)
        rings = path[..., None, :] + np.reshape(width, (-1, 1, 1)) * (section @ axes)
        near, far = rings[..., :-1, :, :], rings[..., 1:, :, :]
        self.add(np.stack([near[..., :-1, :], near[..., 1:, :], far[..., 1:, :], far[..., :-1, :]], -2), colour)

    def draw(self, canvas: Canvas, day: Daylight, wear: float) -> None:
        faces, colours = np.concatenate(self._faces), np.concatenate(self._colours)
        centres = faces.mean(1)
        normals = unit(np.cross(faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1]))
        offsets = (normals * centres).sum(1, keepdims=True)
        shown = (faces[..., 2].min(1) > _NEAREST_DEPTH) & (np.abs(offsets[:, 0]) > 1e-6)  # Not those seen edge on.
        lit = colours * _brightness(-normals * np.sign(offsets), unit(centres), day)[:, None]
        draw_faces(canvas, project(canvas, faces[shown]), normals[shown] / offsets[shown], lit[shown], float(wear))


def _brightness(normals: np.ndarray, rays: np.ndarray, day: Daylight) -> np.ndarray:
    reflected = rays - 2 * (normals * rays).sum(1, keepdims=True) * normals
    sun = np.maximum(normals @ day.sun, 0) + 0.6 * np.maximum(reflected @ day.sun, 0) ** _POLISH
    return day.skylight * (0.55 + 0.4 * normals @ day.zenith) + day.sunlight * sun
