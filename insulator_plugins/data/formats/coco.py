"""COCO JSON: one file for many photos."""

from pathlib import Path
from typing import Any

from insulator_plugins.data.dataset import Findings
from insulator_plugins.data.formats.labels import Labels, class_name, number, stated_size


def read_coco(path: Path, document: dict[str, Any], findings: Findings) -> tuple[list[Labels], list[str]]:
    """The labels of each photo, and the class names in their order."""
    names = {key: class_name(item["name"]) for key, item in _by_id(document, "categories").items()}
    photos = {
        key: Labels(
            path,
            item["file_name"].strip(),
            stated_size(item.get("width"), item.get("height")),
            one_of_many=True,
        )
        for key, item in _by_id(document, "images").items()
    }
    for position, annotation in enumerate(document["annotations"], 1):
        labels = photos.get(_id(annotation.get("image_id")))
        if labels is None:
            findings.problem(path, f"annotation {position}: no image has id {annotation.get('image_id')!r}")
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


def _by_id(document: dict[str, Any], section: str) -> dict[str, Any]:
    items = {}
    for item in document[section]:
        if _id(item["id"]) in items:
            raise ValueError(f"two {section} have id {item['id']!r}")
        items[_id(item["id"])] = item
    return items


def _points(annotation: dict[str, Any]) -> list[tuple[Any, Any]]:
    if not annotation.get("bbox") and annotation.get("segmentation"):
        values = [value for polygon in annotation["segmentation"] for value in polygon]
        return list(zip(values[::2], values[1::2], strict=True))
    if len(annotation["bbox"]) != 4:
        raise ValueError("'bbox' must hold x, y, width and height")
    x, y, width, height = map(number, annotation["bbox"])
    return [(x, y), (x + width, y + height)]
