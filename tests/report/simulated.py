"""Flights with known truth: defects at set points, cameras that record their pose with errors, and their pictures."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.rectangles import Rect

TOWER = Place(48.2, 11.5)
WIDTH, HEIGHT, FOCAL = 4000, 2250, 2775  # That is 24 mm.
GROUND = 105  # Its altitude at the tower.


def _turn(position, target):
    east, north, up = np.subtract(target, position)
    heading, pitch = np.degrees([np.arctan2(east, north), np.arctan2(up, np.hypot(east, north))])
    return heading, pitch, Rotation.from_euler("ZX", [-heading, pitch], degrees=True)


def shoot(position, target, defects, rng, gps=0.0, compass=0.0, tower=TOWER, time=None, focal_length=24):
    """A camera that looks at `target`, and the box of each defect in its frame. Errors are standard deviations."""
    heading, pitch, to_world = _turn(position, target)
    boxes = {}
    for name, point in defects.items():
        right, ahead, above = to_world.inv().apply(np.subtract(point, position))
        x, y, half = WIDTH / 2 + FOCAL * right / ahead, HEIGHT / 2 - FOCAL * above / ahead, FOCAL * 0.15 / ahead
        if ahead > 0 and half < x < WIDTH - half and half < y < HEIGHT - half:
            boxes[name] = Rect(*(round(edge) for edge in (x - half, y - half, x + half, y + half)))
    east, north, up = (position + rng.normal(0, gps, 3)).tolist()
    heading, pitch = (heading + rng.normal(0, compass)) % 360, pitch + rng.normal(0, compass / 3)
    pose = {"heading": round(float(heading), 1), "pitch": round(float(pitch), 1), "focal_length": focal_length}
    return Camera(*tower.moved(east, north), round(up, 2), time, **pose), boxes


def stations(defects, rng, views=8, arc=150, above=(0, 7)):
    """Positions from 8 to 14 m away, along an arc around the defects, each with what the camera aims at."""
    centre, start = np.mean(list(defects.values()), axis=0), rng.uniform(0, 360)
    for bearing in np.radians(start + np.linspace(0, arc, views)):
        distance = rng.uniform(8, 14)
        position = centre + np.array([distance * np.sin(bearing), distance * np.cos(bearing), rng.uniform(*above)])
        yield position, centre + rng.normal(0, 1, 3)


def orbit(defects, rng, views=8, arc=150, **options):
    for position, target in stations(defects, rng, views, arc):
        yield shoot(position, target, defects, rng, **options)


def neighbours(rng, apart=1.0):
    """Two defects, in any direction from each other."""
    direction = rng.normal(size=3)
    return {"a": np.array([0, 0, 130.0]), "b": np.array([0, 0, 130.0]) + apart * direction / np.linalg.norm(direction)}


def landscape(position, target, slope=0.0, hills=0.0, width=800, seed=0):
    """The grey picture that such a camera takes of mottled ground, which rises to the east and has hills, in metres."""
    rng, height = np.random.default_rng(seed), width * HEIGHT // WIDTH
    noise = (rng.normal(size=(side, side)).astype(np.float32) for side in (64, 200, 500))
    texture = sum(cv2.resize(layer, (1500, 1500), interpolation=cv2.INTER_CUBIC) for layer in noise)
    x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, (height - 1) / 2 - np.arange(height))
    rays = np.stack([x, np.full_like(x, FOCAL * width / WIDTH), y], axis=-1) @ _turn(position, target)[2].as_matrix().T
    descent, relief = slope * rays[..., 0] - rays[..., 2], 0
    for _ in range(12 if hills else 1):
        reach = (position[2] - GROUND - slope * position[0] - relief) / np.maximum(descent, 1)
        east, north = (position[axis] + reach * rays[..., axis] for axis in (0, 1))
        relief = (relief + hills * np.sin(east / 7) * np.cos(north / 9)) / 2
    columns, rows = ((750 + metres / 0.15).astype(np.float32) for metres in (east, north))
    return (128 + 30 * cv2.remap(texture, columns, rows, cv2.INTER_LINEAR)).clip(0, 255).astype(np.uint8)
