"""Searching one photo at several scales: whole or tile by tile, and then closely around each small string."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageOps

from insulator_plugins.imaging.detections import Detections
from insulator_plugins.imaging.photos import Photo
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import tiles
from insulator_plugins.inference.box_fusion import View, merge_tiles, vote
from insulator_plugins.inference.model import Model
from insulator_plugins.inference.results import Settings, insulator_classes

# A photo is enlarged by no more than this. That adds no detail, but gives a small defect more of the network's cells.
ENLARGEMENT = 1.5
MAX_CLOSE_LOOKS = 32

_FAINTEST_VOTE = 0.05  # A lower score hardly moves a mean.
_LIKELY_STRING = 0.15  # Below what is reported: the close look settles it.
_AT_ONCE = 8  # Pictures, which are held in memory and may share a batch.
_MARGIN = 0.12  # Of a string's length. Where its last disc is gone, the string's box stops short of the defect.
_ASPECTS = (0.4, 0.6, 1)  # Few shapes and sizes, so that close looks can share batches.
_SIZES = (0.5, 0.75, 1)  # Of the model's own.
_WORTHWHILE_GAIN = 1.3  # In scale, over a view that is taken anyway.


def search(photo: Photo, model: Model, settings: Settings) -> tuple[Detections, list[View]]:
    """Everything that the model finds in the photo, the most confident first; and the views that it was shown."""
    views = _search_whole(photo, model, settings)
    if settings.close_look:
        views += _search_closely(photo, model, settings, views)
    found = vote(views, photo.area)
    if model.reader:  # It can confirm what the detector only suspects, so the faint boxes stay.
        return found, views
    return found[found.scores.round(4) >= settings.conf], views


def _search_whole(photo: Photo, model: Model, settings: Settings) -> list[View]:
    grid = tiles(photo.area.width, photo.area.height, settings.tile_size) if settings.tile_size else []
    if grid or not settings.close_look:
        views = _detect(photo, [photo.area, *grid], model, model.input_size, settings.conf)
        merged = merge_tiles({view.area: view.found for view in views}, photo.area)
        return [View(photo.area, views[-1].scale, merged)]
    # At two sizes: the larger for distant strings, and the model's own for close-ups.
    size = _whole_photo_size(photo.area, model.input_size) if model.is_resizable else model.input_size
    conf = min(_FAINTEST_VOTE, settings.conf)
    return [
        *_detect(photo, [photo.area], model, size, conf),
        *_detect(photo, [photo.area], model, model.input_size, conf, mirrored=True),
    ]


def _search_closely(photo: Photo, model: Model, settings: Settings, whole: list[View]) -> list[View]:
    """Two views of each small string. A real defect is found in both, and many false positives are not."""
    found = vote(whole, photo.area)
    labels = [model.classes.index(name) for name in insulator_classes(model.classes, settings.defect_classes)]
    strings = found[np.isin(found.labels, labels) & (found.scores >= min(_LIKELY_STRING, settings.conf))]
    sizes = _close_look_sizes(model.input_size) if model.is_resizable else [model.input_size]
    areas = close_look_areas(strings.rects(), photo.area, sizes, whole[0].scale)
    views, conf = [], min(_FAINTEST_VOTE, settings.conf)
    for size in sizes:
        tight = [area for area in areas if _size_for(area, sizes) == size]
        views += _detect(photo, tight, model, size, conf)
        views += _detect(photo, [_widened(area, photo.area) for area in tight], model, size, conf, mirrored=True)
    return views


def _detect(
    photo: Photo, areas: Sequence[Rect], model: Model, size: int, conf: float, *, mirrored: bool = False
) -> list[View]:
    """Shows the model each area with a longer side of `size`, and puts its boxes back on the photo."""
    views = []
    for start in range(0, len(areas), _AT_ONCE):
        batch = areas[start : start + _AT_ONCE]
        pictures = [photo.part(area, size) for area in batch]
        if mirrored:
            pictures = [ImageOps.mirror(picture) for picture in pictures]
        for area, picture, found in zip(batch, pictures, model.detect(pictures, size, conf), strict=True):
            shares = found.boxes / (picture.size * 2)
            if mirrored:
                shares[:, [0, 2]] = 1 - shares[:, [2, 0]]
            boxes = np.round(shares.clip(0, 1) * ((area.width, area.height) * 2) + area[:2] * 2)
            has_area = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
            views.append(View(area, size / area.length, Detections(boxes, found.scores, found.labels)[has_area]))
    return views


def close_look_areas(
    strings: Sequence[Rect], photo: Rect, sizes: Sequence[int] = (), scale_so_far: float | None = None
) -> list[Rect]:
    """An area for each string that would look larger in one.

    Args:
        strings: their boxes, the surest first.
        photo: all of it.
        sizes: the longer sides at which an area can be shown. By default, those for a model of 640 pixels.
        scale_so_far: the network's pixels for each of the photo's. By default, as in the search of the whole photo.
    """
    sizes = sizes or _close_look_sizes(640)
    scale_so_far = scale_so_far or _whole_photo_size(photo, max(sizes)) / photo.length
    scales: dict[Rect, float] = {}
    for string in strings:
        with_margin = string.grown(round(_MARGIN * string.length))
        area = _in_usual_shape(with_margin, round(min(sizes) / ENLARGEMENT), photo)
        scale = _size_for(area, sizes) / area.length
        others = (scales[other] for other in scales if (with_margin & photo).share_inside(other) == 1)
        if scale >= _WORTHWHILE_GAIN * max(others, default=scale_so_far):
            scales[area] = scale
    return list(scales)[:MAX_CLOSE_LOOKS]


def _whole_photo_size(photo: Rect, input_size: int) -> int:
    return max(round(ENLARGEMENT * min(input_size, photo.length)), input_size)


def _close_look_sizes(input_size: int) -> list[int]:
    return [round(share * input_size) for share in _SIZES]


def _size_for(area: Rect, sizes: Sequence[int]) -> int:
    return max((size for size in sizes if size <= ENLARGEMENT * area.length), default=min(sizes))


def _widened(area: Rect, photo: Rect) -> Rect:
    return area.framed(round(ENLARGEMENT * area.width), round(ENLARGEMENT * area.height), within=photo)


def _in_usual_shape(area: Rect, shortest: int, photo: Rect) -> Rect:
    length = max(area.length, shortest)
    breadth = next(side for aspect in _ASPECTS if (side := round(aspect * length)) >= min(area.width, area.height))
    return area.framed(*((length, breadth) if area.width >= area.height else (breadth, length)), within=photo)
