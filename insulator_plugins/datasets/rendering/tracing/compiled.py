"""How the loops are compiled, and the arithmetic that they share. Vectors are tuples, which cost no allocation."""

import math
from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable)
Vector = tuple[float, float, float]

_NOISE_PERIOD = 16
_NOISE = np.random.default_rng(0).uniform(-1, 1, (_NOISE_PERIOD,) * 3)


def compiled(function: Function) -> Function:
    """Cached on disk, and free of the GIL so that threads draw scenes side by side.

    Numba's cache watches a function's own file alone: after editing one that it calls, remove `__pycache__`.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function))


def vector(values: np.ndarray) -> Vector:
    return float(values[0]), float(values[1]), float(values[2])


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@compiled
def tinted(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@compiled
def moved(start: Vector, direction: Vector, distance: float) -> Vector:
    return start[0] + direction[0] * distance, start[1] + direction[1] * distance, start[2] + direction[2] * distance


@compiled
def mixed(a: Vector, b: Vector, share_of_b: float) -> Vector:
    return moved(scaled(a, 1 - share_of_b), b, share_of_b)


@compiled
def saturated(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@compiled
def noise(point: Vector, frequency: float, seed: float) -> float:
    """Smooth blotches between -1 and 1, `frequency` of them to a unit of length."""
    # Skewed, so that the lattice lines up with no string or beam.
    x = frequency * dot(point, (0.6, 0.64, 0.48)) + seed
    y = frequency * dot(point, (-0.8, 0.48, 0.36))
    z = frequency * dot(point, (0.0, -0.6, 0.8))
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    u, v, w = _eased(x - i), _eased(y - j), _eased(z - k)
    total = 0.0
    for a in range(2):
        for b in range(2):
            for c in range(2):
                weight = (u if a else 1 - u) * (v if b else 1 - v) * (w if c else 1 - w)
                total += weight * _NOISE[(i + a) % _NOISE_PERIOD, (j + b) % _NOISE_PERIOD, (k + c) % _NOISE_PERIOD]
    return total


@compiled
def _eased(share: float) -> float:
    return share * share * (3 - 2 * share)
