"""From a camera's pose and a box to a line of sight. Axes are east, north and up, in metres."""

import math
from typing import NamedTuple

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.rectangles import Rect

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
