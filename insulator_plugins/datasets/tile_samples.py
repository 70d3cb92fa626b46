"""`insulator prepare --tile`: training on the views that `insulator inspect` shows a model."""

from dataclasses import replace

from insulator_plugins.datasets.outlines import clip_outline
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
    return [photo, *(crop(photo, tile) for tile in tiles(photo.width, photo.height, size))]


def crop(sample: Sample, part: Rect) -> Sample:
    """That part of the sample, with what it shows of the boxes."""
    boxes = tuple(filter(None, (_part_in(part, box) for box in sample.boxes)))
    left, top = sample.tile[:2] if sample.tile else (0, 0)
    in_photo = Rect(part.x1 + left, part.y1 + top, part.x2 + left, part.y2 + top)
    return replace(sample, width=part.width, height=part.height, boxes=boxes, tile=in_photo)


def _part_in(tile: Rect, box: Box) -> Box | None:
    part = box.mapped(lambda x, y: (x - tile.x1, y - tile.y1))
    if box.outline:  # The box of a slanted string also covers tiles that the string misses.
        if not (outline := clip_outline(part, tile.width, tile.height)):
            return None
        part = Box.around(box.name, outline)
    x1, y1, x2, y2 = max(part.x1, 0), max(part.y1, 0), min(part.x2, tile.width), min(part.y2, tile.height)
    if _is_sliver(x2 - x1, box.x2 - box.x1, tile.width) or _is_sliver(y2 - y1, box.y2 - box.y1, tile.height):
        return None
    return Box(box.name, round(x1, 2), round(y1, 2), round(x2, 2), round(y2, 2), part.outline)


def _is_sliver(visible: float, whole: float, tile_side: int) -> bool:
    """Too little to recognise. A small share of a long string is still plenty."""
    return visible < max(min(whole / 4, tile_side / 10), 1)
