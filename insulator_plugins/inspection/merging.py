"""Joining what was seen in the whole photo and in its tiles into one box for each object.

Plain NMS cannot do this: the pieces of a long string hardly overlap. So boxes of one class are linked
where two views agree on the part of the photo that both show, and linked boxes become one.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product
from operator import or_

from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.tiles import OVERLAP
from insulator_plugins.runners.model import Detection

_EDGE_MARGIN = 0.02  # Of a tile's side. Detectors stop a little short of the edge that cuts an object.
_SAME_OBJECT_IOU = 1 / 3  # Low, because views at different scales draw one object differently.
_MOSTLY = 0.6


@dataclass(frozen=True, eq=False)
class _Sighting:
    name: str
    confidence: float
    box: Rect
    view: Rect
    is_cut: bool  # By its tile's edge, so the object may go on beyond it.


def merge(views: Mapping[Rect, Iterable[Detection]], photo: Rect) -> list[Detection]:
    """One detection for each object, the most confident first. All boxes are in the photo's pixels."""
    seen = [
        [_Sighting(*found, view, _is_cut(found.box, view, photo)) for found in detections]
        for view, detections in views.items()
    ]
    groups = _group([sightings for sightings in seen if sightings])
    objects = [_join(group) for group in groups]
    kept = [
        found
        for found, group in zip(objects, groups, strict=True)
        if not (len(group) == 1 and group[0].is_cut and _is_part_of_another(found, objects))
    ]
    return sorted(kept, key=lambda found: -found.confidence)


def _is_cut(box: Rect, view: Rect, photo: Rect) -> bool:
    margin = _EDGE_MARGIN * max(view.width, view.height)
    edges = zip(box, view, photo, strict=True)
    return any(border != outer and abs(edge - border) <= margin for edge, border, outer in edges)


def _group(seen: list[list[_Sighting]]) -> list[list[_Sighting]]:
    """Follows the closest links first. What one view told apart stays apart, like neighbouring discs."""
    group_of = {sighting: [sighting] for sightings in seen for sighting in sightings}
    for _, first, second in sorted(_links(seen), key=lambda link: -link[0]):
        ours, theirs = group_of[first], group_of[second]
        if {sighting.view for sighting in ours}.isdisjoint(sighting.view for sighting in theirs):
            group_of.update(dict.fromkeys(ours + theirs, ours + theirs))
    return [group for sighting, group in group_of.items() if sighting is group[0]]


def _links(seen: list[list[_Sighting]]) -> Iterator[tuple[float, _Sighting, _Sighting]]:
    for ours, theirs in combinations(seen, 2):
        shared = ours[0].view & theirs[0].view
        if not shared.area:
            continue
        candidates = ([one for one in view if (one.box & shared).area] for view in (ours, theirs))
        for first, second in product(*candidates):
            if first.name == second.name and _show_one_object(first, second, shared):
                yield (first.box & shared).iou(second.box & shared), first, second


def _show_one_object(first: _Sighting, second: _Sighting, shared: Rect) -> bool:
    if not (first.is_cut or second.is_cut):
        return first.box.iou(second.box) >= _SAME_OBJECT_IOU
    # Pieces of a slanting string share only what crosses the tiles' overlap.
    enough = OVERLAP if first.is_cut and second.is_cut else _MOSTLY
    return any(
        piece.is_cut and (piece.box & shared).share_inside(other.box) >= enough
        for piece, other in ((first, second), (second, first))
    )


def _join(group: list[_Sighting]) -> Detection:
    """The best complete box, grown by whatever the pieces show beyond it."""
    best = max(group, key=lambda sighting: (not sighting.is_cut, sighting.confidence))
    box = best.box
    if any(sighting.is_cut for sighting in group):
        beyond = (other.box for other in group if best.is_cut or other.box.share_inside(best.box) < _MOSTLY)
        box = reduce(or_, beyond, box)
    return Detection(best.name, max(sighting.confidence for sighting in group), box)


def _is_part_of_another(piece: Detection, objects: list[Detection]) -> bool:
    return any(
        other.name == piece.name
        and other.confidence >= piece.confidence
        and other.box.area > piece.box.area
        and piece.box.share_inside(other.box) >= _MOSTLY
        for other in objects
    )
