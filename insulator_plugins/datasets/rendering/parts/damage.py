"""What has happened to a string: missing discs, chips and burns, which are defects, and droppings, which are not."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import by_share, happens, one_of
from insulator_plugins.datasets.rendering.parts.designs import Design
from insulator_plugins.datasets.rendering.parts.materials import Material
from insulator_plugins.datasets.rendering.tracing.records import BURN, CHIP, DROPPING

HEALTHY_SHARE = 0.35
SOILED_SHARE = 0.25  # Of healthy and damaged strings alike, so that droppings say nothing about either.
GAP_AT_AN_END_SHARE = 0.25
_GAP_LENGTHS = {1: 0.86, 2: 0.1, 3: 0.04}
_FEWEST_DISCS_LEFT = 3
_MIN_RADIUS_FOR_MARKS = 14  # In pixels. On smaller discs, a chip or a burn could not be told from noise.


@dataclass(frozen=True)
class Mark:
    """See `records.MARK`. An angle of 0 faces the camera."""

    kind: int
    along: float
    span: float
    angle: float
    radius: float
    size: float
    form: float = 0.5
    seed: float = 0


@dataclass(frozen=True)
class Damage:
    gaps: tuple[range, ...] = ()  # Runs of missing discs.
    marks: tuple[Mark, ...] = ()

    @property
    def missing(self) -> set[int]:
        return {index for gap in self.gaps for index in gap}


def random_damage(random: Generator, material: Material, design: Design, radius_in_pixels: float) -> Damage:
    marks = [random_droppings(random, design)] if happens(random, SOILED_SHARE) else []
    if happens(random, HEALTHY_SHARE):
        return Damage(marks=tuple(marks))
    gaps = random_gaps(random, design.count, by_share(random, material.gaps))
    if radius_in_pixels >= _MIN_RADIUS_FOR_MARKS:
        discs = random.permutation(sorted(set(range(design.count)) - Damage(gaps).missing))
        makers = [_chip] * by_share(random, material.chips) + [_burn] * by_share(random, material.burns)
        marks += [make(random, design, disc) for make, disc in zip(makers, discs, strict=False)]
    return Damage(gaps, tuple(marks))


def random_gaps(random: Generator, discs: int, wanted: int) -> tuple[range, ...]:
    gaps: list[range] = []
    for _ in range(wanted):
        length = by_share(random, _GAP_LENGTHS)
        starts = range(discs - length + 1)
        start = one_of(random, (starts[0], starts[-1]) if happens(random, GAP_AT_AN_END_SHARE) else starts)
        is_apart = all(start + length < gap.start or start > gap.stop for gap in gaps)
        if is_apart and discs - length - sum(map(len, gaps)) >= _FEWEST_DISCS_LEFT:
            gaps.append(range(start, start + length))
    return tuple(gaps)


def _chip(random: Generator, design: Design, disc: int) -> Mark:
    along, span = design.shell_at(disc) + 0.1, design.pitch / 2
    return _mark(random, CHIP, along, span, radius=random.uniform(0.3, 0.85), size=random.uniform(0.1, 0.3))


def _burn(random: Generator, design: Design, disc: int) -> Mark:
    along = design.shell_at(disc)
    return _mark(random, BURN, along, span=0.35, radius=random.uniform(0.55, 0.9), size=random.uniform(0.12, 0.3))


def random_droppings(random: Generator, design: Design) -> Mark:
    along = design.length * random.random() ** 2  # Birds sit on the tower, so its end gets the most.
    return _mark(random, DROPPING, along, span=random.uniform(2, 7), radius=0, size=random.uniform(0.4, 1.1))


def _mark(random: Generator, kind: int, along: float, span: float, radius: float, size: float) -> Mark:
    angle = float(np.clip(random.normal(0, 0.7), -0.45 * math.pi, 0.45 * math.pi))
    return Mark(kind, along, span, angle, radius, size, form=random.random(), seed=random.uniform(0, 99))
