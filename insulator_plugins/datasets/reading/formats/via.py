"""The JSON of the VGG Image Annotator (VIA) 1 and 2: an export, or a saved project."""

import math
from pathlib import Path
from typing import Any

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import CLASS_COLUMNS, Labels, number
from insulator_plugins.datasets.samples import Point
from insulator_plugins.spelling import name_key


def read(file: LabelFile) -> Contents | None:
    match file.json:
        case {"project": _, "file": _, "metadata": _}:
            raise ValueError("is a VIA 3 project; export COCO JSON in its place")
        case {"_via_img_metadata": dict() as photos} | (dict() as photos) if photos and _holds_regions(photos):
            attribute = _class_attribute([region for photo in photos.values() for region in _regions(photo)])
            return Contents([_read_photo(file.path, photo, attribute) for photo in photos.values()])
    return None


def _holds_regions(photos: dict[str, Any]) -> bool:
    first = next(iter(photos.values()))
    return isinstance(first, dict) and {"filename", "regions"} <= first.keys()


def _regions(photo: dict[str, Any]) -> list[Any]:
    regions = photo["regions"]
    return list(regions.values() if isinstance(regions, dict) else filter(None, regions))


def _class_attribute(regions: list[dict[str, Any]]) -> str:
    """VIA has no classes, only attributes that its users name."""
    attributes = sorted({key for region in regions for key, value in region["region_attributes"].items() if value})
    likely = [key for key in attributes if name_key(key) in (*CLASS_COLUMNS, "type")]
    if regions and len(attributes) != 1 and len(likely) != 1:
        raise ValueError(
            f"is from VIA, and its region attributes {attributes} do not show which is the class; "
            "call that one `class`, or export COCO JSON in its place"
        )
    return (likely or attributes or [""])[0]


def _read_photo(path: Path, photo: dict[str, Any], attribute: str) -> Labels:
    labels = Labels(path, photo["filename"].strip(), one_of_many=True)
    for position, region in enumerate(_regions(photo), 1):
        with labels.reading(f"{labels.photo_name}, region {position}"):
            value = region["region_attributes"][attribute]
            ticked = [name for name in value if value[name]] if isinstance(value, dict) else []
            for name in ticked or [value]:
                labels.add(name, _points(region["shape_attributes"]))
    return labels


def _points(shape: dict[str, Any]) -> list[Point]:
    match name_key(shape["name"]):
        case "rect":
            return shapes.rectangle_from_corner(shape["x"], shape["y"], shape["width"], shape["height"])
        case "polygon":
            return shapes.points(shape["all_points_x"], shape["all_points_y"])
        case "circle":
            return shapes.rectangle_from_centre(shape["cx"], shape["cy"], *[2 * number(shape["r"])] * 2)
        case "ellipse":
            degrees = math.degrees(number(shape.get("theta") or 0))
            return shapes.ellipse(shape["cx"], shape["cy"], shape["rx"], shape["ry"], degrees)
    raise ValueError(f"a shape of type {shape['name']!r} gives no box")
