"""A table with a row for each box, as TensorFlow's tools, Roboflow and VoTT write it."""

import csv
import re

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile, read_bytes
from insulator_plugins.datasets.reading.formats.labels import CLASS_COLUMNS, Labels, stated_size
from insulator_plugins.spreadsheets import CsvTable, read_csv

_PHOTO_COLUMNS = ("filename", "file", "image", "imagename", "imagepath", "imageid", "photo", "path")
_EDGES = ("xmin", "ymin", "xmax", "ymax")
_SCORES = {"score", "conf", "confidence"}  # Those of a model's predictions, which are no labels.
_ANGLES = {"angle", "rotation"}
_CLASS_WORDS = re.compile("class|label|categor|type|kind|defect|damage|fault|object|tag")
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)(-?\d+),(\d+)$")  # "1,024" may be a thousand and more.


def read(file: LabelFile) -> Contents | None:
    if not read_csv("\n".join(file.first_lines), _is_header):
        return None
    table = read_csv(read_bytes(file.path).decode("utf-8-sig"), _is_header)
    try:
        return _read_rows(file, table) if table else None
    except csv.Error as error:
        raise ValueError(f"is not valid CSV: {error}") from error


def _column_names(header: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in header]


def _is_header(cells: list[str]) -> bool:
    columns = set(_column_names(cells))
    return columns >= set(_EDGES) and _SCORES.isdisjoint(columns)


def _read_rows(file: LabelFile, table: CsvTable) -> Contents:
    columns = _column_names(table.header)
    photo_column, class_column = (
        next((name for name in names if name in columns), "") for names in (_PHOTO_COLUMNS, CLASS_COLUMNS)
    )
    if photo_column and not class_column:
        class_column = _unusual_class_column(table.header, photo_column)
        file.remarks.note(file.path, f"the classes are taken from {table.header[columns.index(class_column)]!r}")
    is_repeated = any(columns.count(name) > 1 for name in (photo_column, class_column, *_EDGES))
    if not (photo_column and class_column) or is_repeated or not _ANGLES.isdisjoint(columns):
        raise ValueError(
            "is a CSV table, which needs one column each of filename, class, xmin, ymin, xmax and ymax, and no "
            "angle; or export COCO JSON or Pascal VOC in its place"
        )
    photos: dict[str, Labels] = {}
    for number, cells in table.rows:
        row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        name, line = row[photo_column].strip(), f"line {number}"
        box = [row[column].strip() for column in (class_column, *_EDGES)]
        if not name:
            if any(box):
                raise ValueError(f"{line}: the photo's name is missing")
            continue
        labels = photos.setdefault(name, Labels(file.path, name, one_of_many=True, split=row.get("split", "")))
        with labels.reading(line):
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise ValueError("has more cells than the header")
            labels.size = labels.size or _photo_size(row)
            if any(box):  # A name alone is a photo without objects.
                labels.add(box[0], shapes.rectangle(*map(_with_point, box[1:])))
    return Contents(list(photos.values()))


def _unusual_class_column(header: list[str], photo_column: str) -> str:
    """The only heading that speaks of a class, such as `part_type`. Any other may hold a tower or a person."""
    known = (photo_column, *_EDGES, "width", "height", "split", "")
    others = {name: cell for name, cell in zip(_column_names(header), header, strict=True) if name not in known}
    if len(likely := list(filter(_CLASS_WORDS.search, others))) == 1:
        return likely[0]
    advice = f"if it is {' or '.join(map(repr, others.values()))}, call that `class`" if others else "add one"
    raise ValueError(f"is a CSV table with no column that is clearly the class; {advice}")


def _with_point(cell: str) -> str:
    """In much of the world, a spreadsheet writes 10,5."""
    return ".".join(match.groups()) if (match := _DECIMAL_COMMA.match(cell)) else cell


def _photo_size(row: dict[str, str]) -> tuple[float, float] | None:
    return stated_size(row.get("width", "").strip(), row.get("height", "").strip())
