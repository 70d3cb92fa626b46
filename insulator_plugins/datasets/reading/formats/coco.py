"""COCO JSON: one file for many photos."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from insulator_plugins.datasets.reading.formats.labels import (
    MALFORMED,
    Labels,
    class_name,
    explain,
    number,
    stated_size,
)
from insulator_plugins.datasets.samples import Remarks

Entry = TypeVar("Entry")


def read_coco(path: Path, document: dict[str, Any], remarks: Remarks) -> tuple[list[Labels], list[str]]:
    """The labels of each photo, and the class names in their order."""
    names = _by_id(document, "categories", lambda category: class_name(category["name"]))
    photos = _by_id(document, "images", lambda image: _blank_labels(path, image))
    for position, annotation in enumerate(document["annotations"], 1):
        labels = photos.get(_id(annotation.get("image_id")))
        if labels is None:
            remarks.problem(path, f"annotation {position}: no image has id {annotation.get('image_id')!r}")
            continue
        with labels.reading(f"annotation {position}"):
            if number(annotation.get("iscrowd") or 0):
                raise ValueError("marks a crowd, which YOLO labels cannot express")
            if _id(annotation["category_id"]) not in names:
                raise ValueError(f"no category has id {annotation['category_id']!r}")
            labels.add(names[_id(annotation["category_id"])], _points(annotation))
    return list(photos.values()), list(names.values())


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


def _points(annotation: dict[str, Any]) -> list[tuple[Any, Any]]:
    if not annotation.get("bbox") and annotation.get("segmentation"):
        values = [value for polygon in annotation["segmentation"] for value in polygon]
        return list(zip(values[::2], values[1::2], strict=True))
    if len(annotation["bbox"]) != 4:
        raise ValueError("'bbox' must hold x, y, width and height")
    x, y, width, height = map(number, annotation["bbox"])
    return [(x, y), (x + width, y + height)]
