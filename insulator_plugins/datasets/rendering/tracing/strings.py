"""Drawing a string by sphere tracing (Hart, 1996): each step of a ray is as long as the distance to the surface."""

import math

from insulator_plugins.datasets.rendering.tracing.compiled import Vector, compiled, dot, mixed, moved, scaled, tinted
from insulator_plugins.datasets.rendering.tracing.records import (
    CAP,
    FIRST_MARK,
    FITTING,
    SHELL,
    Canvas,
    Daylight,
    Finish,
    Solid,
)
from insulator_plugins.datasets.rendering.tracing.shading import (
    WHITE,
    droppings,
    glass_layer,
    light_at,
    opaque_colour,
)
from insulator_plugins.datasets.rendering.tracing.surface import NO_MARK, distances, normal_at

BOUNDING_RADIUS = 1.1
_BLACK = (0.0, 0.0, 0.0)
_TOUCHING = 0.006
_MAX_STEPS = 160
_MAX_GLASS_LAYERS = 6
_STEP_IN_GLASS, _MAX_STEPS_IN_GLASS = 0.025, 60
_MISSED = -1


@compiled
def trace_string(
    canvas: Canvas,
    window: tuple[int, int, int, int],
    number: int,
    solid: Solid,
    finish: Finish,
    day: Daylight,
    eye: Vector,
    axes: tuple[Vector, Vector, Vector],
) -> None:
    """Draws the pixels in `window`. `axes` are the string's in the camera's frame; `day` and `eye` are in its own."""
    height, width = canvas.depth.shape
    left, top, right, bottom = window
    for row in range(top, bottom):
        for column in range(left, right):
            sight = (
                (column + 0.5 - width / 2) / canvas.focal_length,
                (row + 0.5 - height / 2) / canvas.focal_length,
                1.0,
            )
            per_depth = math.sqrt(dot(sight, sight))
            ray = scaled((dot(sight, axes[0]), dot(sight, axes[1]), dot(sight, axes[2])), 1 / per_depth)
            start, stop = _through_cylinder(eye, ray, solid.sag)
            stop = min(stop, canvas.depth[row, column] * per_depth)
            if start >= stop:
                continue
            added, through, first_hit, part = _follow(solid, finish, day, eye, ray, start, stop)
            if part == _MISSED:
                continue
            for channel in range(3):
                behind = canvas.light[row, column, channel]
                canvas.light[row, column, channel] = added[channel] + through[channel] * behind
                canvas.through[row, column, channel] *= through[channel]
            canvas.depth[row, column] = first_hit / per_depth
            canvas.owner[row, column], canvas.part[row, column] = number, part


@compiled
def _through_cylinder(eye: Vector, ray: Vector, sag: float) -> tuple[float, float]:
    """Where the ray enters and leaves the cylinder around a string. Most rays miss it, and cost no more."""
    y, z, radius = eye[1] - sag / 2, eye[2], BOUNDING_RADIUS + abs(sag) / 2
    across, towards = ray[1] ** 2 + ray[2] ** 2, -(y * ray[1] + z * ray[2])
    half_chord = math.sqrt(max(towards**2 - across * (y * y + z * z - radius**2), 0.0))
    return max((towards - half_chord) / across, 0.0), (towards + half_chord) / across


@compiled
def _follow(
    solid: Solid, finish: Finish, day: Daylight, eye: Vector, ray: Vector, reach: float, stop: float
) -> tuple[Vector, Vector, float, int]:
    """The light that a ray gathers, what it still lets through, and where and on which part it first hits."""
    added, through, first_hit, part, layers = _BLACK, WHITE, 0.0, _MISSED, 0
    for _ in range(_MAX_STEPS):
        if reach > stop or layers == _MAX_GLASS_LAYERS:
            break
        point = moved(eye, ray, reach)
        to_metal, to_shell, chip = distances(solid, point)
        room, on_metal = min(to_metal, to_shell), to_metal < to_shell
        if room > _TOUCHING:
            reach += room
            continue
        light = light_at(solid, finish, day, point, normal_at(solid, point, room), ray)
        in_glass, defect, clear = finish.is_glass and not on_metal, NO_MARK, _BLACK
        if in_glass:
            colour, clear = glass_layer(finish, day, light)
        else:
            colour, defect = opaque_colour(solid, finish, light, point, on_metal, chip)
        if defect == NO_MARK:
            lime, cover = droppings(solid, light, point)
            colour, clear = mixed(colour, lime, cover), scaled(clear, 1 - cover)
        added, through = moved(added, tinted(through, colour), 1.0), tinted(through, clear)
        if layers == 0:
            first_hit, part = reach, _part(solid, point, on_metal, defect)
        if not in_glass:
            break
        reach, layers = _out_of_glass(solid, eye, ray, reach), layers + 1
    return added, through, first_hit, part


@compiled
def _part(solid: Solid, point: Vector, on_metal: bool, defect: int) -> int:
    if on_metal:
        return CAP if solid.body_start <= point[0] <= solid.body_stop else FITTING
    return SHELL if defect == NO_MARK else FIRST_MARK + defect


@compiled
def _out_of_glass(solid: Solid, eye: Vector, ray: Vector, reach: float) -> float:
    for _ in range(_MAX_STEPS_IN_GLASS):
        reach += _STEP_IN_GLASS
        to_metal, to_shell, _ = distances(solid, moved(eye, ray, reach))
        if to_shell > _TOUCHING or to_metal < 0:
            break
    return reach
