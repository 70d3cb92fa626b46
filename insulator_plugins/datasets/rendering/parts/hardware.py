"""The fittings around a string. Each is built from a frame's origin, along its x."""

import math

import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import happens, one_of
from insulator_plugins.datasets.rendering.geometry import Frame
from insulator_plugins.datasets.rendering.parts.materials import random_steel
from insulator_plugins.datasets.rendering.parts.steelwork import ROUND, STRAP, Steelwork

_DAMPER_SHARE = 0.6
_TURN = np.linspace(0, 2 * math.pi, 33)
_SPAN = 300 * np.linspace(0, 1, 24) ** 2  # Distances along a conductor: far enough to leave any picture.
# Lathed parts, as (along, width), each in shares of its greatest.
_SLEEVE = np.array([(0, 0.01), (0.01, 0.6), (0.12, 1), (0.8, 1), (0.99, 0.5), (1, 0.01)])
_BOAT = np.array([(-1, 0.45), (-0.8, 0.6), (-0.25, 1), (0.25, 1), (0.8, 0.6), (1, 0.45)])


class Hardware:
    """Adds the fittings of one tower, which share their metals and their conductor, to `steelwork`."""

    def __init__(self, random: Generator, steelwork: Steelwork) -> None:
        self._random, self._steelwork = random, steelwork
        self._steel = random_steel(random)
        self._aluminium = np.full(3, random.uniform(0.15, 0.65))
        self._wire_width = random.uniform(0.14, 0.28)

    def links(self, frame: Frame, count: int) -> Frame:
        """A chain of shackles, straps, sockets and turnbuckles, each across the one before. Returns its far end."""
        start = frame
        for index in range(count):
            link = one_of(self._random, (self._shackle, self._strap, self._socket, self._turnbuckle))
            length = link(frame.rolled(index * 1.5))
            frame = frame.moved(length - 0.12)
        return Frame(frame.origin, start.axes)

    def corona_ring(self, frame: Frame, radius: float, reach: float) -> None:
        """A ring around the axis, which brackets from the origin hold `reach` along it."""
        width = self._random.uniform(0.18, 0.36)
        ring = frame.at(reach, radius * np.cos(_TURN), radius * np.sin(_TURN))
        self._steelwork.sweep(ring, ROUND, width, self._aluminium, flat_to=frame.axes[0])
        for side in (-radius, radius):
            bracket = frame.at(np.array([0, 0.15, 1]) * reach, np.array([0, 0.6, 1]) * side)
            self._steelwork.sweep(bracket, STRAP, 0.18, self._aluminium)

    def racket_rings(self, frame: Frame, half_width: float) -> None:
        """A long loop to either side of the origin, which shields the live ends of twin strings."""
        length, height = self._random.uniform(2, 4), self._random.uniform(1.2, 2.2)
        width = self._random.uniform(0.12, 0.3)
        along, up = (np.sign(wave) * np.abs(wave) ** 0.6 for wave in (np.cos(_TURN), np.sin(_TURN)))
        for side in (-half_width, half_width):
            loop = frame.at(length * along, side, height * up)
            self._steelwork.sweep(loop, ROUND, width, self._aluminium, flat_to=frame.axes[1])
            bracket = frame.at(np.array([1.0, 0.0]), np.array([0, side]), np.array([0, height]))
            self._steelwork.sweep(bracket, STRAP, 0.18, self._aluminium)

    def arcing_horn(self, frame: Frame, reach: float) -> None:
        horn = frame.at(np.array([0, 0, 0.1, 0.35, 0.9, 1]) * reach, np.array([0, 0.9, 1.4, 1.7, 1.9, 2.2]))
        self._steelwork.sweep(horn, ROUND, 0.11, self._steel, flat_to=frame.axes[2])

    def yoke(self, frame: Frame, half_width: float) -> Frame:
        """A plate that joins two strings, at `half_width` to either side of the origin. Returns its tip."""
        length, edge = self._random.uniform(0.8, 1.5), half_width + 0.25
        plate = frame.at(np.array([-0.2, -0.2, length + 0.2, length + 0.2]), np.array([-edge, edge, 0.25, -0.25]))
        self._steelwork.add(plate, self._steel)
        self._steelwork.sweep(plate[[0, 1]], STRAP, 0.3, self._steel, flat_to=frame.axes[2])
        for y in (-half_width, half_width):
            self._bolt(frame.moved(y=y))
        return frame.moved(length)

    def suspension_clamp(self, frame: Frame) -> None:
        """With the conductor that runs through it, across x."""
        across = frame.rolled(self._random.normal(0, 0.6)).turned(math.pi / 2)
        self._lathe(across, _BOAT, self._random.uniform(0.9, 1.6), 2.6 * self._wire_width, self._aluminium)
        self._bolt(frame)
        for way in (across, across.turned(math.pi).rolled(math.pi)):
            self.conductor(way.turned(-self._random.uniform(0, 0.2)))

    def dead_end(self, frame: Frame) -> None:
        """The clamp that takes a conductor's pull, and the jumper that loops from it back past the string."""
        length = self._random.uniform(2, 4.5)
        self._lathe(frame, _SLEEVE, length, 2.2 * self._wire_width, self._aluminium)
        self.conductor(frame.moved(length / 2))
        loop = frame.moved(0.3 * length).rolled(self._random.uniform(0, 2 * math.pi))
        share, drop = np.linspace(0, 1, 24), self._random.uniform(5, 14)
        jumper = loop.at(-70 * share**2, drop * np.sin(math.pi * share))
        self._steelwork.sweep(jumper, ROUND, self._wire_width, self._aluminium, flat_to=loop.axes[2])
        self._lathe(loop.turned(math.pi / 2), _SLEEVE, 1.5, 2 * self._wire_width, self._aluminium)

    def conductor(self, frame: Frame) -> None:
        path = frame.at(_SPAN, self._random.normal(0, 4e-4) * _SPAN**2)
        self._steelwork.sweep(path, ROUND, self._wire_width, self._aluminium)
        if happens(self._random, _DAMPER_SHARE):
            self._damper(frame.moved(self._random.uniform(5, 10)))

    def _damper(self, frame: Frame) -> None:
        """Stockbridge's: two weights under the conductor, each about the size of a bare cap."""
        self._steelwork.sweep(frame.at(y=np.array([-0.15, -0.7])), STRAP, 0.25, self._aluminium)
        self._steelwork.sweep(frame.at(np.array([-1.0, 1.0]), -0.65), ROUND, 0.08, self._steel)
        for start in (-1.6, 0.6):
            self._lathe(frame.moved(start, -0.65), _SLEEVE, 1, 0.45, self._steel)

    def _shackle(self, frame: Frame) -> float:
        length = self._random.uniform(0.7, 1.1)
        bow = frame.at(length / 2 * (1 + np.cos(_TURN[::2])), 0.22 * np.sin(_TURN[::2]))
        self._steelwork.sweep(bow, ROUND, 0.14, self._steel, flat_to=frame.axes[2])
        self._bolt(frame.moved(0.1).rolled(math.pi / 2))
        return length

    def _strap(self, frame: Frame) -> float:
        length = self._random.uniform(0.8, 2.2)
        for z in (-0.1, 0.1):
            self._steelwork.sweep(frame.at(np.array([0, length]), z=z), STRAP, 0.34, self._steel, frame.axes[2])
        for x in (0.17, length - 0.17):
            self._bolt(frame.moved(x))
        return length

    def _socket(self, frame: Frame) -> float:
        """A forged lump, about the size of a bare cap."""
        length = self._random.uniform(0.6, 1.3)
        widths = np.r_[0.2, self._random.uniform(0.3, 1, 4), 0.2]
        outline = np.column_stack([np.linspace(0, 1, len(widths)), widths])
        self._lathe(frame, outline, length, self._random.uniform(0.4, 0.85), self._steel)
        self._bolt(frame.moved(0.8 * length))
        return length

    def _turnbuckle(self, frame: Frame) -> float:
        length = self._random.uniform(1, 2)
        self._steelwork.sweep(frame.at(np.array([0, length])), ROUND, 0.14, self._steel)
        self._lathe(frame.moved(0.2 * length), _SLEEVE, 0.6 * length, self._random.uniform(0.3, 0.55), self._steel)
        return length

    def _bolt(self, frame: Frame) -> None:
        self._lathe(frame.moved(z=-0.32).rolled(math.pi / 2).turned(math.pi / 2), _SLEEVE, 0.64, 0.2, 0.7 * self._steel)

    def _lathe(self, frame: Frame, outline: np.ndarray, length: float, width: float, colour: np.ndarray) -> None:
        self._steelwork.sweep(frame.at(outline[:, 0] * length), ROUND, outline[:, 1] * width, colour, frame.axes[2])
