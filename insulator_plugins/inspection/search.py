"""Searching one photo: whole, or tile by tile, and then closely around each small string."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageOps

from insulator_plugins.imaging.detections import Detections
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import tiles
from insulator_plugins.inspection.close_looks import (
    close_look_areas,
    close_look_sizes,
    first_look_size,
    size_for,
    widened,
)
from insulator_plugins.inspection.merging import merge
from insulator_plugins.inspection.photo import Photo
from insulator_plugins.inspection.report.results import Settings
from insulator_plugins.inspection.voting import Look, vote
from insulator_plugins.runners.model import Model

_FAINTEST_VOTE = 0.05  # A lower score hardly moves a mean.
_LIKELY_STRING = 0.15  # Below what is reported: the close look settles it.
_AT_ONCE = 8  # Pictures, which are held in memory and may share a batch.
_LIES_ON = 0.5  # The share of a defect's box that must be inside an insulator's.


def search(photo: Photo, model: Model, settings: Settings) -> tuple[Detections, list[Look]]:
    """Everything that the model finds in the photo, the most confident first; and the looks that it took."""
    looks = _first_looks(photo, model, settings)
    if settings.close_look:
        sizes = close_look_sizes(model.input_size) if model.is_resizable else [model.input_size]
        areas = close_look_areas(_strings(looks, model, settings), photo.area, sizes, looks[0].scale)
        for size in sizes:
            tight = [area for area in areas if size_for(area, sizes) == size]
            wide = [widened(area, photo.area) for area in tight]
            looks += _look(photo, tight, model, size, _faintest(settings))
            looks += _look(photo, wide, model, size, _faintest(settings), mirrored=True)
    found = vote(looks, photo.area)
    return found[found.scores.round(4) >= settings.conf], looks


def _first_looks(photo: Photo, model: Model, settings: Settings) -> list[Look]:
    grid = tiles(photo.area.width, photo.area.height, settings.tile_size) if settings.tile_size else []
    if grid or not settings.close_look:
        views = _look(photo, [photo.area, *grid], model, model.input_size, settings.conf)
        return [Look(photo.area, views[-1].scale, merge({view.area: view.found for view in views}, photo.area))]
    # At two sizes: the larger for distant strings, and the model's own for close-ups.
    size = first_look_size(photo.area, model.input_size) if model.is_resizable else model.input_size
    return [
        *_look(photo, [photo.area], model, size, _faintest(settings)),
        *_look(photo, [photo.area], model, model.input_size, _faintest(settings), mirrored=True),
    ]


def _faintest(settings: Settings) -> float:
    return min(_FAINTEST_VOTE, settings.conf)


def _strings(looks: list[Look], model: Model, settings: Settings) -> list[Rect]:
    found = vote(looks, looks[0].area)
    labels = [model.classes.index(name) for name in model.insulator_classes(settings.defect_classes)]
    return found[np.isin(found.labels, labels) & (found.scores >= min(_LIKELY_STRING, settings.conf))].rects()


def _look(
    photo: Photo, areas: Sequence[Rect], model: Model, size: int, conf: float, *, mirrored: bool = False
) -> list[Look]:
    if len(areas) > _AT_ONCE:
        parts = (areas[start : start + _AT_ONCE] for start in range(0, len(areas), _AT_ONCE))
        return [look for part in parts for look in _look(photo, part, model, size, conf, mirrored=mirrored)]
    pictures = [photo.part(area, size) for area in areas]
    shown = [ImageOps.mirror(picture) for picture in pictures] if mirrored else pictures
    looks = []
    for area, picture, found in zip(areas, pictures, model.detect(shown, size, conf), strict=True):
        shares = found.boxes / (picture.size * 2)
        if mirrored:
            shares[:, [0, 2]] = 1 - shares[:, [2, 0]]
        boxes = np.round(shares.clip(0, 1) * ((area.width, area.height) * 2) + area[:2] * 2)
        has_area = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        looks.append(Look(area, size / area.length, Detections(boxes, found.scores, found.labels)[has_area]))
    return looks


def insulator_under(defect: Rect, insulators: Sequence[Rect]) -> int | None:
    """The index of the box that holds the most of a defect. Among equals, the smallest box."""
    ranked = ((defect.share_inside(box), -box.area, index) for index, box in enumerate(insulators))
    share, _, index = max(ranked, default=(0, 0, None))
    return index if share >= _LIES_ON else None
