"""Pascal VOC XML, as LabelImg writes it."""

from pathlib import Path
from typing import Any

from lxml import etree

from insulator_plugins.datasets.reading.formats.labels import Labels, read_bytes, stated_size


def read_voc(path: Path) -> Labels | None:
    """None if the file is some other XML."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True)
    try:
        root = etree.fromstring(read_bytes(path).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(f"is not valid XML: {error.msg}") from error
    if root.tag != "annotation":
        return None
    size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
    labels = Labels(path, _text(root, "filename"), size)
    for item in root.iter("object"):
        with labels.reading(f"line {item.sourceline}"):
            x1, y1, x2, y2 = (_edge(item, edge) for edge in ("xmin", "ymin", "xmax", "ymax"))
            labels.add(_text(item, "name"), [(x1, y1), (x2, y2)])
    return labels


def _text(element: Any, path: str) -> str:
    child = element.find(path)
    return "" if child is None else "".join(child.itertext()).strip()


def _edge(item: Any, edge: str) -> str:
    if text := _text(item, f"bndbox/{edge}"):
        return text
    raise ValueError(f"the object has no <{edge}> in a <bndbox>")
