"""The boxes of what a finished canvas shows. Nothing that is hidden or outside the picture gets one."""

import cv2
import numpy as np

from insulator_plugins.datasets.rendering.geometry import project
from insulator_plugins.datasets.rendering.parts.strings import String
from insulator_plugins.datasets.rendering.tracing.records import BURN, CHIP, FIRST_MARK, FITTING, SHELL, Canvas
from insulator_plugins.datasets.samples import Box
from insulator_plugins.imaging.rectangles import Rect

CLASS_NAMES = INSULATOR, BROKEN, FLASHOVER = ("insulator", "broken", "pollution-flashover")
_MARK_NAMES = {CHIP: BROKEN, BURN: FLASHOVER}

# In disc radii, and their squares.
MARK_MARGIN = 0.1
GAP_RADIUS = 0.5
_MIN_SHELL_AREA, _MIN_MARK_AREA = 0.5, 0.008
# A gap's box holds its bare caps and the cap after them: from and to these numbers of pitches before a shell.
_GAP_START, _GAP_STOP = 0.62, 0.12
_MIN_SHARE_OF_GAP_SEEN = 0.4


def label_string(canvas: Canvas, number: int, string: String) -> list[Box]:
    """The string's box and then its defects', in the canvas's pixels."""
    window = string.window(canvas)
    area = np.s_[window.y1 : window.y2, window.x1 : window.x2]
    parts = canvas.part[area] * (canvas.owner[area] == number)
    radius = canvas.focal_length / string.centre(string.design.length / 2)[2]
    if np.count_nonzero(parts >= SHELL) < _MIN_SHELL_AREA * radius**2:
        return []  # Bare caps, with no disc beside them, cannot be told from fittings.
    defects = [(BROKEN, _around_gap(canvas, number, string, gap)) for gap in string.damage.gaps]
    for index, mark in enumerate(string.damage.marks):
        pixels = parts == FIRST_MARK + index
        if np.count_nonzero(pixels) >= _MIN_MARK_AREA * radius**2:
            defects.append((_MARK_NAMES[mark.kind], _around(pixels, window, round(MARK_MARGIN * radius))))
    picture = Rect(0, 0, *canvas.depth.shape[::-1])
    shown = [(name, rect & picture) for name, rect in defects if rect and (rect & picture).area]
    whole = _around(parts != FITTING, window, 0)
    for _, rect in shown:  # A disc gone from the very end is still part of its string.
        whole |= rect
    return [Box(name, *rect) for name, rect in [(INSULATOR, whole), *shown]]


def _around(pixels: np.ndarray, window: Rect, margin: int) -> Rect:
    left, top, width, height = cv2.boundingRect(pixels.view(np.uint8))
    left, top = left + window.x1, top + window.y1
    return Rect(left - margin, top - margin, left + width + margin, top + height + margin)


def _around_gap(canvas: Canvas, number: int, string: String, gap: range) -> Rect | None:
    design = string.design
    start = design.shell_at(gap.start) - _GAP_START * design.pitch
    stop = min(design.shell_at(gap.stop) - _GAP_STOP * design.pitch, design.start_of(design.count))
    along = np.linspace(start, stop, 20)
    if share_seen(canvas, number, string.points(along)[:, 0]) < _MIN_SHARE_OF_GAP_SEEN:
        return None
    outline = project(canvas, string.points(along, GAP_RADIUS)).reshape(-1, 2)
    return Rect(*np.rint([*outline.min(0), *outline.max(0)]).astype(int).tolist())


def share_seen(canvas: Canvas, number: int, points_on_axis: np.ndarray) -> float:
    """Pins and caps fill a string's axis, so a pixel there shows that string unless something hides it."""
    pixels = np.floor(project(canvas, points_on_axis)).astype(int)
    columns, rows = pixels[((pixels >= 0) & (pixels < canvas.depth.shape[::-1])).all(1)].T
    return np.count_nonzero(canvas.owner[rows, columns] == number) / len(pixels)
