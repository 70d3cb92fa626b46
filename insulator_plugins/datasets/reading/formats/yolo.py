"""YOLO text files, and the files that name their classes."""

import re
from pathlib import Path
from typing import Any

import yaml

from insulator_plugins.datasets.reading.formats.labels import Labels, class_name, number, read_bytes, read_lines
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.spelling import name_key

_ROW = re.compile(rb"\W*\d[\d.]*([ \t]+-?[\d.][\w.+-]*){4}")
_MAX_FRACTION = 2  # A box may reach past the edge, but a larger value is in pixels.


def starts_with_row(path: Path) -> bool:
    with path.open("rb") as file:
        return _ROW.match(file.read(256)) is not None


def read_yolo(path: Path, names: list[str], remarks: Remarks) -> Labels:
    """Without `names`, classes are named by their numbers."""
    labels = Labels(path, in_fractions=True)
    for line_number, line in enumerate(read_lines(path), 1):
        if not line or line.startswith("#"):
            continue
        with labels.reading(f"line {line_number}"):
            index, *values = map(number, line.split())
            if len(values) == 5:
                values.pop()
                remarks.note(path, "the sixth column (a score or a track) is left out")
            labels.add(_name(index, names), _points(values))
    if labels.boxes and not names:
        remarks.note(path, "no file names the classes, so numbers do; see --rename")
    return labels


def _name(index: float, names: list[str]) -> str:
    if index < 0 or not index.is_integer():
        raise ValueError(f"{index:g} is not a class number")
    if names and index >= len(names):
        raise ValueError(f"class {index:g} has no name; the names go from 0 to {len(names) - 1}")
    return names[int(index)] if names else str(int(index))


def _points(values: list[float]) -> list[tuple[float, float]]:
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"{len(values) + 1} columns are neither a box nor a polygon")
    if max(values) >= _MAX_FRACTION:
        raise ValueError(f"{max(values):g} is not a fraction of the photo's size; is the row in pixels?")
    if len(values) > 4:
        return list(zip(values[::2], values[1::2], strict=True))
    x, y, width, height = values
    return [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]


def is_name_list(path: Path) -> bool:
    name = path.name.lower()
    return name in ("classes.txt", "labels.txt", "_darknet.labels") or name.endswith(".names")


def read_name_list(path: Path) -> list[str]:
    lines = read_lines(path)
    if not lines:
        raise ValueError("names no class")
    if "" in lines:
        raise ValueError(f"line {lines.index('') + 1} is blank, which makes the class numbers ambiguous")
    return [class_name(line) for line in lines]


def read_data_yaml(path: Path) -> dict[str, Any] | None:
    """An Ultralytics dataset YAML with its `names` as a list, or None if the file is some other YAML."""
    try:
        # BaseLoader keeps every value as text: a class may be called `no` or `01`.
        document = yaml.load(read_bytes(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"is not valid YAML: {' '.join(str(error).split())}") from error
    data = {name_key(key): value for key, value in document.items()} if isinstance(document, dict) else {}
    if "names" not in data:
        return None
    names = data["names"]
    if isinstance(names, dict) and names.keys() == {str(index) for index in range(len(names))}:
        names = [names[str(index)] for index in range(len(names))]
    if not isinstance(names, list):
        raise ValueError("`names` must be a list, or be numbered from 0 without gaps")
    if data.get("nc") and number(data["nc"]) != len(names):
        raise ValueError(f"`nc` is {data['nc']}, but `names` has {len(names)}")
    return {**data, "names": [class_name(name) for name in names]}


def names_for(folder: Path, name_lists: dict[Path, list[str]], remarks: Remarks) -> list[str]:
    """The class names for the label files in `folder`: those given in it or above it, or else anywhere."""
    files = [file for file in name_lists if folder.is_relative_to(file.parent)] or list(name_lists)
    if not files:
        return []
    longest = max(files, key=lambda file: len(name_lists[file]))  # LabelImg's list grows as people label.
    for file in files:
        if any(name_key(a) != name_key(b) for a, b in zip(name_lists[file], name_lists[longest], strict=False)):
            remarks.problem(file, f"numbers the classes otherwise than {remarks.name(longest)}")
            return []
    return name_lists[longest]
