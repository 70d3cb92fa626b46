"""Weighing what several looks at one photo found. A mark that only one look makes is usually false."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from insulator_plugins.imaging.detections import Detections, from_rows, joined
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inspection.merging import SAME_OBJECT_IOU, is_cut


class Look(NamedTuple):
    area: Rect
    scale: float  # The network's pixels for each of the photo's.
    found: Detections  # In the photo's pixels.


def vote(looks: Sequence[Look], photo: Rect) -> Detections:
    """One detection for each object, the most confident first.

    Its confidence is the mean over the looks that show all of it, weighted by their scales. A miss counts as 0.
    """
    whole = [look.found[[not is_cut(box, look.area, photo) for box in look.found.rects()]] for look in looks]
    found = joined(whole)
    look_of = np.repeat(range(len(looks)), [len(part) for part in whole])
    scales = np.array([look.scale for look in looks])
    votes = found.scores * scales[look_of]
    boxes = found.rects()
    objects = []
    for rows in _groups(found, look_of, np.argsort(-votes, kind="stable")):
        shows_it = np.array([not is_cut(boxes[rows[0]], look.area, photo) for look in looks])
        shows_it[look_of[rows]] = True
        box = np.average(found.boxes[rows], axis=0, weights=votes[rows]).round()
        objects.append((*box, votes[rows].sum() / scales[shows_it].sum(), found.labels[rows[0]]))
    return from_rows(objects).best_first()


def _groups(found: Detections, look_of: np.ndarray, order: np.ndarray) -> list[list[int]]:
    """The rows that show each object, strongest first. What one look told apart stays apart, like twin strings."""
    groups: dict[int, list[int]] = {}  # By their strongest rows.
    leads_a_group = np.zeros(len(found), bool)
    for row in order:
        leaders = np.flatnonzero(leads_a_group & (found.labels == found.labels[row]))
        overlaps = _iou(found.boxes[row], found.boxes[leaders])
        near = np.flatnonzero(overlaps >= SAME_OBJECT_IOU)
        closest_first = leaders[near[np.argsort(-overlaps[near], kind="stable")]]
        leader = next((one for one in closest_first if look_of[row] not in look_of[groups[one]]), row)
        groups.setdefault(leader, []).append(row)
        leads_a_group[leader] = True
    return list(groups.values())


def _iou(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    common = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
    return common / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - common)
