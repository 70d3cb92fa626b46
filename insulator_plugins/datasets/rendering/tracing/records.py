"""What the compiled loops are given. Colours are RGB in linear light."""

from typing import NamedTuple

import numpy as np

from insulator_plugins.datasets.rendering.tracing.compiled import Vector

CELLS = 56  # Of a distance field, to a unit of length.
# What a pixel shows of its string. A defect is FIRST_MARK + its mark's index.
FITTING, CAP, SHELL, FIRST_MARK = range(4)
CHIP, BURN, DROPPING = 0, 1, 2
MARK = np.dtype(
    [
        ("kind", "i8"),
        ("along", "f8"),  # Its middle on the string's axis,
        ("span", "f8"),  # and how far it reaches to either side of that.
        ("angle_cos", "f8"),  # Its direction from the axis,
        ("angle_sin", "f8"),
        ("radius", "f8"),  # and its distance.
        ("size", "f8"),
        ("form", "f8"),  # From 0 to 1: how curved a chip is, or how much of a burn is bare.
        ("seed", "f8"),
    ]
)


class Canvas(NamedTuple):
    """All that stands before the background, as a camera at the origin sees it: x right, y down, z ahead."""

    focal_length: float  # In pixels.
    light: np.ndarray  # What it adds to the picture,
    through: np.ndarray  # and the share of the background that it lets through.
    depth: np.ndarray
    owner: np.ndarray  # The number of the string that a pixel shows, from 1.
    part: np.ndarray


def blank_canvas(width: int, height: int, focal_length: float) -> Canvas:
    light, through = np.zeros((height, width, 3), np.float32), np.ones((height, width, 3), np.float32)
    depth = np.full((height, width), np.finfo(np.float32).max, np.float32)
    owner, part = np.zeros((2, height, width), np.uint8)
    return Canvas(float(focal_length), light, through, depth, owner, part)


class Daylight(NamedTuple):
    sun: Vector  # Unit vectors towards each.
    zenith: Vector
    sunlight: float
    skylight: float


class Solid(NamedTuple):
    """A string along x. It is a solid of revolution, so a picture of (radius, along) holds its distance field."""

    metal: np.ndarray
    shell: np.ndarray
    marks: np.ndarray  # Of MARK.
    length: float
    body_start: float  # Metal outside the body is a fitting, and no part of the insulator's box.
    body_stop: float
    sag: float  # How far its middle hangs towards y.


class Finish(NamedTuple):
    shell: Vector
    metal: Vector
    fracture: Vector
    scorch: Vector
    is_glass: bool
    milkiness: float  # Of glass: how much light it scatters face on,
    rim_glow: float  # and at its edges.
    gloss: float
    polish: float  # The higher, the smaller the sun's highlight.
    dirt: float
    seed: float
