"""Reading a whole source: its inventory, matched to its photos, with every box in place."""

from dataclasses import replace
from pathlib import Path

from insulator_plugins.datasets.measuring import measure_photo
from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.reading.inventory import Inventory
from insulator_plugins.datasets.reading.matching import PhotoIndex, match_labels
from insulator_plugins.datasets.reading.placing import Ambiguous, disputed_class, ignores_rotation, place_boxes
from insulator_plugins.datasets.reading.source_split import SourceSplit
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
        raise InsulatorError(
            f"{remarks.source} holds no Pascal VOC, YOLO, COCO, LabelMe or Supervisely labels. "
            "Give the folder that holds both the photos and their labels."
        )
    index = PhotoIndex(inventory.photos)
    labels_of = match_labels(inventory.labels, index, remarks)
    _account_for_unlabelled(inventory, labels_of, remarks)
    source_split = SourceSplit(inventory.split_lists, inventory.data_yamls, index, remarks)
    for labels in inventory.labels:
        for fault in labels.faults:
            remarks.problem(labels.file, fault)

    photos = []
    for path in progress(sorted(labels_of), "Reading photos"):
        try:
            photos.append(measure_photo(path))
        except PhotoError as error:
            remarks.problem(path, error.cause)

    evidence = {ignores_rotation(labels, photo) for photo in photos for labels in labels_of[photo.path]}
    rotation_conventions = {convention for convention in evidence if convention is not None}
    samples = []
    for photo in photos:
        boxes = _boxes(photo, labels_of[photo.path], rotation_conventions, remarks)
        if boxes is None:
            remarks.note(photo.path, "left out, because its labels cannot be used")
        else:
            splits = source_split.of(photo.path, labels_of[photo.path])
            samples.append(replace(photo, boxes=tuple(boxes), source_splits=splits))
    return samples, inventory.class_order


def _account_for_unlabelled(inventory: Inventory, labels_of: dict[Path, list[Labels]], remarks: Remarks) -> None:
    """A photo without labels may be empty or just not done yet. Only a YOLO dataset defines it as empty."""
    yolo_folders = {
        photo.parent
        for photo, found in labels_of.items()
        if any(labels.in_fractions and labels.boxes for labels in found)
    }
    other_names = {name_key(path.stem) for path in inventory.other_files}
    matched = {labels.file for found in labels_of.values() for labels in found}
    unread = [labels.file for labels in inventory.labels if labels.unreadable and labels.file not in matched]
    for photo in inventory.photos:
        if photo in labels_of:
            continue
        has_namesake = name_key(photo.stem) in other_names or name_key(photo.name) in other_names
        if inventory.data_yamls and photo.parent in yolo_folders and not has_namesake:
            labels_of[photo] = []
            remarks.note(photo, "has no label file, which in a YOLO dataset means no objects")
        elif unread:
            remarks.problem(photo, f"has no labels, unless they are in the faulty {remarks.name(unread[0])}")
        else:
            remarks.problem(photo, f"has no labels; if it shows no object, add an empty {photo.stem}.txt")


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
        known = {name_key(box.name) for box in boxes}
        boxes += [box for box in placed if name_key(box.name) not in known]
    lost_every_box = not boxes and any(labels.boxes or labels.faults for labels in found)
    return boxes if usable and not lost_every_box else None
