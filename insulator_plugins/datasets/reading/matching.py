"""Giving each photo its labels."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.reading.namesakes import are_namesakes
from insulator_plugins.datasets.reading.photo_index import PhotoIndex, Reference, SearchOrigin
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.spelling import name_key

_PREFIX_NOTE = "Label Studio's upload prefix is left out of the photo's name"


class Found(NamedTuple):
    photo: Path | None = None
    ties: Sequence[Path] = ()
    namesake: Path | None = None  # It has the name, but belongs to another flight or split.

    def why_not(self, remarks: Remarks) -> str:
        if self.ties:
            return f"fits several photos: {', '.join(map(remarks.name, self.ties))}"
        return "is missing" + (f" ({remarks.name(self.namesake)} lies elsewhere)" if self.namesake else "")


def find_photos(references: Sequence[Reference], index: PhotoIndex, candidates: list[list[Path]]) -> list[Found]:
    """Settles on one of each reference's `candidates`, or none."""
    matches = [(ref, photos[0]) for ref, photos in zip(references, candidates, strict=True) if len(photos) == 1]
    is_namesake = iter(are_namesakes(matches, index))
    return [
        Found(ties=photos) if len(photos) != 1 else Found(namesake=photos[0]) if next(is_namesake) else Found(photos[0])
        for photos in candidates
    ]


def match_labels(all_labels: list[Labels], index: PhotoIndex, remarks: Remarks) -> dict[Path, list[Labels]]:
    """The labels of each photo that has any. Labels that fit no photo, or several, are problems."""
    references = [_reference(labels) for labels in all_labels]
    candidates = [_candidates(labels, ref, index) for labels, ref in zip(all_labels, references, strict=True)]
    # Other names are trusted only for a photo with no labels under its own.
    taken = {found.photo for found in find_photos(references, index, candidates)} if not all(candidates) else set()
    notes = {}
    for number, labels in enumerate(all_labels):
        if not candidates[number]:
            reference, note = _other_name(labels, references[number], index)
            if (photos := index.find(reference)) and taken.isdisjoint(photos):
                references[number], candidates[number], notes[number] = reference, photos, note
    _refuse_shared_uploads(all_labels, candidates, [number for number in notes if notes[number] == _PREFIX_NOTE])

    by_photo: dict[Path, list[Labels]] = {}
    for number, found in enumerate(find_photos(references, index, candidates)):
        labels = all_labels[number]
        if found.photo:
            by_photo.setdefault(found.photo, []).append(labels)
            if number in notes:
                remarks.note(labels.file, notes[number])
        elif labels.one_of_many:
            remarks.problem(labels.file, f"its photo {labels.photo_name!r} {found.why_not(remarks)}")
        elif found.ties:
            remarks.problem(labels.file, found.why_not(remarks))
        elif not labels.unreadable:
            remarks.problem(labels.file, f"its photo {found.why_not(remarks)}")
    return by_photo


def _reference(labels: Labels) -> Reference:
    if labels.one_of_many:
        return Reference.in_file(labels.file, labels.photo_name, labels.split)
    return Reference.by_file_name(labels.file)


def _candidates(labels: Labels, reference: Reference, index: PhotoIndex) -> list[Path]:
    photos = index.find(reference)
    named = name_key(PureWindowsPath(labels.photo_name).name)  # Tells a.jpg from a.png.
    return [photo for photo in photos if name_key(photo.name) == named] or photos


def _other_name(labels: Labels, reference: Reference, index: PhotoIndex) -> tuple[Reference, str]:
    """What else the photo may be called, and a note that says so."""
    if name := index.name_before_upload(reference.name):
        origin = reference.origin._replace(route=())  # The server's folders.
        return reference._replace(name=name, origin=origin), _PREFIX_NOTE
    if labels.one_of_many:
        return reference._replace(name=unquote(reference.name)), "a photo's name is escaped as in a web address"
    inside = Reference(labels.file, PureWindowsPath(labels.photo_name).name, SearchOrigin(labels.file.parent))
    return inside, "no photo has this file's name, so the name inside it is used"


def _refuse_shared_uploads(all_labels: list[Labels], candidates: list[list[Path]], uploads: list[int]) -> None:
    """Two uploads of one name may be photos of two flights, and nothing tells which of them is here."""
    names = {number: PureWindowsPath(_reference(all_labels[number]).name).stem for number in uploads}
    claims = Counter(photo for photo, _ in {(candidates[number][0], names[number]) for number in uploads})
    for number in uploads:
        if claims[candidates[number][0]] > 1:
            candidates[number] = []
