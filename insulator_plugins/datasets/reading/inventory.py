"""Recognising each file of a source, and handing it to the reader of its format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from insulator_plugins.datasets.contact_sheet import CONTACT_SHEET
from insulator_plugins.datasets.reading.formats import yolo
from insulator_plugins.datasets.reading.formats.coco import read_coco
from insulator_plugins.datasets.reading.formats.labelme import read_labelme
from insulator_plugins.datasets.reading.formats.labels import MALFORMED, Labels, explain, read_bytes, read_lines
from insulator_plugins.datasets.reading.formats.supervisely import read_supervisely
from insulator_plugins.datasets.reading.formats.voc import read_voc
from insulator_plugins.datasets.reading.source_split import split_named
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.files import list_files
from insulator_plugins.imaging.photos import is_photo
from insulator_plugins.spelling import name_key

# Pascal VOC and Supervisely keep masks here, under their photos' names.
_MASK_FOLDERS = {"SegmentationClass", "SegmentationObject", "masks_machine", "masks_human"}


class Inventory:
    """Everything that the files under `remarks.source` say, before labels are matched to photos."""

    def __init__(self, remarks: Remarks) -> None:
        self.photos: list[Path] = []
        self.labels: list[Labels] = []
        self.class_order: list[str] = []
        self.data_yamls: dict[Path, dict[str, Any]] = {}
        self.split_lists: dict[Path, list[str]] = {}
        self.other_files: list[Path] = []
        self._remarks = remarks
        self._name_lists: dict[Path, list[str]] = {}
        self._yolo_files: list[Path] = []

        for path in list_files(remarks.source):
            is_picture_of_labels = path.parent.name in _MASK_FOLDERS or path.name == CONTACT_SHEET
            (self.photos if is_photo(path) and not is_picture_of_labels else self.other_files).append(path)
        self._photo_names = {name_key(name) for path in self.photos for name in (path.stem, path.name)}
        for path in self.other_files:
            with self._reading(path):
                if not self._read(path):
                    remarks.note(path, "not read: no known label format uses it")
        self._read_yolo_files()

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except MALFORMED as error:
            self._remarks.problem(path, explain(error))
            self.labels.append(Labels(path, unreadable=True))  # So that its photo is not taken as complete.

    def _read(self, path: Path) -> bool:
        suffix = path.suffix.lower()
        if yolo.is_name_list(path):
            self._name_lists[path] = yolo.read_name_list(path)
        elif suffix in (".yaml", ".yml") and (data := yolo.read_data_yaml(path)):
            self.data_yamls[path] = data
            self._name_lists[path] = data["names"]
        elif suffix == ".xml" and (labels := read_voc(path)):
            self.labels.append(labels)
        elif suffix == ".json":
            return self._read_json(path)
        elif suffix == ".txt":
            return self._read_text(path)
        else:
            return False
        return True

    def _read_json(self, path: Path) -> bool:
        try:
            document = json.loads(read_bytes(path))
        except json.JSONDecodeError as error:
            raise ValueError(f"is not valid JSON: {error}") from error
        match document:
            case {"images": _, "annotations": _}:
                labels, names = read_coco(path, document, self._remarks)
                self.labels += labels
                self.class_order += names
            case {"shapes": _}:
                self.labels.append(read_labelme(path, document))
            case {"objects": _, "size": _}:
                self.labels.append(read_supervisely(path, document))
            case {"classes": [{"title": _}, *_] as classes}:  # Supervisely's meta.json
                self.class_order += [str(item["title"]) for item in classes]
            case _:
                return False
        return True

    def _read_text(self, path: Path) -> bool:
        has_photo = name_key(path.stem) in self._photo_names
        has_rows = yolo.starts_with_row(path)
        # A test.txt without any lines may also be the label file of test.jpg.
        if split_named(path.stem) and not has_rows and ((lines := read_lines(path)) or not has_photo):
            self.split_lists[path] = lines
        elif has_rows or has_photo:
            self._yolo_files.append(path)
        else:
            return False
        return True

    def _read_yolo_files(self) -> None:
        """These come last, when all the files that name classes are known."""
        folders = {path.parent for path in self._yolo_files}
        names = {folder: yolo.names_for(folder, self._name_lists, self._remarks) for folder in folders}
        for path in self._yolo_files:
            with self._reading(path):
                self.labels.append(yolo.read_yolo(path, names[path.parent], self._remarks))
        self.class_order[:0] = [name for name_list in self._name_lists.values() for name in name_list]
