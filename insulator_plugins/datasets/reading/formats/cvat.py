"""CVAT for images 1.1: one XML file for many photos."""

from pathlib import Path
from typing import Any

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import Labels, class_name, stated_size
from insulator_plugins.datasets.samples import Point


def read(file: LabelFile) -> Contents | None:
    root = file.xml
    if root.tag != "annotations":
        return None
    if root.find("track") is not None:
        raise ValueError("is CVAT for video; export CVAT for images in its place")
    labels = [_read_image(file.path, image) for image in root.findall("image")]
    names = [class_name(name.text) for name in root.findall("meta//labels/label/name")]
    return Contents(labels, names) if labels else None


def _read_image(path: Path, image: Any) -> Labels:
    size = stated_size(image.get("width"), image.get("height"))
    labels = Labels(path, image.attrib["name"].strip(), size, one_of_many=True, split=image.get("subset", ""))
    for shape in image.iterchildren("*"):
        if shape.tag != "tag":  # A tag is on the whole photo.
            with labels.reading(f"line {shape.sourceline}"):
                group = shape.get("group_id", "0").strip()
                labels.add(shape.attrib["label"], _points(shape), group=None if group in ("", "0") else group)
    return labels


def _points(shape: Any) -> list[Point]:
    values, degrees = shape.attrib, shape.get("rotation")
    match shape.tag:
        case "box":
            return shapes.rectangle(values["xtl"], values["ytl"], values["xbr"], values["ybr"], degrees)
        case "polygon":
            return shapes.pairs(values["points"].replace(";", ",").split(","))
        case "ellipse":
            return shapes.ellipse(values["cx"], values["cy"], values["rx"], values["ry"], degrees)
        case "mask":
            return shapes.rectangle_from_corner(values["left"], values["top"], values["width"], values["height"])
    raise ValueError(f"a shape of type {shape.tag!r} gives no box")
