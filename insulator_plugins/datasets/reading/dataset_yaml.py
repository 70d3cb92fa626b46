"""An Ultralytics dataset YAML: the names of its classes, and where its splits lie."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from insulator_plugins.datasets.reading.folder_names import places_in
from insulator_plugins.datasets.reading.formats.label_file import read_bytes
from insulator_plugins.datasets.reading.formats.labels import number
from insulator_plugins.datasets.reading.formats.yolo_names import names_in_order
from insulator_plugins.spelling import name_key

_SPLIT_KEYS = {"train": "train", "val": "val", "validation": "val", "valid": "val", "test": "test"}
_NOTHING = ("", "~", "null", "none")


@dataclass(frozen=True)
class DatasetYaml:
    file: Path
    names: list[str]
    keypoint_columns: int  # How many numbers follow the box in a row of a pose dataset.
    root: str  # Its `path`.
    entries: list[tuple[str, str]]  # A split, and one of its folders or lists as written.

    def locate(self, entry: str, source: Path, is_in_source: Callable[[Path], bool]) -> Path | None:
        """Where an entry lies under `source`: where Ultralytics looks first, then as if the dataset had been moved."""
        bases = (self.file.parent, source)  # Ultralytics starts from wherever it is run.
        roots = [base / root for root in (*_shortened(self.root), "") for base in bases]
        # A lone last part such as `images` could be the parent of every split.
        forms = [form for n, form in enumerate(_shortened(entry)) if n < 2 or "/" in form or places_in([form])]
        paths = (Path(os.path.normpath(root / form)) for form in forms for root in roots)
        return next((path for path in paths if is_in_source(path) and os.path.exists(path)), None)  # noqa: PTH110


def read_dataset_yaml(path: Path) -> DatasetYaml | None:
    """None if the file is some other YAML."""
    try:
        # BaseLoader keeps every value as text: a class may be called `no` or `01`.
        document = yaml.load(read_bytes(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"is not valid YAML: {' '.join(str(error).split())}") from error
    data = {name_key(key): value for key, value in document.items()} if isinstance(document, dict) else {}
    entries = [(split, text) for key, split in _SPLIT_KEYS.items() for text in _texts(data.get(key))]
    if "names" not in data and not any(split == "train" for split, _ in entries):
        return None
    names = names_in_order(data.get("names", []), "names")
    if names and data.get("nc") and number(data["nc"]) != len(names):
        raise ValueError(f"`nc` is {data['nc']}, but `names` has {len(names)}")
    shape = data.get("kpt_shape") or [0, 0]
    if not isinstance(shape, list) or len(shape) != 2:
        raise ValueError("`kpt_shape` must be two numbers, such as [4, 3]")
    return DatasetYaml(path, names, int(math.prod(map(number, shape))), "".join(_texts(data.get("path"))), entries)


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item.strip() for item in items if isinstance(item, str) and item.strip().lower() not in _NOTHING]


def _shortened(text: str) -> Iterator[str]:
    """The path as written, then without its leading `../` (Roboflow's) or root, then ever shorter."""
    path = PureWindowsPath(text)
    parts = [part for part in path.parts if part not in ("..", path.anchor)]
    yield path.as_posix()
    yield from ("/".join(parts[start:]) for start in range(len(parts)))
