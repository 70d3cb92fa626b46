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
_ALTERNATING_SHARE = 0.15  # Strings with smaller discs between their large ones, against ice and birds.
# The radii that repeat along a string or a rod.
_ALTERNATING_RADII = ((1.0, 0.72), (1.0, 0.68, 0.68), (1.0, 0.7, 0.7, 0.7), (1.0, 0.65, 0.65, 0.65, 0.65))
_SHED_RADII = ((1.0,), (1.0, 0.55, 0.8, 0.55), (1.0, 0.5, 0.5), *_ALTERNATING_RADII)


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
    waist: float = 0.75  # How far the cap narrows above its neck. At 1 it is straight.
    stub: float = 0.1  # The length of the glass that stays in a cap whose disc has shattered.
    pin_radius: float = 0.075
    disc_radii: tuple[float, ...] = (1.0,)

    def shell_at(self, index: int) -> float:
        return self.start_of(index) + self.cap_height + self.drop / 2

    def draw(self, metal: Profile, shell: Profile, missing: Container[int]) -> None:
        metal.fill(0, [(0.05, self.pin_radius), (self.length - 0.05, self.pin_radius)])
        socket = [(0.1, 0.4), (0.25, 1), (0.6, 0.9), (0.7, 0.55), (0.95, 0.5)]
        metal.fill(0, np.multiply(socket, (self.fitting, 0.6 * self.socket_radius)))
        metal.fill(self.start_of(self.count), np.multiply(socket, (self.fitting, self.socket_radius)))
        waist, top = self.neck * self.waist, self.cap_height
        cap = [(0, 0.7 * waist), (0.06, waist), (0.3, waist), (0.42, self.neck), (0.85, 0.95), (0.88, 1.05), (1, 1.05)]
        for index in range(self.count):
            metal.fill(self.start_of(index), np.multiply(cap, (top, self.cap_radius)))
            if index not in missing:
                self._draw_disc(shell, self.start_of(index) + top, self.disc_radii[index % len(self.disc_radii)])
            elif self.stub:
                stub = [(0, self.cap_radius), (self.stub / 2, self.cap_radius), (self.stub, 0.15)]
                shell.fill(self.start_of(index) + top, stub)

    def _draw_disc(self, shell: Profile, along: float, size: float) -> None:
        shell.fill(along, [(0, self.cap_radius), (0.16, 0.85 * self.cap_radius), (0.18, 0.12)])
        radii = np.linspace(0.8 * self.cap_radius, size - self.thickness / 2, 12)
        skirt = 0.02 + self.drop * np.linspace(0, 1, len(radii)) ** self.bend
        shell.stroke(along, np.column_stack([skirt, radii]), self.thickness)
        if self.double_shed:
            lower = [(0.05, self.cap_radius), (0.22 + self.drop / 2, 0.45 * size), (0.25 + self.drop, 0.85 * size)]
            shell.stroke(along, lower, self.thickness)
            return
        for radius in size * np.linspace(0.42, 0.86, self.ribs):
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
    radii = one_of(random, _ALTERNATING_RADII) if happens(random, _ALTERNATING_SHARE) else (1.0,)
    size = sum(radii) / len(radii)
    pitch = random.uniform(0.8, 1.35) * size
    return Discs(
        count=round(random.triangular(4, 11, 32)),
        pitch=pitch,
        fitting=random.uniform(0.6, 1.1),
        cap_radius=random.uniform(0.24, 0.44) * size,
        cap_height=pitch * random.uniform(0.5, 0.78),
        neck=random.uniform(0.65, 1),
        drop=random.uniform(0.02, 0.4) * size,
        bend=random.uniform(1, 3),
        thickness=random.triangular(0.05, 0.07, 0.24),
        ribs=one_of(random, (0, 2, 3, 3)),
        rib_depth=random.uniform(0.08, 0.34) * size,
        double_shed=happens(random, _DOUBLE_SHED_SHARE),
        socket_radius=random.uniform(0.15, 0.3),
        waist=random.uniform(0.7, 1),
        stub=one_of(random, (0, 0.06, 0.12)),
        pin_radius=random.uniform(0.06, 0.14),
        disc_radii=radii,
    )


def random_rod(random: Generator) -> Rod:
    pitch = random.uniform(0.3, 0.9)
    return Rod(
        count=int(random.uniform(8, _MAX_ROD_LENGTH) / pitch),
        pitch=pitch,
        fitting=random.uniform(1.5, 2.5),
        core_radius=random.uniform(0.16, 0.35),
        shed_radii=one_of(random, _SHED_RADII),
    )
