"""How far a point is from a string's surface."""

import math

import numpy as np

from insulator_plugins.datasets.rendering.tracing.compiled import Vector, compiled, moved, noise, scaled
from insulator_plugins.datasets.rendering.tracing.records import CELLS, CHIP, Solid

NO_MARK = -1
_NEAR = 0.1  # From further off, a chip makes no difference to a ray's next step.
_HUB = 0.4  # No chip reaches closer to the axis.
_NORMAL_STEP = 0.012


@compiled
def straightened(solid: Solid, point: Vector) -> Vector:
    """Where `point` would be if the string did not sag."""
    share = point[0] / solid.length
    return point[0], point[1] - 4 * solid.sag * share * (1 - share), point[2]


@compiled
def out_and_aside(mark: np.void, point: Vector) -> tuple[float, float]:
    """A straightened point's distance from the axis in the mark's direction, and across that."""
    cos, sin = mark["angle_cos"], mark["angle_sin"]
    return point[1] * cos + point[2] * sin, point[2] * cos - point[1] * sin


@compiled
def distances(solid: Solid, point: Vector) -> tuple[float, float, int]:
    """To the metal and to the shells, and the index of the chip whose face is the nearest piece of shell."""
    point = straightened(solid, point)
    along, radius = point[0], math.sqrt(point[1] ** 2 + point[2] ** 2)
    to_shell, chip = _look_up(solid.shell, along, radius), NO_MARK
    if to_shell < _NEAR:
        for index in range(len(solid.marks)):
            mark = solid.marks[index]
            if mark["kind"] == CHIP and abs(along - mark["along"]) < mark["span"]:
                to_face = _depth_in_chip(mark, point, radius)
                if to_face > to_shell:
                    to_shell, chip = to_face, index
    return _look_up(solid.metal, along, radius), to_shell, chip


@compiled
def distance(solid: Solid, point: Vector) -> float:
    to_metal, to_shell, _ = distances(solid, point)
    return min(to_metal, to_shell)


@compiled
def normal_at(solid: Solid, point: Vector, here: float) -> Vector:
    x = distance(solid, moved(point, (1.0, 0.0, 0.0), _NORMAL_STEP)) - here
    y = distance(solid, moved(point, (0.0, 1.0, 0.0), _NORMAL_STEP)) - here
    z = distance(solid, moved(point, (0.0, 0.0, 1.0), _NORMAL_STEP)) - here
    return scaled((x, y, z), 1 / (math.sqrt(x * x + y * y + z * z) + 1e-9))


@compiled
def _depth_in_chip(mark: np.void, point: Vector, radius: float) -> float:
    """How deep a point lies in the piece that broke off, along a jagged, slanted curve."""
    out, aside = out_and_aside(mark, point)
    jags = 0.6 * mark["size"] * noise(point, 2.5, mark["seed"]) + 0.025 * noise(point, 10.0, mark["seed"])
    curve = (1.5 * mark["form"] - 0.3) * aside**2
    slant = 0.5 * (mark["along"] - point[0]) * math.sin(mark["seed"])
    # Scaled down because it is no true distance, and a ray must not step through the face.
    return 0.6 * min(out - mark["radius"] - curve + jags + slant, radius - _HUB)


@compiled
def _look_up(field: np.ndarray, along: float, radius: float) -> float:
    u, v = min(max(along * CELLS, 0.0), field.shape[1] - 1.001), min(radius * CELLS, field.shape[0] - 1.001)
    beyond_the_field = abs(along - u / CELLS) + radius - v / CELLS
    row, column = int(v), int(u)
    u, v = u - column, v - row
    inner = field[row, column] * (1 - u) + field[row, column + 1] * u
    outer = field[row + 1, column] * (1 - u) + field[row + 1, column + 1] * u
    return inner * (1 - v) + outer * v + 0.7 * beyond_the_field
