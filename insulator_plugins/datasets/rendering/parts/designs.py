"""The shapes that strings come in: cap-and-pin discs, and composite rods. Each runs from the tower to the line."""

from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import happens, one_of
from insulator_plugins.datasets.rendering.parts.profiles import Profile

_MAX_ROD_LENGTH = 34
_DOUBLE_SHED_SHARE = 0.12
_PIN_RADIUS = 0.075
_SHED_PATTERNS = ((1.0,), (1.0, 0.72), (1.0, 0.68, 0.68))  # The radii that repeat along a rod.


@dataclass(frozen=True)
class Design(ABC):
    count: int  # Of discs or sheds.
    pitch: float
    fitting: float  # The length of the metal at either end.

    @property
    def length(self) -> float:
        return 2 * self.fitting + self.count * self.pitch

    def start_of(self, index: int) -> float:
        return self.fitting + index * self.pitch

    @abstractmethod
    def shell_at(self, index: int) -> float:
        """Where along the string the middle of a disc or shed is."""

    @abstractmethod
    def draw(self, metal: Profile, shell: Profile, missing: Container[int]) -> None: ...


@dataclass(frozen=True)
class Discs(Design):
    cap_radius: float
    cap_height: float
    neck: float  # As a share of the cap's radius.
    drop: float  # How far the rim hangs below the cap,
    bend: float  # and how late it starts to.
    thickness: float
    ribs: int
    rib_depth: float
    double_shed: bool
    socket_radius: float  # Of the end fittings, which can look much like a cap that has lost its disc.

    def shell_at(self, index: int) -> float:
        return self.start_of(index) + self.cap_height + self.drop / 2

    def draw(self, metal: Profile, shell: Profile, missing: Container[int]) -> None:
        metal.fill(0, [(0.05, _PIN_RADIUS), (self.length - 0.05, _PIN_RADIUS)])
        socket = [(0.1, 0.4), (0.25, 1), (0.6, 0.9), (0.7, 0.55), (0.95, 0.5)]
        metal.fill(0, np.multiply(socket, (self.fitting, 0.6 * self.socket_radius)))
        metal.fill(self.start_of(self.count), np.multiply(socket, (self.fitting, self.socket_radius)))
        neck, top = self.neck, self.cap_height
        cap = [
            (0, 0.5 * neck),
            (0.06, 0.75 * neck),
            (0.3, 0.8 * neck),
            (0.42, neck),
            (0.85, 0.95),
            (0.88, 1.05),
            (1, 1.05),
        ]
        for index in range(self.count):
            metal.fill(self.start_of(index), np.multiply(cap, (top, self.cap_radius)))
            if index in missing:  # A stub stays in the cap, and holds the pin.
                shell.fill(self.start_of(index) + top, [(0, self.cap_radius), (0.05, self.cap_radius), (0.1, 0.15)])
            else:
                self._draw_disc(shell, self.start_of(index) + top)

    def _draw_disc(self, shell: Profile, along: float) -> None:
        shell.fill(along, [(0, self.cap_radius), (0.16, 0.85 * self.cap_radius), (0.18, 0.12)])
        radii = np.linspace(0.8 * self.cap_radius, 1 - self.thickness / 2, 12)
        skirt = 0.02 + self.drop * np.linspace(0, 1, len(radii)) ** self.bend
        shell.stroke(along, np.column_stack([skirt, radii]), self.thickness)
        if self.double_shed:
            lower = [(0.05, self.cap_radius), (0.22 + self.drop / 2, 0.45), (0.25 + self.drop, 0.85)]
            shell.stroke(along, lower, self.thickness)
            return
        for radius in np.linspace(0.42, 0.86, self.ribs):
            root = float(np.interp(radius, radii, skirt))
            tip = max(root + 0.06, self.drop / 2 + self.rib_depth)
            shell.stroke(along, [(root, radius), (tip, radius)], 0.8 * self.thickness)


@dataclass(frozen=True)
class Rod(Design):
    core_radius: float
    shed_radii: tuple[float, ...]

    def shell_at(self, index: int) -> float:
        return self.start_of(index) + 0.15

    def draw(self, metal: Profile, shell: Profile, missing: Container[int]) -> None:
        core = self.core_radius
        ferrule = [(0.05, 0.5 * core), (0.5, 0.6 * core), (0.6, 1.2 * core), (self.fitting, 1.2 * core)]
        metal.fill(0, ferrule)
        metal.fill(self.length, np.multiply(ferrule, (-1, 1)))
        shell.fill(0, [(self.fitting, core), (self.start_of(self.count), core)])
        for index in range(self.count):
            radius = self.shed_radii[index % len(self.shed_radii)]
            shell.fill(self.start_of(index), [(0, core), (0.14, radius), (0.2, radius), (0.2, core)])


def random_discs(random: Generator) -> Discs:
    pitch = random.uniform(0.85, 1.25)
    return Discs(
        count=round(random.triangular(4, 10, 27)),
        pitch=pitch,
        fitting=random.uniform(0.6, 1.1),
        cap_radius=random.uniform(0.28, 0.4),
        cap_height=pitch * random.uniform(0.55, 0.68),
        neck=random.uniform(0.65, 0.9),
        drop=random.uniform(0.08, 0.38),
        bend=random.uniform(1, 3),
        thickness=random.uniform(0.06, 0.11),
        ribs=one_of(random, (0, 2, 3, 3)),
        rib_depth=random.uniform(0.1, 0.32),
        double_shed=happens(random, _DOUBLE_SHED_SHARE),
        socket_radius=random.uniform(0.15, 0.3),
    )


def random_rod(random: Generator) -> Rod:
    pitch = random.uniform(0.35, 0.9)
    return Rod(
        count=int(random.uniform(8, _MAX_ROD_LENGTH) / pitch),
        pitch=pitch,
        fitting=random.uniform(1.5, 2.5),
        core_radius=random.uniform(0.16, 0.35),
        shed_radii=one_of(random, _SHED_PATTERNS),
    )
