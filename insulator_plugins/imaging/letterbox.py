"""Fitting a picture into a network's input, centred on grey, so that weights see the same pixels everywhere."""

from typing import NamedTuple

import cv2  # Both hosts resize with it.
import numpy as np
from numpy.typing import NDArray

from insulator_plugins.imaging.rectangles import Rect

GREY = (114, 114, 114)


class Placement(NamedTuple):
    area: Rect  # The part of the canvas that the picture covers.
    scale: tuple[float, float]  # Along x and y, which rounding sets a little apart.


def letterbox(pixels: NDArray[np.uint8], size: int, *, stride: int | None = None) -> tuple[np.ndarray, Placement]:
    """The picture with a longer side of `size`: on a square, or on the smallest canvas that `stride` divides."""
    sides = pixels.shape[1::-1]
    width, height = (max(round(side * size / max(sides)), 1) for side in sides)
    spare_x, spare_y = (-side % (stride or size) for side in (width, height))
    left, top = spare_x // 2, spare_y // 2
    margins = top, spare_y - top, left, spare_x - left
    canvas = cv2.copyMakeBorder(cv2.resize(pixels, (width, height)), *margins, cv2.BORDER_CONSTANT, value=GREY)
    return canvas, Placement(Rect(left, top, left + width, top + height), (width / sides[0], height / sides[1]))
