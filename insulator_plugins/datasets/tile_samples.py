"""`insulator prepare --tile`: training on the views that `insulator inspect` shows a model."""

from dataclasses import replace

from insulator_plugins.datasets.samples import Box, Remarks, Sample, Splits
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import tiles


def with_tiles(splits: Splits, size: int, remarks: Remarks) -> Splits:
    """Each whole photo, followed by its tiles. Tiles without a box stay: they teach what is no defect."""
    tiled = {split: [view for photo in photos for view in _views(photo, size)] for split, photos in splits.items()}
    added = sum(map(len, tiled.values())) - sum(map(len, splits.values()))
    remarks.note(remarks.source, f"{added:,} tiles were cut from the photos longer than {size} pixels")
    return tiled


def _views(photo: Sample, size: int) -> list[Sample]:
    views = [photo]
    for tile in tiles(photo.width, photo.height, size):
        boxes = tuple(filter(None, (_part_in(tile, box) for box in photo.boxes)))
        views.append(replace(photo, width=tile.width, height=tile.height, boxes=boxes, tile=tile))
    return views


def _part_in(tile: Rect, box: Box) -> Box | None:
    x1, y1 = max(box.x1 - tile.x1, 0), max(box.y1 - tile.y1, 0)
    x2, y2 = min(box.x2 - tile.x1, tile.width), min(box.y2 - tile.y1, tile.height)
    if _is_sliver(x2 - x1, box.x2 - box.x1, tile.width) or _is_sliver(y2 - y1, box.y2 - box.y1, tile.height):
        return None
    return Box(box.name, *(round(edge, 2) for edge in (x1, y1, x2, y2)))


def _is_sliver(visible: float, whole: float, tile_side: int) -> bool:
    """Too little to recognise. A small share of a long string is still plenty."""
    return visible < max(min(whole / 4, tile_side / 10), 1)
