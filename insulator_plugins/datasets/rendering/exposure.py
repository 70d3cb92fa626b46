"""From a canvas and a background to what a camera would store: shadows, glare, blur, haze and noise."""

import cv2
import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import happens
from insulator_plugins.datasets.rendering.tracing.records import Canvas

_HAZE_SHARE, _HAZE_GREY = 0.4, 0.75
_GLARE_SIGMA = 2.5
_SHARPENING_SIGMA = 1.5


def expose(random: Generator, canvas: Canvas, background: np.ndarray, shadow: float) -> np.ndarray:
    """RGB bytes, of the background's size. `shadow` is the share of light that the tower takes from the ground."""
    size = background.shape[1], background.shape[0]
    light, through = (cv2.resize(layer, size, interpolation=cv2.INTER_AREA) for layer in (canvas.light, canvas.through))
    behind = np.square(background)  # A gamma of 2 is near enough, and fast.
    if shadow:
        behind *= 1 - shadow + shadow * _cast_on_ground(random, through)
    linear = light * random.uniform(0.6, 1.15) + through * behind
    # What is too bright for the sensor spills over, which makes a glint larger than its highlight.
    linear += 0.5 * cv2.GaussianBlur(np.clip(linear - 1.5, 0, 8), (0, 0), _GLARE_SIGMA)
    picture = cv2.GaussianBlur(np.sqrt(np.clip(linear, 0, 1)), (0, 0), random.uniform(0.45, 1.1))
    sharpening = random.uniform(0, 1)
    picture = cv2.addWeighted(
        picture, 1 + sharpening, cv2.GaussianBlur(picture, (0, 0), _SHARPENING_SIGMA), -sharpening, 0
    )
    picture += cv2.merge([random.uniform(0, 0.018) * random.standard_normal(size[::-1], np.float32)] * 3)
    haze = random.uniform(0, 0.25) * happens(random, _HAZE_SHARE)
    return cv2.convertScaleAbs(np.maximum(picture, 0), alpha=255 * (1 - haze), beta=255 * haze * _HAZE_GREY)


def _cast_on_ground(random: Generator, through: np.ndarray) -> np.ndarray:
    """The silhouette again: turned, further off, and soft."""
    height, width = through.shape[:2]
    centre = random.uniform(0, width), random.uniform(0, height)
    matrix = cv2.getRotationMatrix2D(centre, random.uniform(30, 330), random.uniform(0.6, 0.9))
    cast = cv2.warpAffine(cv2.extractChannel(through, 0), matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    return cv2.merge([cv2.GaussianBlur(cast, (0, 0), random.uniform(1.5, 3))] * 3)
