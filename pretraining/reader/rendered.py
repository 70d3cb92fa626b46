"""Level strings from the package's renderer, with far more twins, ends, gaps and steel than its scenes have."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from insulator_plugins.datasets.rendering.chance import by_share, happens, one_of
from insulator_plugins.datasets.rendering.geometry import facing_camera, project
from insulator_plugins.datasets.rendering.labels import share_seen
from insulator_plugins.datasets.rendering.parts.assemblies import Line
from insulator_plugins.datasets.rendering.parts.damage import Damage, random_gaps
from insulator_plugins.datasets.rendering.parts.designs import Rod
from insulator_plugins.datasets.rendering.parts.steelwork import Steelwork
from insulator_plugins.datasets.rendering.parts.strings import String
from insulator_plugins.datasets.rendering.parts.towers import TowerBuilder
from insulator_plugins.datasets.rendering.scenes import random_daylight
from insulator_plugins.datasets.rendering.tracing.records import Canvas, blank_canvas
from pretraining.reader.strips import HEIGHT, RADIUS, WIDTH, Disc, Strip, pack_discs, pack_layers

_FINENESS = 1.5  # Rays to a pixel, along each side.
_TWIN_SHARE, _END_ON_SHARE, _AT_AN_END_SHARE = 0.45, 0.09, 0.5
_TOWER_BEHIND_SHARE, _TOWER_IN_FRONT_SHARE = 0.4, 0.1
_GAPS = {0: 0.3, 1: 0.4, 2: 0.22, 3: 0.08}
_CROSSINGS = {0: 0.65, 1: 0.25, 2: 0.1}


def render_strip(random: Generator) -> Strip:
    steelwork = Steelwork()
    tower = TowerBuilder(random, steelwork)
    line = Line(random, steelwork, tower, 2 * RADIUS)  # As if larger, so that porcelain has chips and burns.
    length, distance = line.design.length, random.uniform(70, 250)
    tilt = random.uniform(1, 1.45) if happens(random, _END_ON_SHARE) else min(abs(random.normal(0, 0.5)), 1.05)
    near_an_end = one_of(random, (random.uniform(0, 6), length - random.uniform(0, 6)))
    middle = near_an_end if happens(random, _AT_AN_END_SHARE) else length * random.uniform(0.2, 0.8)

    count = 1 + happens(random, _TWIN_SHARE)
    frame = facing_camera(np.array([0, 0, distance]), 0, tilt * one_of(random, (-1, 1)))
    frame = frame.rolled(random.uniform(0, 2 * math.pi)).moved(-middle, -1.6 * (count - 1))
    strings = [_with_gaps(random, one) for one in line.parallel_strings(frame, count, happens(random, 0.6))]
    strings.sort(key=lambda string: string.centre(middle)[2])
    for _ in range(by_share(random, _CROSSINGS)):
        tower.cross(strings[0].centre(middle + random.uniform(-8, 8)), frame.axes[0])
    depths = [distance + length / 2 + 10] * happens(random, _TOWER_BEHIND_SHARE)
    depths += [distance - 45] * (distance > 130 and happens(random, _TOWER_IN_FRONT_SHARE))
    for depth in depths:
        place = np.array([random.uniform(-10, 10), random.uniform(-8, 8), depth])
        tower.body(facing_camera(place, random.uniform(0, math.pi), random.uniform(0, 0.3)))

    canvas = blank_canvas(int(WIDTH * _FINENESS), int(HEIGHT * _FINENESS), RADIUS * _FINENESS * distance)
    day = random_daylight(random)
    steelwork.draw(canvas, day, wear=random.uniform(0.05, 0.35))
    for number in range(count, 0, -1):  # The furthest first, since glass shows what is behind it.
        strings[number - 1].draw(canvas, number, day)
    light, through = (
        cv2.resize(layer, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for layer in (canvas.light, canvas.through)
    )
    discs = pack_discs([_discs(canvas, number, string) for number, string in enumerate(strings, 1)])
    return Strip(pack_layers(light, through), discs, isinstance(line.design, Rod), True, tilt)


def _with_gaps(random: Generator, string: String) -> String:
    if isinstance(string.design, Rod):
        return string
    gaps = random_gaps(random, string.design.count, by_share(random, _GAPS))
    return replace(string, damage=Damage(gaps, string.damage.marks))


def _discs(canvas: Canvas, number: int, string: String) -> np.ndarray:
    design = string.design
    count = round(design.count * design.pitch) if isinstance(design, Rod) else design.count
    along, step = np.linspace(design.shell_at(0), design.shell_at(design.count - 1), count, retstep=True)

    def seen(start: float, stop: float) -> float:
        return share_seen(canvas, number, string.points(np.linspace(start, stop, 7))[:, 0])

    centres = string.points(along)[:, 0]
    table = np.zeros((count, len(Disc)), np.float32)
    table[:, [Disc.X, Disc.Y]] = project(canvas, centres) / _FINENESS
    table[:, Disc.RADIUS] = canvas.focal_length / _FINENESS / centres[:, 2]
    table[sorted(string.damage.missing), Disc.IS_MISSING] = 1
    table[:, Disc.SHARE_SEEN] = [seen(place - step / 2, place + step / 2) for place in along]
    table[0, Disc.END] = -float(seen(0.2, along[0]) > 0.6)
    table[-1, Disc.END] = float(seen(along[-1], design.length - 0.2) > 0.6)
    return table
