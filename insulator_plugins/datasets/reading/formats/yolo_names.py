"""The files that give YOLO's class numbers their names."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from insulator_plugins.datasets.reading.formats.label_file import read_lines
from insulator_plugins.datasets.reading.formats.labels import class_name
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.spelling import name_key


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


def names_in_order(names: Any, key: str) -> list[str]:
    """From a list, or from a mapping of numbers, which are text."""
    if isinstance(names, dict) and names.keys() == {str(index) for index in range(len(names))}:
        names = [names[str(index)] for index in range(len(names))]
    if not isinstance(names, list):
        raise ValueError(f"`{key}` must be a list, or be numbered from 0 without gaps")
    return [class_name(name) for name in names]


class NameLists:
    """The class names for the label files in a folder: those given in it or above it, or else anywhere."""

    def __init__(self, lists: dict[Path, list[str]], remarks: Remarks) -> None:
        self._lists = lists
        self._remarks = remarks
        self._files_in: defaultdict[Path, list[Path]] = defaultdict(list)
        for file in lists:
            self._files_in[file.parent].append(file)
        self._from_anywhere = cache(lambda: self._agreed_names(list(lists)))

    def for_folder(self, folder: Path) -> list[str]:
        files = sorted(file for above in (folder, *folder.parents) for file in self._files_in.get(above, ()))
        return self._agreed_names(files) if files else self._from_anywhere()

    def _agreed_names(self, files: list[Path]) -> list[str]:
        if not files:
            return []
        longest = max(files, key=lambda file: len(self._lists[file]))  # LabelImg's list grows as people label.
        for file in files:
            if any(name_key(a) != name_key(b) for a, b in zip(self._lists[file], self._lists[longest], strict=False)):
                self._remarks.problem(file, f"numbers the classes otherwise than {self._remarks.name(longest)}")
                return []
        return self._lists[longest]
