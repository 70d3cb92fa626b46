"""KITTI text: a row has a class name, three fields, two corners in pixels, and seven fields of a 3D box."""

import re

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile, read_lines
from insulator_plugins.datasets.reading.formats.labels import Labels

_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?|nan|inf")
_FIELDS = 14  # After the name. One more is a score.
_CORNERS = slice(3, 7)
_IGNORED_REGION = "dontcare"


def read(file: LabelFile) -> Contents | None:
    if not any(_split_row(line) for line in file.first_lines):
        return None
    labels = Labels(file.path)
    for line_number, line in enumerate(read_lines(file.path), 1):
        if line and not line.startswith("#"):
            with labels.reading(f"line {line_number}"):
                if not (row := _split_row(line)):
                    raise ValueError(f"is not a KITTI row: a class name and {_FIELDS} numbers")
                name, fields = row
                if name.lower() == _IGNORED_REGION:
                    file.remarks.note(file.path, "DontCare regions left out")
                else:
                    labels.add(name, shapes.rectangle(*fields[_CORNERS]))
    return Contents([labels])


def _split_row(line: str) -> tuple[str, list[str]] | None:
    """The class name, which may hold spaces, and the numbers after it."""
    cells = line.split()
    words = max((count for count, cell in enumerate(cells, 1) if not _NUMBER.fullmatch(cell)), default=0)
    if not words or _NUMBER.fullmatch(cells[0]) or len(cells) - words not in (_FIELDS, _FIELDS + 1):
        return None
    return " ".join(cells[:words]), cells[words:]
