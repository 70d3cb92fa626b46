"""Reading a photo's strings disc by disc, and weighing what that shows against what the detector marked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from insulator_plugins.imaging.photos import Photo
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.strips import DISC_RADIUS, Output
from insulator_plugins.inference.discs import Count, Gap, Reading, count_discs, read_discs, with_gaps_read_again
from insulator_plugins.inference.results import Detection
from insulator_plugins.inference.string_axes import Read, trace_strings

MAX_FAINT_STRINGS = 16

_LIES_ON = 0.5  # The share of a defect's box that must be inside an insulator's.
_FEWEST_DISCS, _SURELY_A_STRING = 6, 0.9  # For a faint box to count.
_SAME_GAP_IOU = 0.4
_POWER, _POWERS_AT_AN_END = 1.5, (4, 1.5)  # See `_confidence`.
_CROSSED = 0.1  # The hidden share of a disc at which a conductor may be passing before it.
_END_IN_VIEW, _SURE_MARK = 0.3, 0.65


@dataclass
class _String:
    found: Detection
    reading: Reading | None = None
    count: Count | None = None


class _Believed(NamedTuple):
    gap: Gap
    confidence: float
    box: Rect
    marks: list[Detection]  # The detector's, on the same place.


def read_strings(
    photo: Photo, strings: Sequence[Detection], marks: Sequence[Detection], read: Read, name: str | None, conf: float
) -> tuple[list[Detection], list[Detection]]:
    """Returns the photo's insulators and its defects, each the most confident first.

    Args:
        photo: what the boxes were found in.
        strings, marks: the detector's insulators and defects, the most confident first, with those below `conf`.
        read: runs the string reader.
        name: the class of a missing disc, or None if those are not to be reported.
        conf: the lowest confidence to report.
    """
    found = _find_strings(photo, strings, read, conf)
    gaps, merged = [], []
    for number, string in enumerate(found, 1):
        if not string.reading:
            continue
        believed = _believed_gaps(string.reading, [mark for mark in marks if mark.name == name], conf)
        string.count = count_discs(string.reading, [one.gap for one in believed])
        for gap, confidence, box, agreeing in believed:
            disc = min(map(string.count.number_at, gap.places)) if string.count else None
            gaps += [Detection(name, confidence, box & photo.area, number, disc=disc)] if name else []
            merged += agreeing

    defects: list[Detection] = []
    for one in sorted(gaps, key=lambda one: -one.confidence):  # The strips of twins that overlap can both show a gap.
        if one.box.area and all(one.box.iou(other.box) < _SAME_GAP_IOU for other in defects):
            defects.append(one)
    for mark in marks:
        if mark.confidence >= conf and mark not in merged and not (mark.name == name and _is_overruled(mark, found)):
            defects.append(_placed(mark, found))
    return [_described(string) for string in found], sorted(defects, key=lambda defect: -defect.confidence)


def insulator_under(defect: Rect, insulators: Sequence[Rect]) -> int | None:
    """The number, from 1, of the box that holds the most of a defect. Among equals, the smallest box."""
    ranked = ((defect.share_inside(box), -box.area, number) for number, box in enumerate(insulators, 1))
    share, _, number = max(ranked, default=(0, 0, None))
    return number if share >= _LIES_ON else None


def _find_strings(photo: Photo, boxes: Sequence[Detection], read: Read, conf: float) -> list[_String]:
    """One for each string that was traced, and for each sure box in which none was."""
    sure = [one for one in boxes if one.confidence >= conf]
    faint = [one for one in boxes[len(sure) :] if all(one.box.iou(other.box) < 0.5 for other in sure)]
    tried = sure + faint[:MAX_FAINT_STRINGS]
    traces = trace_strings(photo, [one.box for one in tried], read)
    uses = Counter(index for trace in traces for index in trace.boxes)
    strings = [_String(replace(one, obstacle="not_read")) for index, one in enumerate(sure) if not uses[index]]
    for strip, indices in traces:
        reading, found = read_discs(strip), tried[min(indices)]
        box, own = strip.axis.bounds() & photo.area, [index for index in indices if index < len(sure)]
        if not own:
            is_plain = len(reading.discs) >= _FEWEST_DISCS and strip.mean(Output.STRING) >= _SURELY_A_STRING
            if reading.obstacle or not is_plain:
                continue
            found = replace(found, confidence=conf)
        elif all(uses[index] == 1 for index in own):  # If not, the detector's box holds twins.
            drawn = reduce(or_, (tried[index].box for index in own))
            is_whole = box.share_inside(drawn.grown(round(strip.axis.radius))) > 0.95
            box = drawn if is_whole else drawn | box
        reading = with_gaps_read_again(reading, photo, read)
        strings.append(_String(replace(found, box=box if box.area else found.box, obstacle=reading.obstacle), reading))
    return sorted(strings, key=lambda string: -string.found.confidence)


def _believed_gaps(reading: Reading, marks: Sequence[Detection], conf: float) -> list[_Believed]:
    believed = []
    for gap in reading.gaps if reading.obstacle != "too_small" else ():
        agreeing = [mark for mark in marks if _is_on_gap(mark, gap, reading)]
        confidence = _confidence(gap, reading.axis.radius, agreeing[0].confidence if agreeing else 0)
        if confidence >= conf:
            box = reading.box_of(gap)
            if agreeing and agreeing[0].confidence >= conf:  # It also knows where a half-broken disc has its fracture.
                box = Rect(*map(round, np.average([box, agreeing[0].box], 0, (1, 3))))
            believed.append(_Believed(gap, confidence, box, agreeing))
    return believed


def _confidence(gap: Gap, radius: float, of_detector: float) -> float:
    """That either the reader or the detector is right.

    A gap is only as sure as the discs beside it, and less so in a strip that was enlarged. At an end, where a fitting
    looks much like a bare cap, both count for less. The powers put the reader's scores on the detector's scale.
    """
    own_power, detector_power = _POWERS_AT_AN_END if gap.is_at_an_end else (_POWER, 1)
    own = (gap.score * gap.clarity**2 * min(radius / DISC_RADIUS, 1)) ** own_power
    return round(float(1 - (1 - own) * (1 - of_detector**detector_power)), 4)


def _is_on_gap(mark: Detection, gap: Gap, reading: Reading) -> bool:
    along, aside = reading.locate(mark.box)
    if gap.is_at_an_end and gap.score < 0.5 and not reading.is_beyond_the_discs(along):  # It may be a chip.
        return False
    return aside < 1 and np.abs(gap.places - along).min() < 0.8 * max(reading.pitch, reading.axis.radius)


def _nearest(mark: Detection, strings: Sequence[_String], beyond: float) -> int | None:
    """The index of the string that a mark lies on, or else within so many disc radii of an end of."""
    near = []
    for index, string in enumerate(strings):
        if reading := string.reading:
            (along, aside), reach = reading.locate(mark.box), reading.axis.grown(beyond)
            if aside < 1.2 and reach.start < along < reach.stop:
                near.append((not reading.axis.start < along < reading.axis.stop, aside, index))
    return min(near)[-1] if near else None


def _is_overruled(mark: Detection, strings: Sequence[_String]) -> bool:
    """Whether a mark in which the reader sees no gap is on an end fitting, or on what crosses the string.

    Any other may be a chip, which the reader does not know.
    """
    index = _nearest(mark, strings, beyond=3)
    reading = None if index is None else strings[index].reading
    if not reading or not reading.shows_each_disc:
        return False
    (along, aside), radius = reading.locate(mark.box), reading.axis.radius
    if reading.is_beyond_the_discs(along):
        return reading.strip.most(Output.END, along, 3 * radius) > _END_IN_VIEW
    # A large chip also looks like something before the string, but the detector is surer of it.
    is_like_a_gap = aside < 0.6 and mark.box.length > 1.5 * radius and mark.confidence < _SURE_MARK
    return is_like_a_gap and reading.strip.most(Output.HIDDEN, along, 0.6 * radius) > _CROSSED


def _placed(mark: Detection, strings: Sequence[_String]) -> Detection:
    index = _nearest(mark, strings, beyond=1)
    if index is None:
        return replace(mark, insulator=insulator_under(mark.box, [string.found.box for string in strings]))
    reading, count = strings[index].reading, strings[index].count
    disc = count.number_at(reading.locate(mark.box)[0]) if reading and count else None
    return replace(mark, insulator=index + 1, disc=disc)


def _described(string: _String) -> Detection:
    reading, count = string.reading, string.count
    if not reading:
        return string.found
    ends = count.places[[0, -1]] if count else np.array([reading.axis.start, reading.axis.stop])
    found = replace(string.found, axis=tuple(map(round, reading.axis.at(ends).ravel())))
    return replace(found, discs=len(count.places), counted_from=count.counted_from) if count else found
