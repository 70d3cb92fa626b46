"""Whether a photo shows its strings well enough for "no defect found" to mean something."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter1d

from insulator_plugins.imaging.photos import Photo, shrunk
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.box_fusion import View
from insulator_plugins.inference.results import Detection, Obstacle, Status

# Past these limits, the shipped weights miss many defects. benchmarks/accuracy/spoiled_photos.py tests them.
SHORTEST_STRING = 120  # Pixels, both in the photo and as the network saw it.
DARKEST = 40  # Of 255, for the brightest parts in a string's box.
LEAST_SHARPNESS = 0.6  # Sharp photos have 0.7 to 0.9.

_MEASURED_LENGTH = 256
_BLUR_WIDTH = 7


def photo_status(insulators: Sequence[Detection], defects: Sequence[Detection]) -> Status:
    """A photo is free of defects only if its main strings were judged. Those far behind them belong to other photos."""
    if defects:
        return "defects"
    if not insulators:
        return "no_insulator"
    longest_first = sorted(insulators, key=lambda string: -string.box.length)
    main = (string for string in longest_first if 2 * string.box.length >= longest_first[0].box.length)
    return next((string.obstacle for string in main if string.obstacle), "none_found")


def obstacle(string: Rect, photo: Photo, views: Sequence[View]) -> Obstacle | None:
    best_scale = max(view.scale for view in views if string.share_inside(view.area) > 0.9)
    if string.length * min(best_scale, 1) < SHORTEST_STRING:
        return "too_small"
    picture = shrunk(photo.part(string.grown(string.length // 20) & photo.area, _MEASURED_LENGTH), _MEASURED_LENGTH)
    if brightness(picture) < DARKEST:
        return "too_dark"
    return "blurred" if sharpness(picture) < LEAST_SHARPNESS else None


def brightness(picture: Image.Image) -> float:
    return float(np.percentile(np.asarray(picture).max(axis=2), 95))


def sharpness(picture: Image.Image) -> float:
    """The share of its edges' energy that more blur would take, after Crete-Roffet et al. (2007).

    It is that of the worse axis, since motion blurs along one alone. It does not depend on the contrast.
    """
    grey = np.asarray(picture.convert("L"), np.float32)
    shares = []
    for axis in (0, 1):
        edges = np.diff(grey, axis=axis)
        blurred = uniform_filter1d(edges, _BLUR_WIDTH, axis)
        shares.append(1 - (np.square(blurred).sum() + 1) / (np.square(edges).sum() + 1))
    return float(min(shares))
