"""LabelMe JSON."""

import math
from pathlib import Path
from typing import Any

from insulator_plugins.datasets.reading.formats.labels import Labels, number, stated_size
from insulator_plugins.spelling import name_key

_OUTLINES = ("rectangle", "polygon", "mask", "oriented_rectangle", "rotation")


def read_labelme(path: Path, document: dict[str, Any]) -> Labels:
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    labels = Labels(path, str(document.get("imagePath") or ""), size)
    for position, shape in enumerate(document["shapes"], 1):
        with labels.reading(f"shape {position}"):
            labels.add(shape["label"], _points(shape))
    return labels


def _points(shape: dict[str, Any]) -> list[Any]:
    kind = name_key(shape.get("shape_type") or "polygon")  # Early versions drew nothing else.
    if kind in _OUTLINES:
        return shape["points"]
    if kind == "circle":
        (x, y), rim = (tuple(map(number, point)) for point in shape["points"])
        radius = math.dist((x, y), rim)
        return [(x - radius, y - radius), (x + radius, y + radius)]
    raise ValueError(f"a shape of type {kind!r} gives no box")
