"""Ultralytics NDJSON: a line for the dataset, then one for each photo. Its addresses are never fetched."""

import re
from pathlib import Path
from typing import Any

from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile, parse_json, read_bytes
from insulator_plugins.datasets.reading.formats.labels import MALFORMED, Labels, explain, number, stated_size
from insulator_plugins.datasets.reading.formats.yolo import add_row
from insulator_plugins.datasets.reading.formats.yolo_names import names_in_order

_DATASET_LINE = re.compile(r'"type"\s*:\s*"dataset"|"class_names"\s*:')
_BOX_KINDS = ("boxes", "bboxes", "pose")  # Key points follow the box.
_OUTLINE_KINDS = ("segments", "obb")


def read(file: LabelFile) -> Contents | None:
    if not any(map(_DATASET_LINE.search, file.first_lines)):
        return None
    names: list[str] | None = None
    photos = []
    for line_number, line in enumerate(read_bytes(file.path).splitlines(), 1):
        try:
            if not line.strip():
                continue
            record = parse_json(line)
            if names is None or record.get("type") == "dataset":
                names = _class_names(record)
            else:
                photos.append(_read_photo(file.path, record, names, f"line {line_number}"))
        except MALFORMED as error:
            raise ValueError(f"line {line_number}: {explain(error)}") from error
    return Contents(photos, names or ())


def _class_names(record: dict[str, Any]) -> list[str]:
    if record.get("type", "dataset") != "dataset" or "file" in record:
        raise ValueError("the first line must describe the dataset")
    if str(record.get("task")).lower() in ("classify", "depth"):
        raise ValueError(f"a dataset for the task {record['task']!r} has no boxes")
    return names_in_order(record.get("class_names") or [], "class_names")


def _read_photo(path: Path, record: dict[str, Any], names: list[str], line: str) -> Labels:
    size = stated_size(record.get("width"), record.get("height"))
    split = str(record.get("split") or "")
    labels = Labels(path, record["file"].strip(), size, in_fractions=True, one_of_many=True, split=split)
    rows = {kind: rows for kind, rows in (record.get("annotations") or {}).items() if rows}
    outlines = {kind: rows[kind] for kind in _OUTLINE_KINDS if kind in rows}
    if len(rows) == 2 and len(outlines) == 1 and len(set(map(len, rows.values()))) == 1:
        rows = outlines  # Each object is there twice, as a box and as an outline.
    for kind in rows:
        for row in rows[kind]:
            with labels.reading(line):
                index, *values = map(number, row)
                if kind not in _BOX_KINDS + _OUTLINE_KINDS:
                    raise ValueError(f"{kind!r} gives no box")
                add_row(labels, index, values[:4] if kind in _BOX_KINDS else values, names)
    return labels
