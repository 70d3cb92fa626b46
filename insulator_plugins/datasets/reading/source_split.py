"""Reading the split that a source already has: from a dataset YAML, from lists, or from names."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from insulator_plugins.datasets.reading.folder_names import split_named, words_in
from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.reading.inventory import Inventory
from insulator_plugins.datasets.reading.matching import find_photos
from insulator_plugins.datasets.reading.photo_index import Reference
from insulator_plugins.datasets.samples import SPLITS, Remarks, Sample

SplitsOf = defaultdict[Path, set[str]]  # Of files, and of folders by their real paths.


class SourceSplit:
    """A YAML counts first, then other lists, then what the labels state, their folders, and the photos' folders."""

    def __init__(self, inventory: Inventory, remarks: Remarks) -> None:
        self._inventory, self._remarks = inventory, remarks
        self._real_path = inventory.index.real_path
        self._by_yaml: SplitsOf = defaultdict(set)
        self._by_list: SplitsOf = defaultdict(set)
        self._by_link: SplitsOf = defaultdict(set)  # A linked folder is listed under only one of its names.

        for _, split, _, place in inventory.yaml_entries:
            if place:
                self._by_yaml[self._real_path(place) if place.is_dir() else place].add(split)
        for file, photo in self._listed_photos():
            if file in self._by_yaml:
                self._by_yaml[photo] |= self._by_yaml[file]
            else:
                self._by_list[photo] |= _last_named([file.stem])
        for folder in inventory.folders:
            if splits := _last_named(folder.relative_to(remarks.source).parts):
                self._by_link[self._real_path(folder)] |= splits

    def _listed_photos(self) -> Iterable[tuple[Path, Path]]:
        index = self._inventory.index
        lines = [(file, line) for file, lines in self._inventory.photo_lists.items() for line in lines if line]
        references = [Reference.in_file(file, line) for file, line in lines]
        results = find_photos(references, index, [index.find(reference) for reference in references])
        for (file, line), found in zip(lines, results, strict=True):
            if found.photo:
                yield file, found.photo
            else:
                self._remarks.problem(file, f"the listed photo {line!r} {found.why_not(self._remarks)}")

    def by_yaml(self, photo: Path) -> set[str]:
        return self._nearest(self._by_yaml, photo)

    def of(self, photo: Path, found: list[Labels]) -> tuple[str, ...]:
        """The splits that the source puts the photo in: none, one, or by mistake more."""
        splits = (
            self.by_yaml(photo)
            or {split for labels in found for split in self._by_yaml.get(labels.file, ())}
            or self._by_list.get(photo)
            or {split for labels in found for split in _last_named([labels.split])}
            or {split for labels in found for split in self._named(labels.file, labels.one_of_many)}
            or self._named(photo)
        )
        return tuple(split for split in SPLITS if split in splits)

    def report_lost_entries(self, samples: list[Sample]) -> None:
        """Roboflow names a test folder even where it makes none. It matters if held-out photos may be among these."""
        has_unplaced = not all(sample.source_splits for sample in samples)
        has_folders = len({sample.path.parent for sample in samples}) > 1
        for dataset, split, text, place in self._inventory.yaml_entries:
            if place is None:
                matters = split != "train" and has_unplaced and (has_folders or text.lower().endswith(".txt"))
                report = self._remarks.problem if matters else self._remarks.note
                report(dataset.file, f"`{split}` names {text!r}, which is not in the source")

    def _named(self, file: Path, counts_own_name: bool = False) -> set[str]:
        own_name = (file.stem, *words_in(file.stem)) if counts_own_name else ()
        folders = file.parent.relative_to(self._remarks.source).parts
        return _last_named(own_name) or self._nearest(self._by_link, file) or _last_named(folders)

    def _nearest(self, splits_of: SplitsOf, file: Path) -> set[str]:
        """Of the file, or of the nearest folder above it, whether that is reached through a link or not."""
        if not splits_of or file in splits_of:
            return splits_of.get(file, set())
        folders = (*map(self._real_path, file.parents), *self._real_path(file.parent).parents)
        return next((splits_of[folder] for folder in folders if folder in splits_of), set())


def _last_named(names: Iterable[str]) -> set[str]:
    return set([split for name in names if (split := split_named(name))][-1:])
