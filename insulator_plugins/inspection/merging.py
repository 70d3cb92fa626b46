"""Joining what was seen in the whole photo and in its tiles into one box for each object.

Plain NMS cannot do this: the pieces of a long string hardly overlap. So boxes of one class are linked
where two views agree on the part of the photo that both show, and linked boxes become one.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import combinations, product
from operator import or_

import numpy as np

from insulator_plugins.imaging.detections import Detections, joined
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import OVERLAP

_EDGE_MARGIN = 0.02  # Of a tile's side. Detectors stop a little short of the edge that cuts an object.
SAME_OBJECT_IOU = 1 / 3  # Low, because views at different scales draw one object differently.
_MOSTLY = 0.6


def merge(views: Mapping[Rect, Detections], photo: Rect) -> Detections:
    """One detection for each object, the most confident first. All boxes are in the photo's pixels."""
    return _Merger(views, photo).objects().best_first()


def is_cut(box: Rect, view: Rect, photo: Rect) -> bool:
    """Whether the box reaches an edge of the view that is not the photo's, so that its object may go on beyond."""
    safe = view.grown(-round(_EDGE_MARGIN * view.length))
    reaches = (box.x1 <= safe.x1, box.y1 <= safe.y1, box.x2 >= safe.x2, box.y2 >= safe.y2)
    return any(reached and border != outer for reached, border, outer in zip(reaches, view, photo, strict=True))


class _Merger:
    """Works on the rows of all the views' detections, joined. A group is a list of rows."""

    def __init__(self, views: Mapping[Rect, Detections], photo: Rect) -> None:
        self.found = joined(views.values())
        self.boxes = self.found.rects()
        self.views = [view for view, found in views.items() for _ in range(len(found))]
        self.is_cut = [is_cut(box, view, photo) for box, view in zip(self.boxes, self.views, strict=True)]

    def objects(self) -> Detections:
        groups = self._groups()
        objects = Detections(
            np.reshape([self._outline(group) for group in groups], (-1, 4)),
            np.array([self.found.scores[group].max() for group in groups]),
            self.found.labels[[group[0] for group in groups]],
        )
        lone_pieces = (index for index, group in enumerate(groups) if len(group) == 1 and self.is_cut[group[0]])
        fragments = {index for index in lone_pieces if _is_part_of_another(index, objects)}
        return objects[[index for index in range(len(groups)) if index not in fragments]]

    def _groups(self) -> list[list[int]]:
        """Follows the closest links first. What one view told apart stays apart, like neighbouring discs."""
        group_of = {row: [row] for row in range(len(self.found))}
        for _, first, second in sorted(self._links(), key=lambda link: -link[0]):
            ours, theirs = group_of[first], group_of[second]
            if {self.views[row] for row in ours}.isdisjoint(self.views[row] for row in theirs):
                group_of.update(dict.fromkeys(ours + theirs, ours + theirs))
        return [group for row, group in group_of.items() if row == group[0]]

    def _links(self) -> Iterator[tuple[float, int, int]]:
        rows_in: dict[Rect, list[int]] = {}
        for row, view in enumerate(self.views):
            rows_in.setdefault(view, []).append(row)
        for ours, theirs in combinations(rows_in, 2):
            if not (shared := ours & theirs).area:
                continue
            candidates = ([row for row in rows_in[view] if (self.boxes[row] & shared).area] for view in (ours, theirs))
            for first, second in product(*candidates):
                if self.found.labels[first] == self.found.labels[second] and self._are_one(first, second, shared):
                    yield (self.boxes[first] & shared).iou(self.boxes[second] & shared), first, second

    def _are_one(self, first: int, second: int, shared: Rect) -> bool:
        if not (self.is_cut[first] or self.is_cut[second]):
            return self.boxes[first].iou(self.boxes[second]) >= SAME_OBJECT_IOU
        # Pieces of a slanting string share only what crosses the tiles' overlap.
        enough = OVERLAP if self.is_cut[first] and self.is_cut[second] else _MOSTLY
        return any(
            self.is_cut[piece] and (self.boxes[piece] & shared).share_inside(self.boxes[other]) >= enough
            for piece, other in ((first, second), (second, first))
        )

    def _outline(self, group: list[int]) -> Rect:
        """The best complete box, grown by whatever the pieces show beyond it."""
        best = max(group, key=lambda row: (not self.is_cut[row], self.found.scores[row]))
        box = self.boxes[best]
        if not any(self.is_cut[row] for row in group):
            return box
        others = (self.boxes[row] for row in group)
        return reduce(or_, (other for other in others if self.is_cut[best] or other.share_inside(box) < _MOSTLY), box)


def _is_part_of_another(index: int, objects: Detections) -> bool:
    (piece,) = objects[[index]].rects()
    rivals = objects[(objects.labels == objects.labels[index]) & (objects.scores >= objects.scores[index])]
    return any(other.area > piece.area and piece.share_inside(other) >= _MOSTLY for other in rivals.rects())
