"""DOTA text: a row has four corners in pixels, a class name, and perhaps a difficulty."""

import re

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile, read_lines
from insulator_plugins.datasets.reading.formats.labels import Labels

_HEADINGS = ("imagesource:", "gsd:", "acquisition dates:")
_NUMBER = r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?"
_ROW = re.compile(rf"((?:{_NUMBER}\s+){{8}})(?!(?:{_NUMBER}|nan|inf)(?:\s|$))(\S.*?)(?:\s\d)?")


def read(file: LabelFile) -> Contents | None:
    if not any(_is_heading(line) or _match_row(line) for line in file.first_lines):
        return None
    labels = Labels(file.path)
    for line_number, line in enumerate(read_lines(file.path), 1):
        if line and not _is_heading(line) and not line.startswith("#"):
            with labels.reading(f"line {line_number}"):
                if not (row := _match_row(line)):
                    raise ValueError("is not a DOTA row: eight numbers, a class name and a difficulty")
                labels.add(row[2], shapes.pairs(row[1].split()))
    return Contents([labels])


def _is_heading(line: str) -> bool:
    return line.lower().startswith(_HEADINGS)


def _match_row(line: str) -> re.Match[str] | None:
    return _ROW.fullmatch(" ".join(line.split()))
