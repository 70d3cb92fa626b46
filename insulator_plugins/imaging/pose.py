"""A camera's pose and lens: from a spot in its photo to a direction in the world, and back.

The world's axes are east, north and up. A spot is measured right and up from a photo's centre, in its longer sides.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place

# The width of a 4:3 frame with the diagonal of 35 mm film. A 16:9 photo is cut from it, and keeps that width.
_FRAME_WIDTH = 34.6


@dataclass(frozen=True)
class Pose:
    place: Place
    altitude: float
    heading: float  # The angles are as in `Camera`.
    pitch: float
    roll: float
    focal: float  # In longer sides of the photo.
    distortion: float = 0  # Radial: positive for a barrel.
    block: str | None = None  # Shared by poses that were refined together. None for one that is as it was recorded.
    ground: tuple[float, ...] | None = None  # Its altitude under the camera, and its slopes to the east and north.

    @classmethod
    def recorded(cls, camera: Camera) -> "Pose | None":
        """None unless the camera recorded all of it."""
        if camera.latitude is None or camera.longitude is None or camera.altitude is None:
            return None
        if camera.heading is None or camera.pitch is None or not camera.focal_length:
            return None
        place, focal = Place(camera.latitude, camera.longitude), camera.focal_length / _FRAME_WIDTH
        return cls(place, camera.altitude, camera.heading, camera.pitch, camera.roll or 0, focal)

    @cached_property
    def axes(self) -> np.ndarray:
        return camera_axes(np.array([self.heading, self.pitch, self.roll]))

    def directions(self, spots: np.ndarray) -> np.ndarray:
        """Unit vectors (..., 3) for spots (..., 2)."""
        flat = undistorted(spots, self.distortion) / self.focal
        directions = np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1) @ self.axes.T
        return directions / np.linalg.norm(directions, axis=-1, keepdims=True)

    def pixel(self, place: Place, altitude: float, size: tuple[int, int]) -> tuple[int, int] | None:
        """Where a point appears in a photo of that width and height, if it does."""
        right, up, ahead = np.array([*self.place.offset_to(place), altitude - self.altitude]) @ self.axes
        if self.focal * np.hypot(right, up) >= ahead:  # Behind, or so far aside that the lens's model fails.
            return None
        spot = undistorted(np.array([right, up]) * self.focal / ahead, -self.distortion)  # To first order.
        x, y = (np.array(size) / 2 + spot * (1, -1) * max(size)).astype(int).tolist()
        return (x, y) if 0 <= x < size[0] and 0 <= y < size[1] else None


def camera_axes(angles: np.ndarray) -> np.ndarray:
    """From (..., 3) degrees of heading, pitch and roll to (..., 3, 3), whose columns point right, up and ahead."""
    heading, pitch, roll = np.moveaxis(np.radians(angles), -1, 0)
    ahead = np.stack([np.sin(heading) * np.cos(pitch), np.cos(heading) * np.cos(pitch), np.sin(pitch)], axis=-1)
    right = np.stack([np.cos(heading), -np.sin(heading), np.zeros_like(heading)], axis=-1)
    up, cos, sin = np.cross(right, ahead), np.cos(roll)[..., None], np.sin(roll)[..., None]
    return np.stack([right * cos - up * sin, right * sin + up * cos, ahead], axis=-1)


def undistorted(spots: np.ndarray, distortion: float | np.ndarray) -> np.ndarray:
    return spots * (1 + distortion * (spots**2).sum(-1, keepdims=True))


def positions(poses: Sequence[Pose], origin: Place) -> np.ndarray:
    """(N, 3): metres east and north of `origin`, and the altitude."""
    return np.array([(*origin.offset_to(pose.place), pose.altitude) for pose in poses])
