"""From a folder of photos and label files to checked samples."""

from dataclasses import replace
from pathlib import Path

from insulator_plugins.data.copies import FINGERPRINT_SOURCE_SIDE, fingerprint
from insulator_plugins.data.dataset import Box, Findings, Sample, fold
from insulator_plugins.data.formats.labels import Labels
from insulator_plugins.data.inventory import Inventory
from insulator_plugins.data.matching import PhotoIndex, match_labels
from insulator_plugins.data.photos import PhotoError, check_sides, decode_upright, open_stored, orientation_of
from insulator_plugins.data.placing import Ambiguous, disputed_class, ignores_rotation, place_boxes
from insulator_plugins.data.source_split import SourceSplit
from insulator_plugins.data.terminal import progress
from insulator_plugins.errors import InsulatorError


def read_source(findings: Findings) -> tuple[list[Sample], list[str]]:
    """The usable samples under `findings.source`, and class names in the order that it declares them.

    Whatever is left out is in `findings.problems`.
    """
    inventory = Inventory(findings)
    if not inventory.photos:
        raise InsulatorError(f"{findings.source} holds no photos (JPEG, PNG, BMP, TIFF or WebP).")
    if not inventory.labels:
        raise InsulatorError(
            f"{findings.source} holds no Pascal VOC, YOLO, COCO, LabelMe or Supervisely labels. "
            "Give the folder that holds both the photos and their labels."
        )
    index = PhotoIndex(inventory.photos)
    labels_of = match_labels(inventory.labels, index, findings)
    _account_for_unlabelled(inventory, labels_of, findings)
    source_split = SourceSplit(inventory.split_lists, inventory.data_yamls, index, findings)
    for labels in inventory.labels:
        for fault in labels.faults:
            findings.problem(labels.file, fault)

    photos = []
    for path in progress(sorted(labels_of), "Reading photos"):
        try:
            photos.append(_measure(path))
        except PhotoError as error:
            findings.problem(path, error.cause)

    evidence = {ignores_rotation(labels, photo) for photo in photos for labels in labels_of[photo.path]}
    habits = {habit for habit in evidence if habit is not None}
    samples = []
    for photo in photos:
        boxes = _boxes(photo, labels_of[photo.path], habits, findings)
        if boxes is None:
            findings.note(photo.path, "left out, because its labels cannot be used")
        else:
            splits = source_split.of(photo.path, labels_of[photo.path])
            samples.append(replace(photo, boxes=tuple(boxes), source_splits=splits))
    return samples, inventory.class_order


def _account_for_unlabelled(inventory: Inventory, labels_of: dict[Path, list[Labels]], findings: Findings) -> None:
    """A photo without labels may be empty or just not done yet. Only a YOLO dataset defines it as empty."""
    yolo_folders = {
        photo.parent
        for photo, found in labels_of.items()
        if any(labels.in_fractions and labels.boxes for labels in found)
    }
    other_names = {fold(path.stem) for path in inventory.other_files}
    matched = {labels.file for found in labels_of.values() for labels in found}
    unread = [labels.file for labels in inventory.labels if labels.unreadable and labels.file not in matched]
    for photo in inventory.photos:
        if photo in labels_of:
            continue
        has_namesake = fold(photo.stem) in other_names or fold(photo.name) in other_names
        if inventory.data_yamls and photo.parent in yolo_folders and not has_namesake:
            labels_of[photo] = []
            findings.note(photo, "has no label file, which in a YOLO dataset means no objects")
        elif unread:
            findings.problem(photo, f"has no labels, unless they are in the faulty {findings.name(unread[0])}")
        else:
            findings.problem(photo, f"has no labels; if it shows no object, add an empty {photo.stem}.txt")


def _measure(path: Path) -> Sample:
    """Decodes the whole photo, so that a damaged one is found now and not in training."""
    with open_stored(path) as stored:
        width, height = stored.size
        orientation = orientation_of(stored)
        preview = decode_upright(stored, at_least=FINGERPRINT_SOURCE_SIDE)
        if stored.format == "TIFF":  # Some Pillow versions give a TIFF's size already turned.
            width, height = preview.size
        elif orientation >= 5:
            width, height = height, width
    check_sides(path, (width, height))
    return Sample(path, width, height, orientation, fingerprint=fingerprint(preview))


def _boxes(photo: Sample, found: list[Labels], habits: set[bool], findings: Findings) -> list[Box] | None:
    """The photo's boxes from all its label files, or None if training on it would teach something false."""
    usable = not any(labels.unreadable for labels in found)
    boxes: list[Box] = []
    for labels in found:
        try:
            placed = place_boxes(labels, photo, habits, findings)
        except Ambiguous as error:
            findings.problem(labels.file, str(error))
            usable = False
            continue
        if name := disputed_class(boxes, placed):
            files = " and ".join(findings.name(other.file) for other in found)
            findings.problem(photo.path, f"{files} disagree on its {name!r} boxes; remove the wrong ones")
            usable = False
        known = {fold(box.name) for box in boxes}
        boxes += [box for box in placed if fold(box.name) not in known]
    lost_every_box = not boxes and any(labels.boxes or labels.faults for labels in found)
    return boxes if usable and not lost_every_box else None
