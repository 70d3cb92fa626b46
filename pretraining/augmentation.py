"""One photo, recoloured and placed in a part of a training picture."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import happens, log_uniform
from insulator_plugins.imaging.letterbox import GREY
from insulator_plugins.imaging.photos import open_photo
from pretraining.sources import SOURCES, Photo

_STRETCH = 0.15  # Of each side, as a logarithm.
_TURN_SHARE = 0.5
_ON_A_BOX_SHARE, _ON_A_DEFECT_SHARE = 0.85, 0.6
# What must be left of a box that is cut: a piece of a string is a string, but a piece of a defect may be none.
_MIN_STRING_SHARE, _MIN_STRING_SIDE = 0.08, 4
_MIN_DEFECT_SHARE, _MIN_DEFECT_SIDE = 0.3, 2

_HUE_SPREAD = 0.06 * math.pi
_GREY_SHARE = 0.03
_TO_GREY = np.full((3, 3), 1 / 3)
_AROUND_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)  # A quarter turn of hue.


def augment(
    random: Generator, photo: Photo, size: np.ndarray, zoom: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A picture of `size`, its labels and its boxes."""
    matrix = _flip_turn_and_scale(
        random, zoom * log_uniform(random, *SOURCES[photo.source].long_sides) / photo.size.max()
    )
    shift = size * random.uniform(0.15, 0.85, 2) - matrix @ _focus(random, photo)
    # The photo fills the picture if it is large enough, and else lies wholly inside it.
    limits = -np.minimum(matrix @ photo.size, 0), size - np.maximum(matrix @ photo.size, 0)
    shift = np.clip(shift, np.minimum(*limits), np.maximum(*limits))

    pixels = _recolour(random, np.asarray(open_photo(photo.path)))
    between_centres = np.column_stack([matrix, shift + matrix.sum(1) / 2 - 0.5])  # OpenCV counts from a pixel's centre.
    picture = cv2.warpAffine(pixels, between_centres, size.tolist(), borderValue=GREY)

    corners = photo.boxes.reshape(-1, 2, 2) @ matrix.T + shift
    whole = np.sort(corners, axis=1)
    cut = np.clip(whole, 0, size)
    sides = cut[:, 1] - cut[:, 0]
    share = sides.prod(1) / (whole[:, 1] - whole[:, 0]).prod(1)
    kept = (share > np.where(photo.is_defect, _MIN_DEFECT_SHARE, _MIN_STRING_SHARE)) & (
        sides.min(1) > np.where(photo.is_defect, _MIN_DEFECT_SIDE, _MIN_STRING_SIDE)
    )
    return picture, photo.labels[kept], cut[kept].reshape(-1, 4)


def _flip_turn_and_scale(random: Generator, scale: float) -> np.ndarray:
    matrix = np.diag(scale * np.exp(random.uniform(-_STRETCH, _STRETCH, 2)) * random.choice([-1, 1], 2))
    return matrix[::-1] if happens(random, _TURN_SHARE) else matrix


def _focus(random: Generator, photo: Photo) -> np.ndarray:
    """The point to keep in view: most often in a box, and of those most often in a defect's."""
    on_a_defect = photo.is_defect.any() and happens(random, _ON_A_DEFECT_SHARE)
    boxes = photo.boxes[photo.is_defect] if on_a_defect else photo.boxes
    if not (len(boxes) and happens(random, _ON_A_BOX_SHARE)):
        return photo.size * random.random(2)
    box = random.choice(boxes)
    return box[:2] + (box[2:] - box[:2]) * random.uniform(0.3, 0.7, 2)


def _recolour(random: Generator, pixels: np.ndarray) -> np.ndarray:
    hue = random.normal(0, _HUE_SPREAD)
    saturation = 0 if happens(random, _GREY_SHARE) else random.uniform(0.4, 1.6)
    contrast, balance = random.uniform(0.7, 1.25), random.uniform(0.93, 1.07, (3, 1))
    brightness = 255 * ((1 - contrast) * 0.4 + random.uniform(-0.12, 0.12))
    gamma = math.exp(random.uniform(-0.3, 0.3))
    mixing = _TO_GREY + saturation * (math.cos(hue) * (np.eye(3) - _TO_GREY) + math.sin(hue) * _AROUND_GREY)
    mixed = cv2.transform(pixels, np.column_stack([mixing * contrast * balance, np.full(3, brightness)]))
    return cv2.LUT(mixed, np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
