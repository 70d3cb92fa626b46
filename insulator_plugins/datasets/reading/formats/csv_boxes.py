"""A table with a row for each box, as TensorFlow's tools, Roboflow and VoTT write it."""

import csv
import re
from itertools import product

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile, read_bytes
from insulator_plugins.datasets.reading.formats.labels import CLASS_COLUMNS, Labels, stated_size

_PHOTO_COLUMNS = ("filename", "file", "image", "imagename", "imagepath", "imageid", "photo", "path")
_EDGES = ("xmin", "ymin", "xmax", "ymax")
_SCORES = {"score", "conf", "confidence"}  # Those of a model's predictions, which are no labels.
_ANGLES = {"angle", "rotation"}


def read(file: LabelFile) -> Contents | None:
    for (titles, line), delimiter in product(enumerate(file.first_lines), ",;\t"):
        columns = [re.sub(r"[\W_]", "", cell.lower()) for cell in line.split(delimiter)]
        if set(columns) >= set(_EDGES) and _SCORES.isdisjoint(columns):
            lines = read_bytes(file.path).decode("utf-8-sig").splitlines(keepends=True)
            rows = csv.DictReader(lines[titles + 1 :], columns, restval="", delimiter=delimiter, skipinitialspace=True)
            try:
                return _read_rows(file, rows, columns, titles + 1)
            except csv.Error as error:
                raise ValueError(f"is not valid CSV: {error}") from error
    return None


def _read_rows(file: LabelFile, rows: "csv.DictReader[str]", columns: list[str], lines_above: int) -> Contents:
    photo_column, class_column = (
        next((name for name in names if name in columns), "") for names in (_PHOTO_COLUMNS, CLASS_COLUMNS)
    )
    is_repeated = any(columns.count(name) > 1 for name in (photo_column, class_column, *_EDGES))
    if not (photo_column and class_column) or is_repeated or not _ANGLES.isdisjoint(columns):
        raise ValueError(
            "is a CSV table, which needs one column each of filename, class, xmin, ymin, xmax and ymax, and no "
            "angle; or export COCO JSON or Pascal VOC in its place"
        )
    photos: dict[str, Labels] = {}
    for row in rows:
        name, line = row[photo_column].strip(), f"line {lines_above + rows.line_num}"
        box = [row[column].strip() for column in (class_column, *_EDGES)]
        if not name:
            if any(box):
                raise ValueError(f"{line}: the photo's name is missing")
            continue
        labels = photos.setdefault(name, Labels(file.path, name, one_of_many=True, split=row.get("split", "")))
        with labels.reading(line):
            if any(cell.strip() for cell in row.get(None, ())):
                raise ValueError("has more cells than the header")
            labels.size = labels.size or _photo_size(row)
            if any(box):  # A name alone is a photo without objects.
                labels.add(box[0], shapes.rectangle(*box[1:]))
    return Contents(list(photos.values()))


def _photo_size(row: dict[str, str]) -> tuple[float, float] | None:
    return stated_size(row.get("width", "").strip(), row.get("height", "").strip())
