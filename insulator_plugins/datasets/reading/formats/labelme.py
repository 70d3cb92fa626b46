"""LabelMe JSON."""

import math
from typing import Any

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import Labels, number, stated_size
from insulator_plugins.spelling import name_key

_OUTLINES = ("rectangle", "polygon", "mask", "oriented_rectangle", "rotation")


def read(file: LabelFile) -> Contents | None:
    document = file.json
    if not isinstance(document, dict) or "shapes" not in document:
        return None
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    labels = Labels(file.path, str(document.get("imagePath") or ""), size)
    objects = {_group(shape) for shape in document["shapes"] if isinstance(shape, dict) and _kind(shape) != "point"}
    for position, shape in enumerate(document["shapes"], 1):
        with labels.reading(f"shape {position}"):
            if _kind(shape) == "point" and _group(shape) and _group(shape) in objects:
                file.remarks.note(file.path, "key points are left out")
            else:
                labels.add(shape["label"], _points(shape), group=_group(shape))
    return Contents([labels])


def _kind(shape: dict[str, Any]) -> str:
    return name_key(shape.get("shape_type") or "polygon")  # Early versions drew nothing else.


def _group(shape: dict[str, Any]) -> str | None:
    return None if shape.get("group_id") in (None, "") else str(shape["group_id"])


def _points(shape: dict[str, Any]) -> list[Any]:
    if _kind(shape) in _OUTLINES:
        return shape["points"]
    if _kind(shape) == "circle":
        (x, y), rim = (tuple(map(number, point)) for point in shape["points"])
        return shapes.rectangle_from_centre(x, y, *[2 * math.dist((x, y), rim)] * 2)
    raise ValueError(f"a shape of type {_kind(shape)!r} gives no box")
