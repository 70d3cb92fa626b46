"""YOLO text files: a class number, then a box or a polygon in fractions of the photo's sides."""

import re
from pathlib import Path

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import LabelFile
from insulator_plugins.datasets.reading.formats.labels import Labels, number
from insulator_plugins.datasets.reading.formats.yolo_columns import Columns
from insulator_plugins.datasets.samples import Remarks

_ROW = re.compile(r"\W*\d[\d.]*([ \t]+-?[\d.][\w.+-]*){4}")
_MAX_FRACTION = 2  # A box may reach past the edge, but a larger value is in pixels.


def starts_with_row(file: LabelFile) -> bool:
    return _ROW.match(next(filter(None, file.first_lines), "")) is not None


def read_folder(
    files: dict[Path, list[str]], names: list[str], keypoint_columns: set[int], remarks: Remarks
) -> list[Labels]:
    """The lines of a folder's files are read together: what long rows mean shows only in many of them."""
    rows = {
        path: {line_number: cells for line_number, line in enumerate(lines, 1) if (cells := line.split("#")[0].split())}
        for path, lines in files.items()
    }
    columns = Columns([cells[1:] for numbered in rows.values() for cells in numbered.values()], keypoint_columns)
    found = [Labels(path, in_fractions=True) for path in files]
    for labels in found:
        for line_number, cells in rows[labels.file].items():
            with labels.reading(f"line {line_number}"):
                index, *values = map(number, cells)
                shape, left_out = columns.split(values)
                add_row(labels, index, shape, names)
                if left_out:
                    remarks.note(labels.file, f"{left_out} left out")
        if labels.boxes and not names:
            remarks.note(labels.file, "no file names the classes, so numbers do; see --rename")
    return found


def add_row(labels: Labels, index: float, values: list[float], names: list[str]) -> None:
    """Without `names`, classes are named by their numbers."""
    if index < 0 or not index.is_integer():
        raise ValueError(f"{index:g} is not a class number")
    if names and index >= len(names):
        raise ValueError(f"class {index:g} has no name; the names go from 0 to {len(names) - 1}")
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"{len(values) + 1} columns are neither a box nor a polygon")
    if max(values) >= _MAX_FRACTION:
        raise ValueError(f"{max(values):g} is not a fraction of the photo's size; is the row in pixels?")
    points = shapes.pairs(values) if len(values) > 4 else shapes.rectangle_from_centre(*values)
    labels.add(names[int(index)] if names else str(int(index)), points)
