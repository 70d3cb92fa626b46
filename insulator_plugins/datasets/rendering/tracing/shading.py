"""The colour of a point on a string. The weights were set by eye, against photos."""

import math
from typing import NamedTuple

import numpy as np

from insulator_plugins.datasets.rendering.tracing.compiled import (
    Vector,
    compiled,
    dot,
    mixed,
    moved,
    noise,
    saturated,
    scaled,
)
from insulator_plugins.datasets.rendering.tracing.records import BURN, DROPPING, Daylight, Finish, Solid
from insulator_plugins.datasets.rendering.tracing.surface import NO_MARK, distance, out_and_aside, straightened

WHITE = (1.0, 1.0, 1.0)
_LIME = (0.78, 0.78, 0.74)  # Of droppings.
_FAINTEST_BURN = 0.3  # A halo that is fainter does not count for the box.
_SHADOW_STEPS = 12
_OPEN_AIR = 0.25  # A point with this much room above it gets all the sky's light.


class Light(NamedTuple):
    """What falls on a point, and how the camera sees it."""

    diffuse: float
    shine: float
    sunward: float
    openness: float
    facing: float
    reflected: Vector


@compiled
def light_at(solid: Solid, finish: Finish, day: Daylight, point: Vector, normal: Vector, ray: Vector) -> Light:
    facing, sunward = -dot(normal, ray), max(dot(normal, day.sun), 0.0)
    reflected = moved(ray, normal, 2 * facing)
    in_sun = 1.0 if finish.is_glass else _sun_share(solid, point, day.sun) if sunward > 0 else 0.0
    openness = saturated(distance(solid, moved(point, normal, _OPEN_AIR)) / _OPEN_AIR)
    sky = day.skylight * (0.65 + 0.35 * dot(normal, day.zenith)) * (0.35 + 0.65 * openness)
    # The same light makes a brighter highlight where it makes a smaller one.
    glint = day.sunlight * in_sun * (0.5 + finish.polish / 40) * max(dot(reflected, day.sun), 0.0) ** finish.polish
    horizon = max(saturated(0.5 + 3 * dot(reflected, day.zenith)), 0.15)
    mirrored_sky = day.skylight * openness * horizon * (0.08 + 0.6 * (1 - abs(facing)) ** 4)
    diffuse = sky + day.sunlight * sunward * in_sun
    return Light(diffuse, finish.gloss * (glint + mirrored_sky), sunward, openness, facing, reflected)


@compiled
def glass_layer(finish: Finish, day: Daylight, light: Light) -> tuple[Vector, Vector]:
    """What one thickness of glass adds, and lets through. Bright bands stand in for refraction."""
    bands = noise(light.reflected, 2.0, finish.seed)
    cover = min(finish.milkiness * (1 + 0.5 * bands) + finish.rim_glow * (1 - abs(light.facing)) ** 2, 0.95)
    glow = 0.8 * day.skylight + day.sunlight * (0.3 + 0.4 * light.sunward)
    glow *= (1 + 0.7 * bands) * (0.6 + 0.4 * light.openness)
    added = moved(scaled(finish.shell, cover * glow), WHITE, light.shine + 0.25 * day.sunlight * max(bands, 0.0) ** 4)
    tint = finish.shell[0] ** 0.45, finish.shell[1] ** 0.45, finish.shell[2] ** 0.45
    return added, scaled(tint, 1 - cover)


@compiled
def opaque_colour(
    solid: Solid, finish: Finish, light: Light, point: Vector, on_metal: bool, chip: int
) -> tuple[Vector, int]:
    """Also returns the index of the defect that shows there."""
    grain = noise(point, 2.0, finish.seed) + 0.5 * noise(point, 9.0, finish.seed)
    if on_metal:
        colour, shine, defect = scaled(finish.metal, 1 + finish.dirt * grain), 0.15 * light.shine, NO_MARK
    elif chip != NO_MARK:
        colour, shine, defect = finish.fracture, 0.0, chip
    else:
        colour, shine, defect = scaled(finish.shell, 1 + 0.4 * finish.dirt * grain), light.shine, NO_MARK
        straight = straightened(solid, point)
        for index in range(len(solid.marks)):
            halo, is_bare = _burn(solid.marks[index], straight, grain)
            if halo > 0:
                colour = finish.fracture if is_bare else mixed(colour, finish.scorch, halo)
                shine, defect = shine * (1 - halo), index if halo > _FAINTEST_BURN else defect
    return moved(scaled(colour, light.diffuse), WHITE, shine), defect


@compiled
def droppings(solid: Solid, light: Light, point: Vector) -> tuple[Vector, float]:
    """Their colour, and how well they cover the point. They run outwards in streaks, down one side of several discs."""
    point, cover = straightened(solid, point), 0.0
    for mark in solid.marks:
        if mark["kind"] == DROPPING and abs(point[0] - mark["along"]) < mark["span"]:
            out, aside = out_and_aside(mark, point)
            streaks = noise((0.8 * point[0], 6 * math.atan2(aside, out), 0.8 * out), 1.6, mark["seed"])
            spatter = 0.3 * noise(point, 14.0, mark["seed"])
            thinning = (aside / mark["size"]) ** 2 + ((point[0] - mark["along"]) / mark["span"]) ** 2
            cover = max(cover, saturated(5 * (streaks + spatter + 0.2 - thinning)) if out > 0 else 0.0)
    return scaled(_LIME, light.diffuse), 0.9 * cover


@compiled
def _burn(mark: np.void, point: Vector, grain: float) -> tuple[float, bool]:
    """How scorched the point is, and whether the arc took its glaze off."""
    if mark["kind"] != BURN or abs(point[0] - mark["along"]) > mark["span"]:
        return 0.0, False
    out, aside = out_and_aside(mark, point)
    apart = math.sqrt(0.6 * (out - mark["radius"]) ** 2 + aside**2) / mark["size"] + 0.25 * grain
    is_bare = apart + 0.45 * noise(point, 18.0, mark["seed"]) < 0.35 + 0.55 * mark["form"]
    return saturated(2.5 * (1.25 - apart)), is_bare


@compiled
def _sun_share(solid: Solid, point: Vector, sun: Vector) -> float:
    """A soft shadow: the closer that a ray to the sun passes the string, the darker."""
    share, reach = 1.0, 0.06
    for _ in range(_SHADOW_STEPS):
        room = distance(solid, moved(point, sun, reach))
        share, reach = min(share, 12 * room / reach), reach + max(room, 0.05)
        if share <= 0:
            return 0.0
    return share
