"""Flights with known truth: defects at set points, and cameras that record their pose with errors."""

import numpy as np
from scipy.spatial.transform import Rotation

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.rectangles import Rect

TOWER = Place(48.2, 11.5)
WIDTH, HEIGHT, FOCAL = 4000, 2250, 2850  # The true focal length is 3% off the 24 mm that is recorded.


def shoot(position, target, defects, rng, gps=0.0, compass=0.0, tower=TOWER, time=None):
    """A camera that looks at `target`, and the box of each defect in its frame. Errors are standard deviations."""
    east, north, up = np.subtract(target, position)
    heading, pitch = np.degrees([np.arctan2(east, north), np.arctan2(up, np.hypot(east, north))])
    to_camera = Rotation.from_euler("ZX", [-heading, pitch], degrees=True).inv()
    boxes = {}
    for name, point in defects.items():
        right, ahead, above = to_camera.apply(np.subtract(point, position))
        x, y, half = WIDTH / 2 + FOCAL * right / ahead, HEIGHT / 2 - FOCAL * above / ahead, FOCAL * 0.15 / ahead
        if ahead > 0 and half < x < WIDTH - half and half < y < HEIGHT - half:
            boxes[name] = Rect(*(round(edge) for edge in (x - half, y - half, x + half, y + half)))
    east, north, up = (position + rng.normal(0, gps, 3)).tolist()
    heading, pitch = (heading + rng.normal(0, compass)) % 360, pitch + rng.normal(0, compass / 3)
    pose = {"heading": round(float(heading), 1), "pitch": round(float(pitch), 1), "focal_length": 24}
    return Camera(*tower.moved(east, north), round(up, 2), time, **pose), boxes


def orbit(defects, rng, views=8, arc=150, **options):
    """Shots from 8 to 14 m away, along an arc around the defects."""
    centre, start = np.mean(list(defects.values()), axis=0), rng.uniform(0, 360)
    for bearing in np.radians(start + np.linspace(0, arc, views)):
        distance = rng.uniform(8, 14)
        position = centre + np.array([distance * np.sin(bearing), distance * np.cos(bearing), rng.uniform(0, 7)])
        yield shoot(position, centre + rng.normal(0, 1, 3), defects, rng, **options)


def neighbours(rng, apart=1.0):
    """Two defects, in any direction from each other."""
    direction = rng.normal(size=3)
    return {"a": np.array([0, 0, 130.0]), "b": np.array([0, 0, 130.0]) + apart * direction / np.linalg.norm(direction)}
