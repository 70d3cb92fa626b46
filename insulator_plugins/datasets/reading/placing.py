"""Putting a label file's boxes on the upright photo, and comparing the boxes of several files."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from insulator_plugins.datasets.outlines import clip_outline
from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.samples import Box, Point, Remarks, Sample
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
    """The usable boxes of `labels`. `rotation_conventions` holds what `ignores_rotation` found in other files."""
    width, height = photo.width, photo.height
    boxes = labels.boxes
    is_unturned = bool(boxes) and _drawn_unturned(labels, photo, rotation_conventions)
    if labels.in_fractions:
        across, down = (height, width) if is_unturned and photo.orientation >= 5 else (width, height)
        boxes = [box.mapped(lambda x, y: (x * across, y * down)) for box in boxes]
    if is_unturned:
        boxes = [box.mapped(partial(_turn, photo)) for box in boxes]
        remarks.note(labels.file, "the boxes were drawn without the EXIF rotation, and are turned with it")

    placed: dict[tuple[object, ...], Box] = {}
    for box in boxes:
        limits = (width, height, width, height)
        x1, y1, x2, y2 = (round(min(max(0.0, edge), limit), 2) for edge, limit in zip(box.edges, limits, strict=True))
        clipped = Box(box.name, x1, y1, x2, y2, clip_outline(box, width, height))
        if _is_thin(clipped) or (box.outline and not clipped.outline):
            fault = "has no area" if _is_thin(box) else f"lies outside the photo of {width}x{height}"
            remarks.problem(labels.file, f"{_describe(box, photo)} {fault}")
            continue
        if not _same_place(box, clipped):
            remarks.note(labels.file, "a box reaches past the photo's edge, and is clipped")
        if placed.setdefault((name_key(box.name), *clipped[1:]), clipped) is not clipped:
            remarks.note(labels.file, "a box is given twice, and is kept once")
    return list(placed.values())


def disputed_class(earlier: list[Box], later: list[Box]) -> str | None:
    """A class on which two files for one photo disagree. Each may cover classes that the other leaves out."""
    if not (earlier and later):
        return None
    shared = {name_key(box.name) for box in earlier} & {name_key(box.name) for box in later}
    # As a fifth coordinate, the class keeps boxes of other classes out of reach.
    class_numbers = {key: number for number, key in enumerate({name_key(box.name) for box in earlier + later})}
    first, second = [
        np.array([(*box.edges, 2 * _SLACK * class_numbers[name_key(box.name)]) for box in boxes])
        for boxes in (earlier, later)
    ]
    for boxes, own, others in ((earlier, first, second), (later, second, first)):
        has_twin, meets_a_box = _have_neighbour(own, others), _have_neighbour(own[:, :4], others[:, :4])
        for box, is_agreed, is_occupied in zip(boxes, has_twin, meets_a_box, strict=True):
            if not is_agreed and (is_occupied or name_key(box.name) in shared):
                return box.name
    return None


def _have_neighbour(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return KDTree(others).query(points, p=np.inf)[0] <= _SLACK


def _drawn_unturned(labels: Labels, photo: Sample, rotation_conventions: set[bool]) -> bool:
    upright = (photo.width, photo.height)
    unturned = ignores_rotation(labels, photo)
    if unturned is None:
        if labels.size and labels.size != upright and not labels.in_fractions:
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


def _turn(photo: Sample, x: float, y: float) -> Point:
    """From stored to upright pixels. Each EXIF orientation is a transposition and up to two mirrorings."""
    if photo.orientation >= 5:
        x, y = y, x
    return (
        photo.width - x if photo.orientation in (2, 3, 6, 7) else x,
        photo.height - y if photo.orientation in (3, 4, 7, 8) else y,
    )


def _fit(boxes: Iterable[Box], width: int, height: int) -> bool:
    return all(box.x2 <= width + _SLACK and box.y2 <= height + _SLACK for box in boxes)


def _is_thin(box: Box) -> bool:
    return round(min(box.x2 - box.x1, box.y2 - box.y1), 2) < 1  # MMDetection drops such boxes without a word.


def _same_place(a: Box, b: Box) -> bool:
    return all(abs(first - second) <= _SLACK for first, second in zip(a.edges, b.edges, strict=True))


def _describe(box: Box, photo: Sample) -> str:
    return f"the {box.name!r} box ({box.x1:g}, {box.y1:g}, {box.x2:g}, {box.y2:g}) on {photo.path.name}"
