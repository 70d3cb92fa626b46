"""One box for each object, from what several views of a photo found.

`vote` weighs views that show whole objects, as weighted boxes fusion does. `merge_tiles` joins the pieces that tiles
cut an object into. Plain NMS cannot do that, since the pieces of a long string hardly overlap.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations, product
from operator import or_
from typing import NamedTuple

import numpy as np

from insulator_plugins.imaging.detections import Detections, from_rows, joined
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import OVERLAP

SAME_OBJECT_IOU = 1 / 3  # Low, because views at different scales draw one object differently.

_EDGE_MARGIN = 0.02  # Of a view's side. Detectors stop a little short of the edge that cuts an object.
_MOSTLY = 0.6


class View(NamedTuple):
    """A part of a photo that the model was shown, and what it found there."""

    area: Rect
    scale: float  # The network's pixels for each of the photo's.
    found: Detections  # In the photo's pixels.


def vote(views: Sequence[View], photo: Rect) -> Detections:
    """One detection for each object, the most confident first. What only one view finds is usually false.

    Its confidence is the mean over the views that show all of it, weighted by their scales. A miss counts as 0.
    """
    whole = [view.found[[not is_cut(box, view.area, photo) for box in view.found.rects()]] for view in views]
    found = joined(whole)
    boxes = found.rects()
    view_of = np.repeat(range(len(views)), [len(part) for part in whole])
    scales = np.array([view.scale for view in views])
    votes = found.scores * scales[view_of]

    # From the strongest box down, each joins the closest group that will have it, or else leads a new one.
    groups, order = _Groups(view_of.tolist()), np.argsort(-votes, kind="stable")
    is_leader = np.zeros(len(found), bool)
    for row in order:
        touches = ((found.boxes[:, :2] < found.boxes[row, 2:]) & (found.boxes[:, 2:] > found.boxes[row, :2])).all(1)
        leaders = np.flatnonzero(is_leader & touches & (found.labels == found.labels[row])).tolist()
        overlaps = {leader: boxes[leader].iou(boxes[row]) for leader in leaders}
        closest_first = sorted(overlaps, key=overlaps.__getitem__, reverse=True)
        is_leader[row] = not any(groups.join(one, row) for one in closest_first if overlaps[one] >= SAME_OBJECT_IOU)

    objects = []
    for leader in order[is_leader[order]]:
        rows = groups.rows_with[leader]
        shows_it = np.array([not is_cut(boxes[leader], view.area, photo) for view in views])
        shows_it[view_of[rows]] = True
        box = np.average(found.boxes[rows], axis=0, weights=votes[rows]).round()
        objects.append((*box, votes[rows].sum() / scales[shows_it].sum(), found.labels[leader]))
    return from_rows(objects).best_first()


def merge_tiles(views: Mapping[Rect, Detections], photo: Rect) -> Detections:
    """One detection for each object, the most confident first. All boxes are in the photo's pixels.

    Boxes of one class are linked where two views agree on the part that both show, and linked boxes become one.
    """
    return _TileMerger(views, photo).objects().best_first()


def is_cut(box: Rect, view: Rect, photo: Rect) -> bool:
    """Whether the box reaches an edge of the view that is not the photo's, so that its object may go on beyond."""
    safe = view.grown(-round(_EDGE_MARGIN * view.length))
    reaches = (box.x1 <= safe.x1, box.y1 <= safe.y1, box.x2 >= safe.x2, box.y2 >= safe.y2)
    return any(reached and border != outer for reached, border, outer in zip(reaches, view, photo, strict=True))


class _Groups:
    """Rows of detections, grouped by object. What one view told apart stays apart, like twin strings."""

    def __init__(self, view_of: Sequence[Hashable]) -> None:
        self._view_of = view_of
        self.rows_with = [[row] for row in range(len(view_of))]  # Each row's group.

    def join(self, first: int, second: int) -> bool:
        """Makes one group of these rows' groups, unless a view has a box in both. Returns whether it did."""
        rows = self.rows_with[first] + self.rows_with[second]
        if len({self._view_of[row] for row in rows}) < len(rows):
            return False
        for row in rows:
            self.rows_with[row] = rows
        return True


class _TileMerger:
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
        """Follows the closest links first."""
        groups = _Groups(self.views)
        for _, first, second in sorted(self._links(), key=lambda link: -link[0]):
            groups.join(first, second)
        return [group for row, group in enumerate(groups.rows_with) if row == group[0]]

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
