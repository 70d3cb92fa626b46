"""Pascal VOC XML, as LabelImg writes it, with the slanted shapes that roLabelImg, CVAT and Roboflow add."""

import math
from typing import Any

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import Labels, number, stated_size
from insulator_plugins.datasets.samples import Point


def read(file: LabelFile) -> Contents | None:
    root = file.xml
    if root.tag != "annotation":
        return None
    size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
    labels = Labels(file.path, _text(root, "filename"), size)
    for item in root.iter("object"):
        if _text(item, "deleted") != "1":
            with labels.reading(f"line {item.sourceline}"):
                _add_object(labels, item)
    return Contents([labels])


def _add_object(labels: Labels, item: Any) -> None:
    name = _text(item, "name")
    polygons = [_polygon(element) for element in item.findall("polygon")]
    rectangles = [_turned_box(element) for element in item.findall("robndbox")]
    rectangles = rectangles or [_box(element, _rotation(item)) for element in item.findall("bndbox")]
    if not (rectangles or polygons):
        raise ValueError("the object has no <bndbox>")
    for points in rectangles or polygons:
        labels.add(name, points, outline=polygons if len(rectangles) == 1 else ())


def _box(element: Any, degrees: str) -> list[Point]:
    """Corners are taken as written. The original VOC counts from 1, but no file says whether it does."""
    x1, y1, x2, y2 = _values(element, "xmin", "ymin", "xmax", "ymax")
    return shapes.rectangle(x1, y1, x2, y2, degrees)


def _turned_box(element: Any) -> list[Point]:
    x, y, width, height, angle = _values(element, "cx", "cy", "w", "h", "angle")
    if abs(number(angle)) > math.tau + 0.01:
        raise ValueError(f"the <angle> {angle} is not in radians")
    return shapes.rectangle_from_centre(x, y, width, height, math.degrees(number(angle)))


def _rotation(item: Any) -> str:
    attributes = {_text(each, "name"): _text(each, "value") for each in item.findall("attributes/attribute")}
    return attributes.get("rotation", "")


def _polygon(element: Any) -> list[Point]:
    """From <x1>, <y1>, <x2>, …, or from an <x> and a <y> in each <pt>."""
    xs, ys = (
        [child.text for child in element.iter("*") if child.tag.rstrip("0123456789") == axis] for axis in ("x", "y")
    )
    return shapes.points(xs, ys)


def _text(element: Any, path: str) -> str:
    child = element.find(path)
    return "" if child is None else "".join(child.itertext()).strip()


def _values(element: Any, *tags: str) -> list[str]:
    values = [_text(element, tag) for tag in tags]
    if "" in values:
        raise ValueError(f"the object has no <{tags[values.index('')]}> in its <{element.tag}>")
    return values
