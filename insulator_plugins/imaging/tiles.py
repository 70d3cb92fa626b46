"""How a photo is cut into overlapping tiles, for training and for inspection alike."""

import math

from insulator_plugins.imaging.rectangles import Rect

TILE_SIZE = 1280
SMALLEST_TILE_SIZE = 320
OVERLAP = 0.2  # Neighbours share at least this much of a side, so anything shorter is whole in some tile.


def tiles(width: int, height: int, size: int) -> list[Rect]:
    """The fewest tiles that cover a photo, evenly spread. None if one tile would hold all of it."""
    if max(width, height) <= size:
        return []
    return [Rect(x1, y1, x2, y2) for y1, y2 in _spans(height, size) for x1, x2 in _spans(width, size)]


def _spans(length: int, size: int) -> list[tuple[int, int]]:
    if length <= size:
        return [(0, length)]
    steps = math.ceil((length - size) / math.floor(size * (1 - OVERLAP)))
    starts = (step * (length - size) // steps for step in range(steps + 1))
    return [(start, start + size) for start in starts]
