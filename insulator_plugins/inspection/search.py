"""Searching one photo: whole, and tile by tile."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import tiles
from insulator_plugins.inspection.merging import merge
from insulator_plugins.inspection.photo import Photo
from insulator_plugins.runners.model import Detection, Model

_LIES_ON = 0.5  # The share of a defect's box that must be inside an insulator's.


def search(path: Path, model: Model, conf: float, tile_size: int | None) -> tuple[Photo, list[Detection]]:
    """The photo, and everything that the model finds in it, the most confident first."""
    photo = Photo(path, detail=model.input_size / tile_size if tile_size else 0)
    views = [photo.area, *(tiles(photo.area.width, photo.area.height, tile_size) if tile_size else ())]
    return photo, merge({view: _look(photo, view, model, conf) for view in views}, photo.area)


def _look(photo: Photo, view: Rect, model: Model, conf: float) -> Iterator[Detection]:
    picture = photo.part(view, model.input_size)
    scale = (view.width / picture.width, view.height / picture.height) * 2
    corner = view[:2] * 2
    for name, confidence, edges in model.detect(picture, conf):
        moves = zip(edges, scale, corner, strict=True)
        box = Rect(*(round(edge * factor + offset) for edge, factor, offset in moves)) & view
        if box.area:
            yield Detection(name, round(float(confidence), 4), box)


def insulator_under(defect: Rect, insulators: Sequence[Rect]) -> int | None:
    """The index of the box that holds the most of a defect. Among equals, the smallest box."""
    ranked = ((defect.share_inside(box), -box.area, index) for index, box in enumerate(insulators))
    share, _, index = max(ranked, default=(0, 0, None))
    return index if share >= _LIES_ON else None
