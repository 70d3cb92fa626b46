"""Glass, porcelain, composite and steel: how each looks, and how it fails."""

import colorsys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import by_share, happens, log_uniform, one_of
from insulator_plugins.datasets.rendering.parts.designs import Design, random_discs, random_rod
from insulator_plugins.datasets.rendering.tracing.compiled import Vector, vector
from insulator_plugins.datasets.rendering.tracing.records import Finish

_ANY_COLOUR_SHARE = 0.45  # Coatings, tints and glazes come in more colours than a list holds.
_BARE_CERAMIC = (0.8, 0.76, 0.66)
_SCORCH_ON_BROWN, _SCORCH_ON_GREY = (0.6, 0.33, 0.13), (0.2, 0.17, 0.13)
_STEEL_TINTS = {(1, 1, 1.06): 0.45, (1, 1, 1): 0.3, (1, 0.82, 0.7): 0.17, (0.7, 0.38, 0.24): 0.08}  # New to rusty.


@dataclass(frozen=True, eq=False)
class Material:
    design: Callable[[Generator], Design]
    colours: tuple[Vector, ...]
    gloss: tuple[float, float]
    # On a damaged string, the share of each number of these:
    gaps: Mapping[int, float]
    chips: Mapping[int, float]
    burns: Mapping[int, float]


# Toughened glass does not chip: a damaged disc shatters whole.
GLASS = Material(
    random_discs,
    colours=(
        (0.34, 0.75, 0.67),
        (0.24, 0.64, 0.42),
        (0.53, 0.79, 0.83),
        (0.67, 0.83, 0.75),
        (0.11, 0.42, 0.4),
        (0.29, 0.4, 0.24),
        (0.75, 0.79, 0.79),
    ),
    gloss=(0.3, 1.6),
    gaps={1: 0.75, 2: 0.25},
    chips={0: 1},
    burns={0: 1},
)
PORCELAIN = Material(
    random_discs,
    colours=(
        (0.25, 0.07, 0.03),
        (0.42, 0.14, 0.05),
        (0.1, 0.04, 0.03),
        (0.3, 0.16, 0.13),
        (0.8, 0.8, 0.78),
        (0.5, 0.55, 0.6),
        (0.3, 0.36, 0.43),
    ),
    gloss=(0.3, 1.6),
    gaps={0: 0.8, 1: 0.2},
    chips={0: 0.25, 1: 0.45, 2: 0.2, 3: 0.1},
    burns={0: 0.35, 1: 0.25, 2: 0.2, 4: 0.2},
)
COMPOSITE = Material(
    random_rod,
    colours=((0.42, 0.1, 0.08), (0.35, 0.16, 0.15), (0.45, 0.48, 0.52), (0.25, 0.3, 0.38), (0.65, 0.66, 0.66)),
    gloss=(0.03, 0.15),
    gaps={0: 1},
    chips={0: 1},
    burns={0: 1},
)
MATERIAL_SHARES = {GLASS: 0.48, PORCELAIN: 0.37, COMPOSITE: 0.15}


def random_steel(random: Generator) -> np.ndarray:
    return np.multiply(by_share(random, _STEEL_TINTS), random.uniform(0.1, 0.6))


def random_finish(random: Generator, material: Material) -> Finish:
    shade = random.uniform(0.8, 1.2) * random.uniform(0.93, 1.07, 3)
    colour = one_of(random, material.colours)
    if happens(random, _ANY_COLOUR_SHARE):
        colour = colorsys.hsv_to_rgb(random.random(), random.uniform(0, 0.8), random.uniform(0.08, 0.9))
    red, _, blue = shell = vector(np.minimum(shade * colour, 0.95))
    return Finish(
        shell=shell,
        metal=vector(random_steel(random)),
        fracture=_BARE_CERAMIC,
        scorch=_SCORCH_ON_BROWN if red > 1.5 * blue else _SCORCH_ON_GREY,
        is_glass=material is GLASS,
        milkiness=random.uniform(0.08, 0.6),
        rim_glow=random.uniform(0.1, 1),
        gloss=random.uniform(*material.gloss),
        polish=log_uniform(random, 20, 300),
        dirt=random.uniform(0, 0.5),
        seed=random.uniform(0, 99),
    )
