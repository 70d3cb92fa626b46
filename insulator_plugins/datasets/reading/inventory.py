"""Recognising each file of a source, and handing it to the reader of its format."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from insulator_plugins.datasets.contact_sheet import CONTACT_SHEET
from insulator_plugins.datasets.reading.dataset_yaml import DatasetYaml, read_dataset_yaml
from insulator_plugins.datasets.reading.folder_names import split_named
from insulator_plugins.datasets.reading.formats import yolo
from insulator_plugins.datasets.reading.formats.label_file import LabelFile, read_lines
from insulator_plugins.datasets.reading.formats.labels import MALFORMED, Labels, explain
from insulator_plugins.datasets.reading.formats.table import read_label_file
from insulator_plugins.datasets.reading.formats.yolo_names import NameLists, is_name_list, read_name_list
from insulator_plugins.datasets.reading.photo_index import PhotoIndex
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.files import list_files
from insulator_plugins.imaging.photos import is_photo
from insulator_plugins.spelling import name_key
from insulator_plugins.terminal import progress

# Where tools keep masks and previews, under their photos' names.
_MASK_FOLDER = re.compile(r"Segmentation(Class|Object)\w*|masks_(machine|human|instances)")
_PREVIEW_FOLDER = re.compile(r"(.*[_ -])?(masks?|previews?|viz|overlays?)|.*visuali[sz](ations?|ed)", re.IGNORECASE)


class Inventory:
    """Everything that the files under `remarks.source` say, before labels are matched to photos."""

    def __init__(self, remarks: Remarks) -> None:
        self._remarks = remarks
        files = list_files(remarks.source)
        self.photos = _photos_among(files, remarks.source)
        self.index = PhotoIndex(self.photos, remarks.source)
        self.folders = [Path(parent, name) for parent, names, _ in os.walk(remarks.source) for name in names]
        self.labels: list[Labels] = []
        self.class_order: list[str] = []
        self.yamls: list[DatasetYaml] = []
        self.yaml_entries: list[tuple[DatasetYaml, str, str, Path | None]] = []  # With its split, text and place.
        self.photo_lists: dict[Path, list[str]] = {}
        self.unread: set[Path] = set()
        self._name_lists: dict[Path, list[str]] = {}
        self._yolo_files: defaultdict[Path, dict[Path, list[str]]] = defaultdict(dict)

        others = sorted(set(files).difference(self.photos))
        others = [path for path in others if not self._read_description(path)]
        self._locate_yaml_entries()
        listed = {place for *_, place in self.yaml_entries}
        for path in progress(others, "Reading labels"):
            with self._reading(path):
                if not self._read(LabelFile(path, self.index.has(path.stem), remarks), is_listed=path in listed):
                    self.unread.add(path)
                    remarks.note(path, "not read: no known label format uses it")
        self._read_yolo_files()

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except MALFORMED as error:
            self._remarks.problem(path, explain(error))
            self.labels.append(Labels(path, unreadable=True))  # So that its photo is not taken as complete.

    def _read_description(self, path: Path) -> bool:
        """These come first, as they say what other files mean."""
        with self._reading(path):
            if is_name_list(path):
                self._name_lists[path] = read_name_list(path)
            elif path.suffix.lower() in (".yaml", ".yml") and (dataset := read_dataset_yaml(path)):
                self.yamls.append(dataset)
                if dataset.names:
                    self._name_lists[path] = dataset.names
            else:
                return False
        return True

    def _locate_yaml_entries(self) -> None:
        source, real_path = self._remarks.source, self.index.real_path
        roots = {source, *(real_path(folder) for folder in self.folders if folder.is_symlink())}

        def is_in_source(path: Path) -> bool:
            return path.is_relative_to(source) or not roots.isdisjoint((real_path(path), *real_path(path).parents))

        for dataset in self.yamls:
            for split, text in dataset.entries:
                self.yaml_entries.append((dataset, split, text, dataset.locate(text, source, is_in_source)))

    def _read(self, file: LabelFile, is_listed: bool) -> bool:
        path = file.path
        if contents := read_label_file(file):
            self.labels += contents.labels
            self.class_order += contents.class_order
            return True
        if path.suffix.lower() != ".txt" and not is_listed:
            return False
        has_rows = yolo.starts_with_row(file)
        # A test.txt without any lines may also be the label file of test.jpg.
        if is_listed or (split_named(path.stem) and not has_rows and (any(file.first_lines) or not file.has_photo)):
            self.photo_lists[path] = read_lines(path)
        elif has_rows or file.has_photo or self._is_empty_upload(file):
            self._yolo_files[path.parent][path] = read_lines(path)
        else:
            return False
        return True

    def _is_empty_upload(self, file: LabelFile) -> bool:
        name = self.index.name_before_upload(file.path.stem)
        return name is not None and self.index.has(name) and not any(file.first_lines)

    def _read_yolo_files(self) -> None:
        names = NameLists(self._name_lists, self._remarks)
        for folder, files in self._yolo_files.items():
            above = [dataset for dataset in self.yamls if folder.is_relative_to(dataset.file.parent)]
            keypoint_columns = {dataset.keypoint_columns for dataset in above or self.yamls} - {0}
            self.labels += yolo.read_folder(files, names.for_folder(folder), keypoint_columns, self._remarks)
        self.class_order[:0] = [name for name_list in self._name_lists.values() for name in name_list]


def _photos_among(files: list[Path], source: Path) -> list[Path]:
    """Without the pictures of labels. A folder called `previews` holds those only if their photos are elsewhere."""
    pictures = [
        path
        for path in files
        if is_photo(path) and path.name != CONTACT_SHEET and not _MASK_FOLDER.fullmatch(path.parent.name)
    ]
    folders = {path.parent for path in pictures}
    of_previews = {f for f in folders if any(map(_PREVIEW_FOLDER.fullmatch, f.relative_to(source).parts))}
    originals = {name_key(path.stem) for path in pictures if path.parent not in of_previews}
    return [path for path in pictures if path.parent not in of_previews or name_key(path.stem) not in originals]
