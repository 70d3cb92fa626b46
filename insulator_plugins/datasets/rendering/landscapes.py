"""Painted backgrounds: sky, and ground with fields and woods. Values are RGB from 0 to 1, as a photo holds them."""

import cv2
import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import happens, log_uniform, one_of

Size = tuple[int, int]  # Width and height.

_SKY_BLUE = (0.3, 0.5, 0.85)
_GROUNDS = (
    (0.62, 0.54, 0.42),  # Dry grass,
    (0.7, 0.64, 0.46),  # stubble,
    (0.36, 0.45, 0.22),  # meadow,
    (0.46, 0.5, 0.28),
    (0.42, 0.33, 0.26),  # soil,
    (0.52, 0.5, 0.47),  # and gravel.
)
_LEAVES = ((0.2, 0.32, 0.14), (0.3, 0.4, 0.16), (0.16, 0.25, 0.17), (0.42, 0.33, 0.2))
_FIELD_SHARE, _WOOD_SHARE = 0.5, 0.55


def sky(random: Generator, size: Size) -> np.ndarray:
    blue = np.multiply(_SKY_BLUE, random.uniform(0.7, 1.1)) + random.uniform(0, 0.2)
    cover = np.clip(random.uniform(-0.5, 1.2) + 0.4 * _fractal(random, size, 400, 12, 0.5), 0, 1)
    cloud = random.uniform(0.7, 0.95) + 0.04 * _fractal(random, size, 200, 12, 0.5)
    return _blend(_filled(size, blue), cv2.merge([cloud] * 3), cover)


def ground(random: Generator, size: Size) -> np.ndarray:
    scale = log_uniform(random, 0.6, 3)  # Small from high up.
    picture = _filled(size, one_of(random, _GROUNDS))
    patches = 0.4 + random.uniform(0.1, 0.4) * _fractal(random, size, 150 * scale, 3, 0.8)
    picture = _blend(picture, _filled(size, one_of(random, _GROUNDS)), np.clip(patches, 0, 1))
    if happens(random, _FIELD_SHARE):
        picture = _with_field(random, picture, size, scale)
    picture *= 1 + random.uniform(0.05, 0.16) * _fractal(random, size, 14 * scale, 1.5, 1.2)[..., None]
    return np.clip(_with_woods(random, picture, size, scale) if happens(random, _WOOD_SHARE) else picture, 0, 1)


def _with_field(random: Generator, picture: np.ndarray, size: Size, scale: float) -> np.ndarray:
    """Furrows on one side of a line, and a track along it."""
    angle, (x, y) = random.uniform(0, 2 * np.pi), random.random(2) * size
    across = np.add.outer((np.arange(size[1]) - y) * np.sin(angle), (np.arange(size[0]) - x) * np.cos(angle))
    across = across.astype(np.float32) / scale + 1.2 * _fractal(random, size, 80, 4, 0.7)
    furrows = 1 + random.uniform(0, 0.1) * np.sin(across * random.uniform(0.4, 1))
    picture = _blend(picture, _filled(size, one_of(random, _GROUNDS)) * furrows[..., None], np.clip(across, 0, 0.8))
    track = np.clip((random.uniform(2, 14) - np.abs(across)) / 4, 0, 0.8)
    return _blend(picture, _filled(size, _GROUNDS[-1]) * random.uniform(1, 1.4), track)


def _with_woods(random: Generator, picture: np.ndarray, size: Size, scale: float) -> np.ndarray:
    """Crowns as the heights of a relief, lit from one side, with the shadows that they throw."""
    height = _fractal(random, size, 50 * scale, 2, 0.62)
    extent = _fractal(random, size, 300 * scale, 100, 0.5) + random.uniform(-1, 1.5)
    cover = np.clip(4 * (extent + 0.6 * height), 0, 1)
    sunward = np.rint(random.choice([-1, 1], 2) * random.uniform(1, 2, 2) * scale).astype(int)
    relief = height - _shifted(height, sunward)
    brightness = np.clip(1 + 0.18 * height + 0.26 * relief / relief.std(), 0.25, 2)
    picture *= 1 - 0.5 * _shifted(cover, -6 * sunward)[..., None]
    return _blend(picture, _filled(size, one_of(random, _LEAVES)) * brightness[..., None], cover)


def _fractal(random: Generator, size: Size, coarsest: float, finest: float, falloff: float) -> np.ndarray:
    """Noise of about unit spread. From the coarsest blotches in pixels, each half as large is `falloff` as strong."""
    total: np.ndarray = np.zeros((2, 2), np.float32)
    cell, strength, power = coarsest, 1.0, 0.0
    while cell >= finest:
        columns, rows = (int(side / cell) + 2 for side in size)
        total = cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC)
        total = total + strength * random.standard_normal((rows, columns), np.float32)
        cell, strength, power = cell / 2, strength * falloff, power + strength**2
    return cv2.resize(total / power**0.5, size, interpolation=cv2.INTER_CUBIC)


def _filled(size: Size, colour: tuple[float, ...] | np.ndarray) -> np.ndarray:
    return cv2.merge([np.full(size[::-1], value, np.float32) for value in colour])


def _blend(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(under, over, 1 - cover, cover)


def _shifted(values: np.ndarray, by: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(values, np.column_stack([np.eye(2), by]), values.shape[::-1], borderMode=cv2.BORDER_REFLECT)
