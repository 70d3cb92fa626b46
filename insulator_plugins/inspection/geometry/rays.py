"""The line from a camera through a box. Axes are east, north and up, in metres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.rectangles import Rect

MIN_PARALLAX = 10  # Degrees. With less, a compass error of one degree moves the point by over a tenth of its distance.
NEAREST, FARTHEST = 1.5, 80  # Metres from a camera at which a defect can be.

# The width of a 4:3 frame with the diagonal of 35 mm film. A 16:9 photo is cut from it, and keeps that width.
_FRAME_WIDTH = 34.6


class Sight(NamedTuple):
    """One box, as its camera saw it."""

    photo: str
    place: Place
    altitude: float
    direction: tuple[float, ...]
    size: float  # The box's longer side, in metres for each metre of distance.


def sight(photo: str, camera: Camera, width: int, height: int, box: Rect) -> Sight | None:
    """None unless the camera recorded its whole pose."""
    if camera.latitude is None or camera.longitude is None or camera.altitude is None:
        return None
    if camera.heading is None or camera.pitch is None or not camera.focal_length:
        return None
    focal = camera.focal_length / _FRAME_WIDTH * max(width, height)
    heading, pitch, roll = map(math.radians, (camera.heading, camera.pitch, camera.roll or 0))
    right, up = _turned((box.x1 + box.x2 - width) / 2, (height - box.y1 - box.y2) / 2, -roll)
    ahead, up = _turned(focal, up, pitch)
    east, north = _turned(right, ahead, -heading)
    length = math.hypot(east, north, up)
    place, size = Place(camera.latitude, camera.longitude), max(box.width, box.height) / length
    return Sight(photo, place, camera.altitude, (east / length, north / length, up / length), size)


def _turned(x: float, y: float, angle: float) -> tuple[float, float]:
    return x * math.cos(angle) - y * math.sin(angle), x * math.sin(angle) + y * math.cos(angle)


@dataclass(frozen=True, eq=False)
class Rays:
    """Sights as arrays, measured from the first one's place. Indexing picks rows."""

    photos: np.ndarray  # (N,), a number for each photo
    origins: np.ndarray  # (N, 3)
    directions: np.ndarray  # (N, 3), of length 1
    sizes: np.ndarray  # (N,)

    @classmethod
    def of(cls, sights: Sequence[Sight]) -> "Rays":
        return cls(
            np.unique([one.photo for one in sights], return_inverse=True)[1],
            np.array([(*sights[0].place.offset_to(one.place), one.altitude) for one in sights]),
            np.array([one.direction for one in sights]),
            np.array([one.size for one in sights]),
        )

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, rows: Any) -> "Rays":
        return Rays(self.photos[rows], self.origins[rows], self.directions[rows], self.sizes[rows])

    def passing(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far along each ray each of the points (..., 3) lies, and how far from it. Both are (..., N)."""
        offsets = points[..., None, :] - self.origins
        depths = np.einsum("...ij,ij->...i", offsets, self.directions)
        return depths, np.sqrt(np.maximum(np.einsum("...j,...j", offsets, offsets) - depths**2, 0))

    def meeting_point(self) -> np.ndarray:
        """The point nearest to all rays, by least squares. It needs two viewpoints."""
        across = np.eye(3) - self.directions[:, :, None] * self.directions[:, None, :]
        return np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, self.origins))

    def have_parallax(self, degrees: float = MIN_PARALLAX) -> np.ndarray:
        """(N, N). Rays that face each other have none either."""
        return np.abs(self.directions @ self.directions.T) <= math.cos(math.radians(degrees))

    def viewpoints(self, degrees: float = MIN_PARALLAX) -> int:
        """1; 2 if two rays have parallax; 3 if three have, each with the others. Shots from one hover are one."""
        apart = self.have_parallax(degrees).astype(np.float32)
        return 1 + bool(apart.any()) + bool((apart @ apart * apart).any())


class Location(NamedTuple):
    place: Place
    altitude: float
    residual: float  # Metres from the point to the ray that passes farthest from it.


def locate(sights: Sequence[Sight]) -> Location | None:
    """Where the sights meet, if they do."""
    if len(sights) < 2 or (rays := Rays.of(sights)).viewpoints() < 2:
        return None
    point = rays.meeting_point()
    depths, misses = rays.passing(point)
    if depths.min() < NEAREST or depths.max() > FARTHEST or (misses > 3 * tolerance(depths)).any():
        return None
    east, north, up = point.tolist()
    return Location(sights[0].place.moved(east, north), round(up, 2), round(float(misses.max()), 2))


def tolerance(depths: np.ndarray) -> np.ndarray:
    """How far a ray may miss its defect: GPS wander within one visit, and about a degree of compass error.

    The ceiling keeps defects a metre apart from becoming one when they are seen from afar.
    """
    return np.clip(0.35 + 0.02 * depths, 0.35, 0.85)
