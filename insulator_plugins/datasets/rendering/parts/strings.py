"""One string, in its place in a scene."""

import math
from dataclasses import dataclass, field

import numpy as np

from insulator_plugins.datasets.rendering.geometry import Frame, project
from insulator_plugins.datasets.rendering.parts.damage import Damage
from insulator_plugins.datasets.rendering.parts.designs import Design
from insulator_plugins.datasets.rendering.parts.profiles import Profile
from insulator_plugins.datasets.rendering.tracing.compiled import vector
from insulator_plugins.datasets.rendering.tracing.records import MARK, Canvas, Daylight, Finish, Solid
from insulator_plugins.datasets.rendering.tracing.strings import BOUNDING_RADIUS, trace_string
from insulator_plugins.imaging.rectangles import Rect

_TURN = np.linspace(0, 2 * math.pi, 32, endpoint=False)


@dataclass(frozen=True)
class String:
    design: Design
    finish: Finish
    frame: Frame  # From the tower's end, with x along the string.
    damage: Damage = field(default_factory=Damage)
    sag: float = 0

    def points(self, along: float | np.ndarray, radius: float = 0) -> np.ndarray:
        """A ring around the axis at each of `along`."""
        share = np.reshape(along, (-1, 1)) / self.design.length
        drop = 4 * self.sag * share * (1 - share)
        return self.frame.at(share * self.design.length, drop + radius * np.cos(_TURN), radius * np.sin(_TURN))

    def centre(self, along: float) -> np.ndarray:
        return self.points(along)[0, 0]

    def window(self, canvas: Canvas) -> Rect:
        """The pixels that it can cover."""
        hull = project(canvas, self.points(np.linspace(0, self.design.length, 9), BOUNDING_RADIUS)).reshape(-1, 2)
        size = canvas.depth.shape[::-1]
        return Rect(*np.clip([np.floor(hull.min(0)), np.ceil(hull.max(0))], 0, size).astype(int).ravel().tolist())

    def draw(self, canvas: Canvas, number: int, day: Daylight) -> None:
        axes = self.frame.axes
        eye = axes @ -self.frame.origin
        own_day = day._replace(sun=vector(axes @ day.sun), zenith=vector(axes @ day.zenith))
        solid = self._solid(towards_camera=math.atan2(eye[2], eye[1]))
        own_axes = vector(axes[0]), vector(axes[1]), vector(axes[2])
        trace_string(canvas, self.window(canvas), number, solid, self.finish, own_day, vector(eye), own_axes)

    def _solid(self, towards_camera: float) -> Solid:
        design = self.design
        metal, shell = Profile(design.length), Profile(design.length)
        design.draw(metal, shell, self.damage.missing)
        rows = []
        for mark in self.damage.marks:
            cos, sin = math.cos(towards_camera + mark.angle), math.sin(towards_camera + mark.angle)
            rows.append((mark.kind, mark.along, mark.span, cos, sin, mark.radius, mark.size, mark.form, mark.seed))
        # As floats, since Numba would compile anew for an int.
        lengths = map(float, (design.length, design.start_of(0), design.start_of(design.count), self.sag))
        return Solid(metal.field(), shell.field(), np.array(rows, MARK), *lengths)
