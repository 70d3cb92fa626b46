"""Half of a string's section, drawn as a picture, and the distance field of that."""

from collections.abc import Sequence

import cv2
import numpy as np

from insulator_plugins.datasets.rendering.tracing.records import CELLS

Outline = Sequence[tuple[float, float]] | np.ndarray  # Of (along, radius).

_MAX_RADIUS = 1.5
_ROUNDING = 1.3  # In cells. It smooths the drawing's steps, which would show in highlights.


class Profile:
    def __init__(self, length: float) -> None:
        self._inside = np.zeros((int(_MAX_RADIUS * CELLS), int(length * CELLS) + 2), np.uint8)

    def fill(self, along: float, outline: Outline) -> None:
        """All between `outline` and the axis."""
        closed = np.vstack([(outline[0][0], -0.1), outline, (outline[-1][0], -0.1)])
        cv2.fillPoly(self._inside, [_in_cells(along, closed)], (1,))

    def stroke(self, along: float, line: Outline, thickness: float) -> None:
        cv2.polylines(self._inside, [_in_cells(along, line)], False, (1,), max(round(thickness * CELLS), 2))

    def field(self) -> np.ndarray:
        """Each cell's distance from the surface, negative inside."""
        outside, inside = (
            cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for mask in (1 - self._inside, self._inside)
        )
        return cv2.GaussianBlur(outside - inside, (0, 0), _ROUNDING) / np.float32(CELLS)


def _in_cells(along: float, outline: Outline) -> np.ndarray:
    return np.rint(np.add(outline, (along, 0)) * CELLS).astype(np.int32)
