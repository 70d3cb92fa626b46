"""COCO JSON: one file for many photos."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import (
    MALFORMED,
    Labels,
    class_name,
    explain,
    number,
    stated_size,
)
from insulator_plugins.datasets.samples import Box, Point

Entry = TypeVar("Entry")


def read(file: LabelFile) -> Contents | None:
    document, path = file.json, file.path
    if not isinstance(document, dict) or not document.keys() >= {"images", "annotations"}:
        return None
    names = _by_id(document, "categories", lambda category: class_name(category["name"]))
    photos = _by_id(document, "images", lambda image: _blank_labels(path, image))
    for position, annotation in enumerate(document["annotations"], 1):
        labels = photos.get(_id(annotation.get("image_id")))
        if labels is None:
            file.remarks.problem(path, f"annotation {position}: no image has id {annotation.get('image_id')!r}")
            continue
        with labels.reading(f"annotation {position}"):
            if number(annotation.get("iscrowd") or 0):
                raise ValueError("marks a crowd, which YOLO labels cannot express")
            if _id(annotation["category_id"]) not in names:
                raise ValueError(f"no category has id {annotation['category_id']!r}")
            _add(labels, names[_id(annotation["category_id"])], annotation)
    return Contents(list(photos.values()), list(names.values()))


def _id(value: Any) -> str:
    return str(value).removesuffix(".0")  # 7, 7.0 and "7" are one id.


def _by_id(document: dict[str, Any], section: str, read: Callable[[Any], Entry]) -> dict[str, Entry]:
    entries = {}
    for position, item in enumerate(document[section], 1):
        try:
            if _id(item["id"]) in entries:
                raise ValueError(f"id {item['id']!r} is used twice")
            entries[_id(item["id"])] = read(item)
        except MALFORMED as error:
            raise ValueError(f"{section}, entry {position}: {explain(error)}") from error
    return entries


def _blank_labels(path: Path, image: dict[str, Any]) -> Labels:
    size = stated_size(image.get("width"), image.get("height"))
    return Labels(path, image["file_name"].strip(), size, one_of_many=True)


def _add(labels: Labels, name: str, annotation: dict[str, Any]) -> None:
    segmentation = annotation.get("segmentation") or []
    polygons = _polygons(segmentation)
    if polygons and not annotation.get("bbox"):
        labels.add(name, Box.around(name, polygons).corners, outline=polygons)
        return
    if len(annotation["bbox"]) != 4:
        raise ValueError("'bbox' must hold x, y, width and height")
    # CVAT gives a rectangle as it was before it was turned. The box of any other shape is around that shape.
    attributes = annotation.get("attributes")
    is_rectangle = not Box.around(name, polygons).outline if polygons else not segmentation
    degrees = attributes.get("rotation") if isinstance(attributes, dict) and is_rectangle else 0
    x, y, width, height = annotation["bbox"]
    labels.add(name, shapes.rectangle_from_corner(x, y, width, height, degrees), outline=polygons)


def _polygons(segmentation: Any) -> list[list[Point]]:
    """None of a run-length mask. Some tools leave out the outer list, or write an empty one inside."""
    if not isinstance(segmentation, list):
        return []
    parts = segmentation if all(isinstance(part, list) for part in segmentation) else [segmentation]
    return [shapes.pairs(part) for part in parts if len(part) >= 6]
