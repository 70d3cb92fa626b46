"""Finding the photo that a label file or a line of a list refers to, whatever the folder layout."""

import re
from collections import defaultdict
from pathlib import Path, PurePath, PureWindowsPath

from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.spelling import name_key

Closeness = tuple[int, int]


class PhotoIndex:
    """Photos by name, with or without the extension."""

    def __init__(self, photos: list[Path]) -> None:
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for photo in photos:
            self._by_name[name_key(photo.name)].append(photo)
            self._by_name[name_key(photo.stem)].append(photo)

    def find(self, reference: str, folder: Path) -> list[Path]:
        """The photos that fit `reference` best, as seen from `folder`. More than one is a tie.

        `reference` is a name, or a path that may come from another machine.
        """
        path = PureWindowsPath(reference)  # It splits at both kinds of slash.
        photos = self._by_name.get(name_key(path.name)) or self._by_name.get(name_key(path.stem), [])
        return _best_fits(photos, path, folder)

    def find_namesakes(self, label_file: Path) -> list[Path]:
        """Like `find`, for a file called `photo.xml` or `photo.jpg.json`."""
        return _best_fits(self._by_name.get(name_key(label_file.stem), []), PurePath(), label_file.parent)


def _best_fits(photos: list[Path], reference: PurePath, folder: Path) -> list[Path]:
    if len(photos) < 2:
        return photos
    folders = reference.parts[-2::-1]
    fits = {photo: (_common(photo.parts[-2::-1], folders), _closeness(photo, folder)) for photo in photos}
    best = max(fits.values())
    return [photo for photo in photos if fits[photo] == best]


def _common(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    """The length of the start that two paths share."""
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _closeness(photo: Path, folder: Path) -> Closeness:
    """Shared parent folders, then names shared below them, as `images/val` and `labels/val` do."""
    parts = photo.parts[:-1]
    shared = _common(parts, folder.parts)
    return shared, len(set(map(name_key, parts[shared:])) & set(map(name_key, folder.parts[shared:])))


def label_folder(labels: Labels) -> Path:
    """Where the labels lie. A COCO file's name counts as folders: `instances_val.json` goes with `val/`."""
    if not labels.one_of_many:
        return labels.file.parent
    stem = labels.file.stem
    return labels.file.parent.joinpath(stem, *re.findall(r"[^\W_]+", stem))


def match_labels(all_labels: list[Labels], index: PhotoIndex, remarks: Remarks) -> dict[Path, list[Labels]]:
    """The labels of each photo that has any. Labels that fit no photo, or several, are problems."""
    matches = []
    nameless = []
    for labels in all_labels:
        photos = _candidates(labels, index)
        if len(photos) == 1:
            matches.append((labels, photos[0]))
        elif photos:
            remarks.problem(labels.file, f"fits several photos: {', '.join(map(remarks.name, photos))}")
        else:
            nameless.append(labels)

    by_photo: dict[Path, list[Labels]] = {}
    for (labels, photo), is_stray in zip(matches, _strays(matches), strict=True):
        if is_stray:
            _report_orphan(labels, remarks)
        else:
            by_photo.setdefault(photo, []).append(labels)

    # The name inside a file is trusted only for a photo with no labels under its own name.
    taken = set(by_photo)
    for labels in nameless:
        photos = index.find(labels.photo_name, labels.file.parent)
        if len(photos) == 1 and photos[0] not in taken:
            by_photo.setdefault(photos[0], []).append(labels)
            remarks.note(labels.file, "no photo has this file's name, so the name inside it is used")
        else:
            _report_orphan(labels, remarks)
    return by_photo


def _candidates(labels: Labels, index: PhotoIndex) -> list[Path]:
    if labels.one_of_many:
        return index.find(labels.photo_name, label_folder(labels))
    photos = index.find_namesakes(labels.file)
    named = name_key(PureWindowsPath(labels.photo_name).name)  # Tells a.jpg from a.png.
    return [photo for photo in photos if name_key(photo.name) == named] or photos


def _strays(matches: list[tuple[Labels, Path]]) -> list[bool]:
    """Marks the labels whose own photo is gone, and which met a namesake from another flight instead.

    The namesake then has nearer labels, and the neighbouring labels have nearer photos.
    """
    pairs = [(label_folder(labels), photo) for labels, photo in matches]
    scores = [_closeness(photo, folder) for folder, photo in pairs]
    best: dict[Path, Closeness] = {}
    for pair, score in zip(pairs, scores, strict=True):
        for path in pair:
            best[path] = max(score, best.get(path, score))
    return [all(score < best[path] for path in pair) for pair, score in zip(pairs, scores, strict=True)]


def _report_orphan(labels: Labels, remarks: Remarks) -> None:
    if labels.one_of_many:
        remarks.problem(labels.file, f"its photo {labels.photo_name!r} is missing")
    elif not labels.unreadable:
        remarks.problem(labels.file, "no photo of this name belongs to it")
