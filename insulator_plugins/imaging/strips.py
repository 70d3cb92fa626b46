"""A strip is a level picture along one insulator string. This is how one is cut, and what the reader says of it."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from PIL import Image

from insulator_plugins.imaging.photos import Photo
from insulator_plugins.imaging.rectangles import Rect

# In a strip's pixels.
STRIP_HEIGHT = 48
DISC_RADIUS = 11.5  # If the strip is cut at the right scale.
COLUMN_WIDTH = 2  # Of each column of the reader's output.
OFFSET_UNIT = 8
WIDTH_STEP = 32  # A strip is cut in straight pieces of this width.


class Output(IntEnum):
    """What the string reader says of each column. Those before OFFSET are logits."""

    DISC = 0  # The middle of a disc.
    GAP = 1  # Where a disc is missing.
    STRING = 2  # On the string that is nearest to the strip's middle.
    END = 3  # The first or last disc, with the fitting beyond it in view.
    HIDDEN = 4  # The share of a disc's place that is behind steel, a conductor or another string.
    ROD = 5  # A composite insulator, which has sheds and no discs.
    CAPS_LEFT = 6  # The caps point to the left, so the tower is there.
    OFFSET = 7  # How far the string's axis lies below the strip's middle, in OFFSET_UNITs.
    LOG_RADIUS = 8  # Of the discs, over DISC_RADIUS.
    TILT = 9  # Radians out of the picture's plane.


class Axis(NamedTuple):
    """A stretch of the line through a string, in the photo's pixels. Distances along it count from `origin`."""

    origin: np.ndarray
    direction: np.ndarray  # A unit vector.
    start: float
    stop: float
    radius: float  # Of the discs.
    bend: tuple[float, ...] = (0.0,)  # The sag: a polynomial of the distance along, which gives the distance across.

    @property
    def length(self) -> float:
        return self.stop - self.start

    @property
    def normal(self) -> np.ndarray:
        return self.direction[::-1] * (-1, 1)

    def at(self, along: np.ndarray | float, across: np.ndarray | float = 0) -> np.ndarray:
        aside = np.polyval(self.bend, along) + across
        return self.origin + np.multiply.outer(along, self.direction) + np.multiply.outer(aside, self.normal)

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distances along and across, as `at` takes them."""
        along = (points - self.origin) @ self.direction
        return along, (points - self.origin) @ self.normal - np.polyval(self.bend, along)

    def samples(self, across: float = 0) -> np.ndarray:
        """Points from end to end, at a distance across."""
        return self.at(np.linspace(self.start, self.stop, 11), across)

    def between(self, start: float, stop: float) -> "Axis":
        return self._replace(start=start, stop=stop)

    def grown(self, radii: float) -> "Axis":
        return self.between(self.start - radii * self.radius, self.stop + radii * self.radius)

    def bounds(self, radii: float = 1) -> Rect:
        """The box around a band that reaches so far to either side."""
        points = np.concatenate([self.samples(side * radii * self.radius) for side in (-1, 1)])
        return Rect(*map(math.floor, points.min(0)), *map(math.ceil, points.max(0)))

    def along(self, x: np.ndarray, width: int) -> np.ndarray:
        """From pixels across a strip of that width to distances along the axis."""
        return (self.start + self.stop) / 2 + (x - width / 2) * self.radius / DISC_RADIUS


def cut_strip(photo: Photo, axis: Axis, width: int) -> np.ndarray:
    """RGB bytes, centred on the axis and straightened. What lies outside the photo is black.

    `width` is a multiple of WIDTH_STEP.
    """
    step, reach = axis.radius / DISC_RADIUS, STRIP_HEIGHT / 2 / DISC_RADIUS
    lefts = np.arange(0, width + 1, WIDTH_STEP)
    edges = axis.along(lefts, width)
    area = axis.between(edges[0], edges[-1]).bounds(reach).grown(2) & photo.area
    if min(area.width, area.height) < 4 * max(step, 1):
        return np.zeros((STRIP_HEIGHT, width, 3), np.uint8)
    part = photo.part(area, math.ceil(0.9 * area.length / step))
    scale = np.divide(part.size, (area.width, area.height))
    top, bottom = ((axis.at(edges, side * reach * axis.radius) - area[:2]) * scale for side in (-1, 1))
    quads = np.hstack([top[:-1], bottom[:-1], bottom[1:], top[1:]]).tolist()
    boxes = [(left, 0, left + WIDTH_STEP, STRIP_HEIGHT) for left in lefts[:-1].tolist()]
    mesh = list(zip(boxes, quads, strict=True))
    return np.asarray(part.transform((width, STRIP_HEIGHT), Image.Transform.MESH, mesh, Image.Resampling.BILINEAR))
