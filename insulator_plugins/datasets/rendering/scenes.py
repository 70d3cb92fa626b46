"""One synthetic picture: a tower's strings and steel, from near or far, before a background."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering import landscapes
from insulator_plugins.datasets.rendering.chance import happens, log_uniform, one_of
from insulator_plugins.datasets.rendering.exposure import expose
from insulator_plugins.datasets.rendering.geometry import AHEAD, facing_camera, unit
from insulator_plugins.datasets.rendering.labels import label_string
from insulator_plugins.datasets.rendering.parts.assemblies import Line
from insulator_plugins.datasets.rendering.parts.steelwork import Steelwork
from insulator_plugins.datasets.rendering.parts.strings import String
from insulator_plugins.datasets.rendering.parts.towers import TowerBuilder
from insulator_plugins.datasets.rendering.tracing.compiled import vector
from insulator_plugins.datasets.rendering.tracing.records import Daylight, blank_canvas
from insulator_plugins.datasets.samples import Box

SIZE = (768, 640)
DISC_RADII = (6.5, 70)  # In pixels, from a whole cross-arm to a few discs.
EMPTY_SHARE = 0.04  # Scenes of a tower alone.
AT_THE_EDGE_SHARE = 0.2  # Assemblies that are put across the picture's edge. Close-ups cut many more.
CROSSED_SHARE = 0.25  # Strings with steel passing before them.
_TOWER_BODY_SHARE, _SKY_SHARE, _SUNNY_SHARE = 0.55, 0.2, 0.65
_CLOSE_UP_RADIUS = 22  # From here on, the background is out of focus, and a ray to a pixel is enough.
_MAX_ASSEMBLIES = 4
_DEPTH_SPREAD = (0.9, 1.15)  # Of the assemblies, as shares of the camera's distance.
_MAX_TILT = 1.0  # Radians out of the picture's plane. Beyond it, discs hide a gap between them.
_MIN_DISTANCE = 60  # So that the longest string, at the greatest tilt, ends well before the camera.


class Scene(NamedTuple):
    picture: np.ndarray  # RGB bytes.
    boxes: list[Box]


def render_scene(random: Generator, ground: np.ndarray | None = None) -> Scene:
    """`ground` is a picture of SIZE, from 0 to 1. Without it, sky or ground is painted."""
    radius = log_uniform(random, *DISC_RADII)
    distance = max(random.uniform(900, 3500) / radius, _MIN_DISTANCE)
    day, steelwork = random_daylight(random), Steelwork()
    strings = _build(random, steelwork, radius, distance)

    is_close_up = radius >= _CLOSE_UP_RADIUS
    fineness = 1 if is_close_up else 2
    canvas = blank_canvas(SIZE[0] * fineness, SIZE[1] * fineness, radius * distance * fineness)
    steelwork.draw(canvas, day, wear=random.uniform(0.05, 0.35))
    # The furthest first, since glass shows what is already drawn behind it.
    strings.sort(key=lambda string: -string.centre(string.design.length / 2)[2])
    for number, string in enumerate(strings, 1):
        string.draw(canvas, number, day)
    boxes = [box for number, string in enumerate(strings, 1) for box in label_string(canvas, number, string)]

    is_sky = ground is None and happens(random, _SKY_SHARE)
    background = (landscapes.sky if is_sky else landscapes.ground)(random, SIZE) if ground is None else ground
    if is_close_up:
        background = cv2.GaussianBlur(background, (0, 0), log_uniform(random, 0.7, 6))
    shadow = 0 if is_sky or is_close_up else 0.7 * day.sunlight / (day.sunlight + day.skylight)
    picture = expose(random, canvas, background, shadow)
    return Scene(picture, [box.mapped(lambda x, y: (x / fineness, y / fineness)) for box in boxes])


def random_daylight(random: Generator) -> Daylight:
    sun = unit(random.normal(0, 1, 3) - 0.9 * AHEAD)  # More often behind the camera than before it.
    zenith = unit(sun + random.normal(0, 0.6, 3))
    if happens(random, _SUNNY_SHARE):
        return Daylight(vector(sun), vector(zenith), random.uniform(0.7, 2), random.uniform(0.25, 0.6))
    return Daylight(vector(sun), vector(zenith), random.uniform(0, 0.4), random.uniform(0.6, 1.2))


def _build(random: Generator, steelwork: Steelwork, radius: float, distance: float) -> list[String]:
    tower = TowerBuilder(random, steelwork)
    line = Line(random, steelwork, tower, radius)
    half_view, length = np.divide(SIZE, 2 * radius), line.design.length
    room = int(np.clip(half_view.prod() / (15 * length), 1, _MAX_ASSEMBLIES))
    count = 0 if happens(random, EMPTY_SHARE) else int(random.integers(1, room, endpoint=True))
    heading = one_of(random, (0, math.pi / 2, random.uniform(0, math.pi))) + math.pi * happens(random, 0.5)
    strings: list[String] = []
    for lane in random.permutation(count):
        # Side by side, each in a lane that runs the way that they hang.
        across = (lane + random.uniform(0.25, 0.75)) / count * 1.6 - 0.8
        place = facing_camera(np.zeros(3), heading).at(random.uniform(-0.5, 0.5), across)[:2]
        if happens(random, AT_THE_EDGE_SHARE):
            place /= np.abs(place).max()
        focus = np.append(place * half_view, distance) * random.uniform(*_DEPTH_SPREAD)
        tilt = float(np.clip(random.normal(0, 0.42), -_MAX_TILT, _MAX_TILT))
        frame = facing_camera(focus, heading + random.normal(0, 0.25), tilt).rolled(random.normal(0, 0.4))
        # A string too long for the picture shows any part of itself, its ends too.
        slack = max(length / 2 - 0.4 * half_view.min(), 0)
        strings += line.hang(frame.moved(-length / 2 + random.uniform(-slack, slack)))
    for string in strings:
        if happens(random, CROSSED_SHARE):
            tower.cross(string.centre(random.uniform(0, length)), string.frame.axes[0])
    if not strings or happens(random, _TOWER_BODY_SHARE):
        place = np.append(random.uniform(-1, 1, 2) * half_view, distance)
        behind = place * (_DEPTH_SPREAD[1] + (length / 2 + 10) / distance)
        tower.body(facing_camera(behind, math.pi / 2 + random.normal(0, 0.4), random.uniform(0, 0.3)))
    return strings
