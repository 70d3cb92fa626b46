"""The label formats. To add one, write a file with a `read` function, and give it a line in FORMATS."""

from collections.abc import Callable
from typing import NamedTuple

from insulator_plugins.datasets.reading.formats import (
    coco,
    createml,
    csv_boxes,
    cvat,
    dota,
    kitti,
    label_studio,
    labelme,
    ndjson,
    supervisely,
    via,
    voc,
)
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile


class Format(NamedTuple):
    name: str  # As in the table of docs/datasets.md.
    suffixes: tuple[str, ...]
    read: Callable[[LabelFile], Contents | None]  # None if the file is in some other format.


FORMATS = (
    Format("Pascal VOC", (".xml",), voc.read),
    Format("COCO", (".json",), coco.read),
    Format("CVAT XML", (".xml",), cvat.read),
    Format("Label Studio", (".json",), label_studio.read),
    Format("LabelMe", (".json",), labelme.read),
    Format("Supervisely", (".json",), supervisely.read),
    Format("CreateML", (".json",), createml.read),
    Format("VIA", (".json",), via.read),
    Format("DOTA", (".txt",), dota.read),
    Format("KITTI", (".txt",), kitti.read),
    Format("Ultralytics NDJSON", (".ndjson", ".jsonl"), ndjson.read),
    Format("CSV", (".csv", ".tsv"), csv_boxes.read),
)
# A YOLO file does not say what its numbers mean, so it is read last, with the files around it: see yolo.py.
FORMAT_NAMES = (*(entry.name for entry in FORMATS), "YOLO")


def read_label_file(file: LabelFile) -> Contents | None:
    readers = (entry.read for entry in FORMATS if file.path.suffix.lower() in entry.suffixes)
    return next(filter(None, (read(file) for read in readers)), None)
