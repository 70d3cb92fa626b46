"""Putting a label file's boxes on the upright photo, and comparing the boxes of several files."""

from collections.abc import Iterable

from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.samples import Box, Remarks, Sample
from insulator_plugins.spelling import name_key

_SLACK = 1.5  # Pixels. Formats round differently, and some count from 1.


class Ambiguous(Exception):
    """A label file that could mean more than one thing, so that its photo cannot be used."""


def ignores_rotation(labels: Labels, photo: Sample) -> bool | None:
    """Whether the boxes were drawn on the stored pixels, unturned. None where the stated size cannot tell."""
    upright = (photo.width, photo.height)
    if photo.orientation < 5 or photo.width == photo.height or labels.size not in (upright, upright[::-1]):
        return None
    return labels.size != upright


def place_boxes(labels: Labels, photo: Sample, rotation_conventions: set[bool], remarks: Remarks) -> list[Box]:
    """The usable boxes of `labels`. `rotation_conventions` holds what `ignores_rotation` found in the whole source."""
    width, height = photo.width, photo.height
    if labels.in_fractions:
        boxes = [Box(b.name, b.x1 * width, b.y1 * height, b.x2 * width, b.y2 * height) for b in labels.boxes]
    elif labels.boxes and _drawn_unturned(labels, photo, rotation_conventions):
        boxes = [_turn(box, photo) for box in labels.boxes]
        remarks.note(labels.file, "the boxes were drawn without the EXIF rotation, and are turned with it")
    else:
        boxes = labels.boxes

    placed: dict[tuple[object, ...], Box] = {}
    for box in boxes:
        limits = (width, height, width, height)
        edges = [round(min(max(0.0, edge), limit), 2) for edge, limit in zip(box[1:], limits, strict=True)]
        clipped = Box(box.name, *edges)
        if _is_thin(clipped):
            fault = "has no area" if _is_thin(box) else f"lies outside the photo of {width}x{height}"
            remarks.problem(labels.file, f"{_describe(box, photo)} {fault}")
            continue
        if not _same_place(box, clipped):
            remarks.note(labels.file, "a box reaches past the photo's edge, and is clipped")
        if placed.setdefault((name_key(box.name), *edges), clipped) is not clipped:
            remarks.note(labels.file, "a box is given twice, and is kept once")
    return list(placed.values())


def disputed_class(earlier: list[Box], later: list[Box]) -> str | None:
    """A class on which two files for one photo disagree. Each may cover classes that the other leaves out."""
    shared = {name_key(box.name) for box in earlier} & {name_key(box.name) for box in later}
    for boxes, others in ((earlier, later), (later, earlier)):
        for box in boxes:
            names_there = {name_key(other.name) for other in others if _same_place(box, other)}
            if (names_there or name_key(box.name) in shared) and name_key(box.name) not in names_there:
                return box.name
    return None


def _drawn_unturned(labels: Labels, photo: Sample, rotation_conventions: set[bool]) -> bool:
    upright = (photo.width, photo.height)
    unturned = ignores_rotation(labels, photo)
    if unturned is None:
        if labels.size and labels.size != upright:
            raise Ambiguous(
                f"states a size of {labels.size[0]:g}x{labels.size[1]:g}, but {photo.path.name} is "
                f"{photo.width}x{photo.height}; correct the size, and the boxes if the photo was resized"
            )
        if photo.orientation != 1 and len(rotation_conventions) > 1:
            raise Ambiguous(
                f"{photo.path.name} has an EXIF rotation, which some label files here follow and others "
                "ignore; this one does not show which"
            )
        unturned = photo.orientation != 1 and rotation_conventions == {True}
    frame = upright[::-1] if unturned else upright
    if photo.orientation >= 5 and not _fit(labels.boxes, *frame) and _fit(labels.boxes, *frame[::-1]):
        raise Ambiguous(
            f"{photo.path.name} has an EXIF rotation, and the boxes fit {frame[1]}x{frame[0]} but not "
            f"{frame[0]}x{frame[1]}; state the size that they were drawn on"
        )
    return unturned


def _turn(box: Box, photo: Sample) -> Box:
    """From stored to upright pixels. Each EXIF orientation is a transposition and up to two mirrorings."""
    name, x1, y1, x2, y2 = box
    if photo.orientation >= 5:
        x1, y1, x2, y2 = y1, x1, y2, x2
    if photo.orientation in (2, 3, 6, 7):
        x1, x2 = photo.width - x2, photo.width - x1
    if photo.orientation in (3, 4, 7, 8):
        y1, y2 = photo.height - y2, photo.height - y1
    return Box(name, x1, y1, x2, y2)


def _fit(boxes: Iterable[Box], width: int, height: int) -> bool:
    return all(box.x2 <= width + _SLACK and box.y2 <= height + _SLACK for box in boxes)


def _is_thin(box: Box) -> bool:
    return round(min(box.x2 - box.x1, box.y2 - box.y1), 2) < 1  # MMDetection drops such boxes without a word.


def _same_place(a: Box, b: Box) -> bool:
    return all(abs(first - second) <= _SLACK for first, second in zip(a[1:], b[1:], strict=True))


def _describe(box: Box, photo: Sample) -> str:
    return f"the {box.name!r} box ({box.x1:g}, {box.y1:g}, {box.x2:g}, {box.y2:g}) on {photo.path.name}"
