"""How strings are hung: singly, in pairs or in a V, with the hardware at either end."""

import math

from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import by_share, happens
from insulator_plugins.datasets.rendering.geometry import Frame
from insulator_plugins.datasets.rendering.parts.damage import random_damage
from insulator_plugins.datasets.rendering.parts.hardware import Hardware
from insulator_plugins.datasets.rendering.parts.materials import COMPOSITE, MATERIAL_SHARES, random_finish
from insulator_plugins.datasets.rendering.parts.steelwork import Steelwork
from insulator_plugins.datasets.rendering.parts.strings import String
from insulator_plugins.datasets.rendering.parts.towers import TowerBuilder

V_SHARE, DOUBLE_SHARE = 0.15, 0.25
TENSION_SHARE = 0.45  # Of those that are no V. The others are suspension strings.
RING_SHARE, COMPOSITE_RING_SHARE, HORN_SHARE = 0.2, 0.7, 0.15
RACKET_SHARE = 0.3  # Of twin strings.
_V_YOKE_HALF_WIDTH = 1.1


class Line:
    """The strings of one tower. They are of one make, and each has its own damage."""

    def __init__(self, random: Generator, steelwork: Steelwork, tower: TowerBuilder, radius_in_pixels: float) -> None:
        self._random, self._tower, self._radius_in_pixels = random, tower, radius_in_pixels
        self._hardware = Hardware(random, steelwork)
        self._material = by_share(random, MATERIAL_SHARES)
        self._finish = random_finish(random, self._material)
        self.design = self._material.design(random)
        self._has_rings = happens(random, COMPOSITE_RING_SHARE if self._material is COMPOSITE else RING_SHARE)
        self._has_horns = not self._has_rings and happens(random, HORN_SHARE)

    def hang(self, frame: Frame) -> list[String]:
        """One assembly, of which a string starts at the origin and runs along x."""
        if happens(self._random, V_SHARE):
            return self.v_strings(frame)
        return self.parallel_strings(
            frame, 1 + happens(self._random, DOUBLE_SHARE), happens(self._random, TENSION_SHARE)
        )

    def parallel_strings(self, frame: Frame, count: int, in_tension: bool) -> list[String]:
        half_width = (count - 1) * self._random.uniform(1.15, 2.1)
        sag = self._random.normal(0, 0.025) * self.design.length * in_tension
        strings = [self._string(frame.moved(y=2 * half_width * index), sag) for index in range(count)]
        top, bottom = frame.moved(0.15, half_width).turned(math.pi), frame.moved(self.design.length - 0.15, half_width)
        if count > 1 and happens(self._random, RACKET_SHARE):
            self._hardware.racket_rings(bottom, half_width + 1.5)
        if count > 1:
            top, bottom = self._hardware.yoke(top, half_width), self._hardware.yoke(bottom, half_width)
        top, bottom = self._links(top, 2 + 2 * in_tension), self._links(bottom, 1 + in_tension)
        # Half of the arms reach in from either side.
        top = top.rolled(self._random.normal(0, 0.5) + math.pi * happens(self._random, 0.5))
        self._tower.arm(top.turned(math.pi / 2 - in_tension * self._random.uniform(0, 0.9)))
        (self._hardware.dead_end if in_tension else self._hardware.suspension_clamp)(bottom)
        return strings

    def v_strings(self, frame: Frame) -> list[String]:
        length, lean = self.design.length, self._random.uniform(0.5, 0.9)
        yoke = frame.moved(length - 0.15).turned(-lean).moved(y=_V_YOKE_HALF_WIDTH)
        other = yoke.moved(y=_V_YOKE_HALF_WIDTH).turned(-lean).moved(0.15 - length)
        strings = [self._string(start, sag=0) for start in (frame, other)]
        self._hardware.suspension_clamp(self._links(self._hardware.yoke(yoke, _V_YOKE_HALF_WIDTH), 1))
        for start in (frame, other):
            self._tower.arm(self._links(start.moved(0.15).turned(math.pi), 3).turned(self._random.uniform(0, 0.8)))
        return strings

    def _links(self, frame: Frame, most: int) -> Frame:
        return self._hardware.links(frame, int(self._random.integers(1, most, endpoint=True)))

    def _string(self, frame: Frame, sag: float) -> String:
        design = self.design
        live_end = frame.moved(design.length - 0.3).rolled(self._random.uniform(0, math.pi))
        if self._has_rings:
            self._hardware.corona_ring(live_end, self._random.uniform(1.35, 2), -design.fitting - 0.5)
        elif self._has_horns:
            self._hardware.arcing_horn(live_end, -2)
            self._hardware.arcing_horn(Frame(frame.at(0.3), live_end.axes), 2)
        damage = random_damage(self._random, self._material, design, self._radius_in_pixels)
        return String(design, self._finish._replace(seed=self._random.uniform(0, 99)), frame, damage, sag)
