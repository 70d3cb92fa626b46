"""Searching one photo: whole, and tile by tile."""

from collections.abc import Sequence

import numpy as np

from insulator_plugins.imaging.detections import Detections
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import tiles
from insulator_plugins.inspection.merging import merge
from insulator_plugins.inspection.photo import Photo
from insulator_plugins.inspection.report.results import Settings
from insulator_plugins.runners.model import Model

_LIES_ON = 0.5  # The share of a defect's box that must be inside an insulator's.


def search(photo: Photo, model: Model, settings: Settings) -> Detections:
    """Everything that the model finds in the photo, the most confident first."""
    views = [photo.area, *(tiles(*photo.area[2:], settings.tile_size) if settings.tile_size else ())]
    return merge({view: _look(photo, view, model, settings.conf) for view in views}, photo.area)


def _look(photo: Photo, view: Rect, model: Model, conf: float) -> Detections:
    picture = photo.part(view, model.input_size)
    (found,) = model.detect([picture], model.input_size, conf)
    scale = (view.width / picture.width, view.height / picture.height) * 2
    boxes = np.round(found.boxes * scale + view[:2] * 2).clip(view[:2] * 2, view[2:] * 2)
    return Detections(boxes, found.scores, found.labels)[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]


def insulator_under(defect: Rect, insulators: Sequence[Rect]) -> int | None:
    """The index of the box that holds the most of a defect. Among equals, the smallest box."""
    ranked = ((defect.share_inside(box), -box.area, index) for index, box in enumerate(insulators))
    share, _, index = max(ranked, default=(0, 0, None))
    return index if share >= _LIES_ON else None
