"""Supervisely JSON: `ann/photo.jpg.json` beside `img/photo.jpg`, and the classes in `meta.json`."""

from pathlib import Path
from typing import Any

from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import Labels, stated_size
from insulator_plugins.spelling import name_key


def read(file: LabelFile) -> Contents | None:
    match file.json:
        case {"objects": objects, "size": size}:
            return Contents([_read_photo(file.path, objects, size)])
        case {"classes": [{"title": _}, *_] as classes}:
            return Contents([], [str(item["title"]) for item in classes])
    return None


def _read_photo(path: Path, objects: list[Any], size: dict[str, Any]) -> Labels:
    labels = Labels(path, size=stated_size(size.get("width"), size.get("height")))
    for position, item in enumerate(objects, 1):
        with labels.reading(f"object {position}"):
            kind = name_key(item.get("geometryType") or "rectangle")
            if kind not in ("rectangle", "polygon"):
                raise ValueError(f"a geometry of type {kind!r} gives no box")
            labels.add(item["classTitle"], item["points"]["exterior"])
    # Its points are pixel indices, and the last pixel belongs to the box.
    labels.boxes = [box._replace(x2=box.x2 + 1, y2=box.y2 + 1) for box in labels.boxes]
    return labels
