"""Reading the split that a source already has: from lists, from a dataset YAML, or from folder names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.reading.matching import PhotoIndex, label_folder
from insulator_plugins.datasets.samples import SPLITS, Remarks

# train, Validation, val2017, test_images, obj_train_data; but not test_flight or insulator_val.
_SPLIT_NAME = re.compile(
    r"(?:obj_|images?[_-])?(train|val|test)(?:ing|id|idation)?"
    r"(?:20\d\d)?(?:[_ -]?(?:set|data|images?|imgs?))?"
)


def split_named(name: str) -> str | None:
    match = _SPLIT_NAME.fullmatch(name.lower())
    return match[1] if match else None


class SourceSplit:
    """Lists and YAML entries count first, then the names of the labels' folders, then the photos'."""

    def __init__(
        self,
        lists: dict[Path, list[str]],
        data_yamls: dict[Path, dict[str, Any]],
        index: PhotoIndex,
        remarks: Remarks,
    ) -> None:
        self._source = remarks.source
        self._listed: defaultdict[Path, set[str | None]] = defaultdict(set)  # Photos, and folders of them.
        for file, lines in lists.items():
            for line in filter(None, lines):
                photos = index.find(line, file.with_suffix(""))  # val.txt is closest to val/.
                if len(photos) == 1:
                    self._listed[photos[0]].add(split_named(file.stem))
                else:
                    fault = "fits several photos" if photos else "is missing"
                    remarks.problem(file, f"the listed photo {line!r} {fault}")
        for file, data in data_yamls.items():
            for split in SPLITS:
                for folder in _folders(data.get(split), file.parent):
                    self._listed[folder].add(split)

    def of(self, photo: Path, labels: list[Labels]) -> tuple[str, ...]:
        """The splits that the source puts the photo in: none, one, or by mistake more."""
        splits = (
            next((self._listed[path] for path in (photo, *photo.parents) if path in self._listed), None)
            or self._named(map(label_folder, labels))
            or self._named([photo.parent])
        )
        return tuple(split for split in SPLITS if split in splits)

    def _named(self, folders: Iterable[Path]) -> set[str | None]:
        splits: set[str | None] = set()
        for folder in folders:
            named = [split for part in folder.relative_to(self._source).parts if (split := split_named(part))]
            splits.update(named[-1:])
        return splits


def _folders(entry: Any, root: Path) -> list[Path]:
    """The folders under `root` that a YAML entry means.

    Entries start with `../` (Roboflow's do) or with a path on another machine, so leading parts are
    dropped until the rest exists.
    """
    folders = []
    for text in entry if isinstance(entry, list) else [entry]:
        path = PureWindowsPath(text if isinstance(text, str) else "")
        parts = [part for part in path.parts if part not in ("..", path.anchor)]
        # A lone last part, such as `images`, could be the parent of every split.
        tails = (root.joinpath(*parts[start:]) for start in range(len(parts) - (len(parts) > 1)))
        folders += [tail for tail in tails if tail.is_dir()][:1]
    return folders
