"""Reading a whole source: its inventory, matched to its photos, with every box in place."""

from dataclasses import replace

from insulator_plugins.datasets.measuring import measure_photo
from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.reading.inventory import Inventory
from insulator_plugins.datasets.reading.matching import match_labels
from insulator_plugins.datasets.reading.placing import Ambiguous, disputed_class, ignores_rotation, place_boxes
from insulator_plugins.datasets.reading.source_split import SourceSplit
from insulator_plugins.datasets.reading.unlabelled import find_backgrounds, no_labels_error
from insulator_plugins.datasets.samples import Box, Remarks, Sample
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.photos import PhotoError
from insulator_plugins.spelling import name_key
from insulator_plugins.terminal import progress


def read_source(remarks: Remarks) -> tuple[list[Sample], list[str]]:
    """The usable samples under `remarks.source`, and class names in the order that it declares them.

    Whatever is left out is in `remarks.problems`.
    """
    inventory = Inventory(remarks)
    if not inventory.photos:
        raise InsulatorError(f"{remarks.source} holds no photos (JPEG, PNG, BMP, TIFF or WebP).")
    if not inventory.labels:
        raise no_labels_error(inventory, remarks)
    labels_of = match_labels(inventory.labels, inventory.index, remarks)
    source_split = SourceSplit(inventory, remarks)
    labels_of |= {photo: [] for photo in find_backgrounds(inventory, labels_of, source_split, remarks)}
    for labels in inventory.labels:
        for fault in labels.faults:
            remarks.problem(labels.file, fault)

    photos = []
    for path in progress(sorted(labels_of), "Reading photos"):
        try:
            photos.append(measure_photo(path))
        except PhotoError as error:
            remarks.problem(path, error.cause)

    conventions = {photo.path: _rotation_conventions(photo, labels_of[photo.path]) for photo in photos}
    in_whole_source = set().union(*conventions.values())
    samples = []
    for photo in progress(photos, "Placing boxes"):
        boxes = _boxes(photo, labels_of[photo.path], conventions[photo.path] or in_whole_source, remarks)
        if boxes is None:
            remarks.note(photo.path, "left out, because its labels cannot be used")
        else:
            splits = source_split.of(photo.path, labels_of[photo.path])
            samples.append(replace(photo, boxes=tuple(boxes), source_splits=splits))
    source_split.report_lost_entries(samples)
    return samples, inventory.class_order


def _rotation_conventions(photo: Sample, found: list[Labels]) -> set[bool]:
    return {shown for labels in found if (shown := ignores_rotation(labels, photo)) is not None}


def _boxes(photo: Sample, found: list[Labels], rotation_conventions: set[bool], remarks: Remarks) -> list[Box] | None:
    """The photo's boxes from all its label files, or None if training on it would teach something false."""
    usable = not any(labels.unreadable for labels in found)
    boxes: list[Box] = []
    for labels in found:
        try:
            placed = place_boxes(labels, photo, rotation_conventions, remarks)
        except Ambiguous as error:
            remarks.problem(labels.file, str(error))
            usable = False
            continue
        if name := disputed_class(boxes, placed):
            files = " and ".join(remarks.name(other.file) for other in found)
            remarks.problem(photo.path, f"{files} disagree on its {name!r} boxes; remove the wrong ones")
            usable = False
        boxes = _joined(boxes, placed)
    lost_every_box = not boxes and any(labels.boxes or labels.faults for labels in found)
    return boxes if usable and not lost_every_box else None


def _joined(earlier: list[Box], later: list[Box]) -> list[Box]:
    """Each class from one file: the earlier, unless only the later has outlines for it."""
    outlined_earlier, outlined_later = ({name_key(b.name) for b in boxes if b.outline} for boxes in (earlier, later))
    replaced = outlined_later - outlined_earlier
    kept = [box for box in earlier if name_key(box.name) not in replaced]
    known = {name_key(box.name) for box in kept}
    return kept + [box for box in later if name_key(box.name) not in known]
