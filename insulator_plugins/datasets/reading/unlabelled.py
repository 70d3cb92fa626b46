"""Photos without labels. They may show no object, be not done yet, or have their labels in a file that is not read."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from insulator_plugins.datasets.reading.folder_names import words_in
from insulator_plugins.datasets.reading.formats.label_file import MAX_MEGABYTES, read_bytes
from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.reading.formats.table import FORMAT_NAMES
from insulator_plugins.datasets.reading.inventory import Inventory
from insulator_plugins.datasets.reading.source_split import SourceSplit
from insulator_plugins.datasets.samples import REPORT, Remarks
from insulator_plugins.errors import InsulatorError

_TABLES = {".csv", ".tsv", ".xls", ".xlsx", ".ods"}
_TEXTS = {*MAX_MEGABYTES, ".geojson", ".manifest", ".odgt", ".yaml", ".yml"}
_PACKED = {".xls", ".xlsx", ".ods", ".mat", ".npy", ".npz", ".parquet", ".pkl", ".record", ".tfrecord", ".zip"}


def no_labels_error(inventory: Inventory, remarks: Remarks) -> InsulatorError:
    suspects = _Suspects(inventory, sorted(inventory.unread))
    suspect = next(filter(None, map(suspects.likeliest, inventory.photos)), None)
    advice = "Give the folder that holds both the photos and their labels."
    if suspect:
        advice = f"They may be in {_describe(suspect, inventory, remarks)}."
    return InsulatorError(
        f"{remarks.source} holds no {', '.join(FORMAT_NAMES[:-1])} or {FORMAT_NAMES[-1]} labels. {advice}"
    )


def find_backgrounds(
    inventory: Inventory, labels_of: dict[Path, list[Labels]], source_split: SourceSplit, remarks: Remarks
) -> list[Path]:
    """The photos without labels that show no object, as only a YOLO dataset defines. The others are problems."""
    unlabelled = [photo for photo in inventory.photos if photo not in labels_of]
    if not unlabelled:
        return []
    matched = {labels.file for found in labels_of.values() for labels in found}
    unmatched = [labels for labels in inventory.labels if labels.file not in matched]
    suspects = _Suspects(inventory, [*sorted(inventory.unread), *dict.fromkeys(labels.file for labels in unmatched)])
    faulty = next((labels.file for labels in unmatched if labels.unreadable), None)

    with_yolo = [photo for photo, found in labels_of.items() if inventory.yamls and any(map(_is_yolo, found))]
    yolo_splits = {split for photo in with_yolo for split in source_split.by_yaml(photo)}
    yolo_folders = {photo.parent for photo in with_yolo}
    backgrounds = []
    for photo in unlabelled:
        is_yolo = photo.parent in yolo_folders or not yolo_splits.isdisjoint(source_split.by_yaml(photo))
        is_yolo |= any(folder in yolo_folders and "images" in folder.parts[-2:] for folder in photo.parents)
        suspect = suspects.by_name(photo) if is_yolo else suspects.by_name(photo) or faulty or suspects.likeliest(photo)
        if suspect:
            remarks.problem(photo, f"has no labels, unless they are in {_describe(suspect, inventory, remarks)}")
        elif is_yolo:
            backgrounds.append(photo)
            remarks.note(photo, "has no label file, which in a YOLO dataset means no objects")
        else:
            remarks.problem(photo, f"has no labels; if it shows no object, add an empty {photo.stem}.txt")
    return backgrounds


def _is_yolo(labels: Labels) -> bool:
    return labels.in_fractions and not labels.one_of_many and bool(labels.boxes)


def _describe(suspect: Path, inventory: Inventory, remarks: Remarks) -> str:
    name = remarks.name(suspect)
    if suspect not in inventory.unread:
        return f"the faulty {name}"
    kind = "a file in a format that is not read"
    if suspect.suffix.lower() in _TABLES:
        kind = "a table that is not a UTF-8 CSV with the columns filename, class, xmin, ymin, xmax and ymax"
    return f"{name}, {kind}; export COCO JSON or Pascal VOC in its place"


class _Suspects:
    """The files that may hold a photo's labels: by their own names, by names inside them, or for being packed."""

    def __init__(self, inventory: Inventory, files: list[Path]) -> None:
        files = [file for file in files if file.suffix.lower() in _TEXTS | _PACKED and file.name != REPORT]
        self._wanted = {tuple(words_in(photo.stem)) for photo in inventory.photos}
        self._lengths = set(map(len, self._wanted))
        self._texts = [file for file in files if file.suffix.lower() in _TEXTS and file in inventory.unread]
        self._packed = next((file for file in files if file.suffix.lower() in _PACKED), None)
        self._by_name = {name: file for file in files[::-1] for name in self._photo_names_in(file.stem)}

    def by_name(self, photo: Path) -> Path | None:
        return self._by_name.get(tuple(words_in(photo.stem)))

    def likeliest(self, photo: Path) -> Path | None:
        return self.by_name(photo) or self._by_content.get(tuple(words_in(photo.stem))) or self._packed

    @cached_property
    def _by_content(self) -> dict[tuple[str, ...], Path]:
        return {name: file for file in self._texts[::-1] for name in self._photo_names_in(_text(file))}

    def _photo_names_in(self, text: str) -> Iterable[tuple[str, ...]]:
        words = words_in(text)
        return self._wanted.intersection(tuple(words[i : i + n]) for n in self._lengths for i in range(len(words)))


def _text(file: Path) -> str:
    """As far as it can be read. Without its zeros, UTF-16 shows the same names."""
    with suppress(OSError, ValueError):
        return read_bytes(file).replace(b"\0", b"").decode(errors="replace")
    return ""
