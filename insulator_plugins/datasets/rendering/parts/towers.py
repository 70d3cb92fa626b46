"""The steel that strings hang from, stand before, and are seen through."""

import math

import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import happens, one_of
from insulator_plugins.datasets.rendering.geometry import Frame, facing_camera, unit
from insulator_plugins.datasets.rendering.parts.materials import random_steel
from insulator_plugins.datasets.rendering.parts.steelwork import ANGLE_IRON, ROUND, SQUARE, Steelwork

_LATTICE_SHARE = 0.7  # The other towers are poles.
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_REACH = 200  # Out of any picture.
_OUT_OF_SIGHT = np.linspace(-_REACH, _REACH, 41)  # In pieces, since a face that passes the camera is left out whole.


class TowerBuilder:
    """Adds the members of one tower to `steelwork`."""

    def __init__(self, random: Generator, steelwork: Steelwork) -> None:
        self._random, self._steelwork = random, steelwork
        self._steel = random_steel(random)
        self._is_lattice = happens(random, _LATTICE_SHARE)
        self._member = random.uniform(0.4, 0.8)

    def body(self, frame: Frame) -> None:
        """Along x, to both sides of the origin and behind it."""
        if not self._is_lattice:
            self._steelwork.sweep(frame.at(_OUT_OF_SIGHT, z=3), ROUND, self._random.uniform(3, 6), self._steel)
            return
        half_width = self._random.uniform(5, 14)
        levels = np.arange(-8, 9)
        half_widths = half_width * (1 + self._random.uniform(0, 0.1) * levels)
        panel = half_width * self._random.uniform(1.2, 2.4)
        self._truss(frame.moved(z=1.5 * half_width).rolled(self._random.random()), panel * levels, half_widths)

    def arm(self, frame: Frame) -> None:
        """From its tip at the origin, along x. It keeps to the side of negative y, and strings to the other."""
        if not self._is_lattice:
            width = self._member * self._random.uniform(1.5, 3)
            path = frame.at(np.linspace(-1, _REACH, 21), -width / 2)
            section, flat_to = one_of(self._random, (ANGLE_IRON, SQUARE)), frame.rolled(self._random.random()).axes[2]
            self._steelwork.sweep(path, section, width, self._steel, flat_to)
            return
        along, spread = np.arange(0, _REACH, self._random.uniform(9, 14)), self._random.uniform(0.1, 0.18)
        half_widths = 0.15 + np.minimum(spread * along, self._random.uniform(3, 6))
        self._truss(frame.moved(-0.5).turned(-spread), along, half_widths)

    def cross(self, point: np.ndarray, direction: np.ndarray) -> None:
        """A member or a stay that passes between `point` and the camera, well off `direction`."""
        nearer = point - unit(point) * self._random.uniform(4, 10)
        angle = math.atan2(direction[1], direction[0]) + math.pi / 2 + self._random.uniform(-1.1, 1.1)
        frame = facing_camera(nearer, angle)
        section, width = one_of(self._random, ((ANGLE_IRON, self._member), (ANGLE_IRON, 0.4), (ROUND, 0.2)))
        flat_to = frame.rolled(self._random.uniform(0, 2 * math.pi)).axes[2]
        self._steelwork.sweep(frame.at(_OUT_OF_SIGHT), section, width, self._steel, flat_to)

    def _truss(self, frame: Frame, along: np.ndarray, half_widths: np.ndarray) -> None:
        """Four legs, with a cross and a strut on each side of each panel."""
        y, z = np.moveaxis(half_widths[:, None, None] * _CORNERS, -1, 0)
        joints = frame.at(along[:, None], y, z)  # (level, leg, 3)
        beside = np.roll(joints, 1, axis=1)
        for starts, ends, share in (
            (joints[:-1], joints[1:], 1.3),
            (joints[:-1], beside[1:], 0.65),
            (beside[:-1], joints[1:], 0.65),
            (joints[1:], beside[1:], 0.65),
        ):
            members = np.stack([starts, ends], -2)
            colours = self._steel * self._random.uniform(0.75, 1.25, (*starts.shape[:2], 1, 1, 1))
            flat_to = self._random.normal(0, 1, (*starts.shape[:2], 1, 3))
            self._steelwork.sweep(members, ANGLE_IRON, share * self._member, colours, flat_to)
