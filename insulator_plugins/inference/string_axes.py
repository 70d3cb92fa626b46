"""From the detector's boxes to the strings in them: fitting each axis, and following it to the string's ends.

Each step reads the strips of all a photo's strings at once. Lengths are in disc radii, unless they say otherwise.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from insulator_plugins.imaging.photos import Photo
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.strips import (
    COLUMN_WIDTH,
    DISC_RADIUS,
    OFFSET_UNIT,
    WIDTH_STEP,
    Axis,
    Output,
    cut_strip,
)

Read = Callable[[np.ndarray], np.ndarray]  # From (strips, height, width, 3) bytes to the string reader's outputs.

_GLIMPSE = 16  # How much of a guess is read.
_MARGIN = 3  # Read beyond either end, where a disc may be gone.
_STRIDE = 10  # How much further a string is followed at a time.
_LONGEST_HOLE = 3  # In a string, where steel may hide it.
_SHORTEST, _LONGEST = 1.5, 160
_TWIN_DISTANCE = 2.6
_SMALLEST_RADIUS = 2.5  # Pixels.
_ROUNDS = 5
_LEAST_FIT = 0.35
_WIDTH_AT_ONCE = 4096  # Pixels, of all the strips in a batch.


class Strip(NamedTuple):
    """What the reader says of each column of a strip, which reaches beyond both ends of its axis."""

    axis: Axis
    along: np.ndarray
    outputs: np.ndarray  # By `Output`. Logits have become probabilities, and OFFSET the photo's pixels.

    @property
    def on_axis(self) -> np.ndarray:
        return (self.along >= self.axis.start) & (self.along <= self.axis.stop)

    def mean(self, output: Output) -> float:
        return float(self.outputs[output, self.on_axis].mean())

    def most(self, output: Output, along: float, reach: float) -> float:
        """The highest value within `reach` of a distance along the axis."""
        return float(self.outputs[output, np.abs(self.along - along) <= reach].max(initial=0))


class Trace(NamedTuple):
    """One string. Its strip's axis runs from end to end, as far as the string is in view."""

    strip: Strip
    boxes: list[int]  # The indices of those that it was found from.


class _Guess(NamedTuple):
    box: int
    axis: Axis


def trace_strings(photo: Photo, boxes: Sequence[Rect], read: Read) -> list[Trace]:
    """A box may give no string, or twins. Several boxes may give one long string."""

    def fit(trace: Trace) -> float:
        """How surely it is a string, and how much of its box it explains."""
        share = boxes[trace.boxes[0]].share_inside(trace.strip.axis.bounds())
        return trace.strip.mean(Output.STRING) * math.sqrt(share)

    def traced(guesses: list[_Guess], least_promise: float) -> list[Trace]:
        settled = _settle(photo, _most_promising(photo, guesses, least_promise, read), read)
        return sorted((trace for trace in settled if fit(trace) >= _LEAST_FIT), key=fit)

    diagonals = [_Guess(index, axis) for index, box in enumerate(boxes) for axis in _diagonals(box)]
    best = {trace.boxes[0]: trace for trace in traced(diagonals, 0.15)}
    pairs = _as_twins(photo, best, boxes, read)
    best = {index: trace for index, trace in best.items() if index not in pairs}
    beside = [_Guess(index, axis) for index in best for axis in _beside(best[index].strip.axis, boxes[index])]
    traces = _without_repeats([*best.values(), *(one for pair in pairs.values() for one in pair)], traced(beside, 0.6))
    strips = read_strips(photo, [trace.strip.axis for trace in traces], read, both_ways=True)
    return [trace._replace(strip=strip) for trace, strip in zip(traces, strips, strict=True)]


def read_strips(photo: Photo, axes: Sequence[Axis], read: Read, *, both_ways: bool = False) -> list[Strip]:
    """With `both_ways`, each strip is also read turned by half a circle, which is surer."""
    rows_by_width = defaultdict(list)
    for row, axis in enumerate(axes):
        pixels = (axis.length / axis.radius + 2 * _MARGIN) * DISC_RADIUS
        rows_by_width[math.ceil(pixels / WIDTH_STEP) * WIDTH_STEP].append(row)
    strips = {}
    for width, rows in rows_by_width.items():
        size = max(_WIDTH_AT_ONCE // width, 1)
        for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
            pictures = np.stack([cut_strip(photo, axes[row], width) for row in batch])
            batch_outputs = (read(pictures) + _read_turned(pictures, read)) / 2 if both_ways else read(pictures)
            for row, outputs in zip(batch, batch_outputs, strict=True):
                axis = axes[row]
                outputs[Output.OFFSET] *= OFFSET_UNIT * axis.radius / DISC_RADIUS
                strips[row] = Strip(axis, axis.along(np.arange(COLUMN_WIDTH / 2, width, COLUMN_WIDTH), width), outputs)
    return [strips[row] for row in range(len(axes))]


def _read_turned(pictures: np.ndarray, read: Read) -> np.ndarray:
    outputs = read(pictures[:, ::-1, ::-1].copy())[..., ::-1]
    outputs[:, Output.OFFSET] *= -1
    outputs[:, Output.CAPS_LEFT] = 1 - outputs[:, Output.CAPS_LEFT]
    return outputs


def _diagonals(box: Rect) -> Iterator[Axis]:
    """The ways in which a string can fill a box, for discs of up to four sizes."""
    size, centre = np.array([box.width, box.height], float), np.add(box[:2], box[2:]) / 2
    for radius in size.min() / np.array([2.2, 4.4, 8.8, 17.6]):
        if radius < max(size.max() / _LONGEST, _SMALLEST_RADIUS):
            return
        span = size
        for _ in range(8):  # A box holds the axis and, at each end, a disc across it.
            span = (span + np.maximum(size - 2 * radius * span[::-1] / np.hypot(*span), 1)) / 2
        half_length = math.hypot(*span) / 2
        is_slanting = span.min() > radius
        for reach in (span, span * (1, -1)) if is_slanting else (np.eye(2)[span.argmax()],):
            yield Axis(centre, reach / np.hypot(*reach), -half_length, half_length, radius)


def _beside(axis: Axis, box: Rect) -> Iterator[Axis]:
    """Where the box has room for a twin."""
    for side in (-1, 1):
        edge = axis.samples(side * 1.6 * axis.radius)
        if ((edge > box[:2]) & (edge < box[2:])).all(1).mean() > 0.6:
            yield axis._replace(origin=axis.origin + side * _TWIN_DISTANCE * axis.radius * axis.normal)


def _as_twins(photo: Photo, traces: dict[int, Trace], boxes: Sequence[Rect], read: Read) -> dict[int, list[Trace]]:
    """For each box whose string reads better as two: twins can pass for one thick string, or one slanting one."""
    guesses = [_Guess(index, axis) for index in traces for axis in _halves(traces[index].strip.axis, boxes[index])]
    promising = _most_promising(photo, guesses, 0.6, read)
    counts = Counter(guess.box for guess in promising)
    found = defaultdict(list)
    for half in _settle(photo, [guess for guess in promising if counts[guess.box] == 2], read):
        whole = traces[half.boxes[0]].strip
        if _clarity(half.strip) >= _clarity(whole) and half.strip.axis.length > 0.6 * whole.axis.length:
            found[half.boxes[0]].append(half)
    pairs = {index: halves for index, halves in found.items() if len(halves) == 2}
    return {index: pair for index, pair in pairs.items() if not _lies_on(pair[0].strip.axis, pair[1].strip.axis)}


def _halves(axis: Axis, box: Rect) -> Iterator[Axis]:
    """Where twins would lie, if `axis` ran between them or across from one to the other."""
    apart, middle = _TWIN_DISTANCE * axis.radius, (axis.start + axis.stop) / 2
    for side in (-1, 1):
        yield axis._replace(origin=axis.origin + side * 0.55 * axis.radius * axis.normal, radius=0.5 * axis.radius)
        for slope in (apart / axis.length, -apart / axis.length):  # One end stays.
            turned = axis._replace(bend=tuple(np.polyadd(axis.bend, (slope, side * apart / 2 - slope * middle))))
            if turned.bounds(0.5).share_inside(box) > 0.97:
                yield turned
        size, longer = np.array([box.width, box.height]), int(box.height > box.width)
        if 3.5 < size.min() / axis.radius < 8:  # Along the box's longer sides.
            centre = np.add(box[:2], box[2:]) / 2 + side * (size.min() / 2 - axis.radius) * np.eye(2)[1 - longer]
            yield Axis(centre, np.eye(2)[longer], -size.max() / 2, size.max() / 2, axis.radius)


def _clarity(strip: Strip) -> float:
    """How plainly it shows a disc or a gap at every pitch."""
    scores = strip.outputs[[Output.DISC, Output.GAP]].max(0)
    return float(maximum_filter1d(scores, 9)[strip.on_axis].mean())


def _most_promising(photo: Photo, guesses: list[_Guess], least: float, read: Read) -> list[_Guess]:
    """Up to two for each box, judged and refitted by a glimpse of their middles."""
    excesses = [max(axis.length / axis.radius + 2 * _MARGIN - _GLIMPSE, 0) for _, axis in guesses]
    glimpses = [guess.axis.grown(-excess / 2) for guess, excess in zip(guesses, excesses, strict=True)]
    scored = defaultdict(list)
    for (box, axis), strip in zip(guesses, read_strips(photo, glimpses, read), strict=True):
        is_of_this_size = np.exp(-0.5 * strip.outputs[Output.LOG_RADIUS] ** 2)
        promise = (strip.outputs[Output.STRING] * is_of_this_size)[strip._replace(axis=axis).on_axis].mean()
        if promise >= least and (fitted := _fitted(strip)):
            scored[box].append((promise, fitted.between(axis.start, axis.stop)))
    chosen = []
    for box, tried in scored.items():
        (most, best), *others = sorted(tried, key=lambda pair: -pair[0])
        rivals = [axis for promise, axis in others if promise > 0.6 * most and not _lies_on(axis, best)]
        chosen += [_Guess(box, axis) for axis in (best, *rivals[:1])]
    return chosen


def _settle(photo: Photo, waiting: list[_Guess], read: Read) -> list[Trace]:
    """Reads and refits each axis until it lies on its string, and reaches both ends."""
    settled = []
    for rounds_left in reversed(range(_ROUNDS)):
        guesses, waiting = waiting, []
        for (box, old), strip in zip(guesses, read_strips(photo, [one.axis for one in guesses], read), strict=True):
            if not (axis := _fitted(strip)):
                continue
            room = np.array([axis.start - strip.along[0], strip.along[-1] - axis.stop]) / old.radius
            goes_on = (room < _MARGIN / 2) & (axis.length < _LONGEST * axis.radius)
            shift = np.abs(old.locate(axis.samples())[1]).max() / axis.radius
            is_still = shift < 0.6 and abs(math.log(axis.radius / old.radius)) < 0.25 and not goes_on.any()
            if is_still or not rounds_left:
                settled.append(Trace(strip._replace(axis=axis), [box]))
            else:
                back, ahead = goes_on * _STRIDE * axis.radius
                waiting.append(_Guess(box, axis.between(axis.start - back, axis.stop + ahead)))
    return settled


def _fitted(strip: Strip) -> Axis | None:
    """The axis of the string that a strip shows, if it shows one."""
    axis, along, outputs = strip
    columns = np.flatnonzero(outputs[Output.STRING] > 0.5)
    runs = np.split(columns, np.flatnonzero(np.diff(along[columns]) > _LONGEST_HOLE * axis.radius) + 1)
    run = max(runs, key=lambda run: np.count_nonzero(strip.on_axis[run]))
    if len(run) * COLUMN_WIDTH < _SHORTEST * DISC_RADIUS or not strip.on_axis[run].any():
        return None
    along, outputs, length = along[run], outputs[:, run], np.ptp(along[run])
    radius = max(axis.radius * math.exp(np.median(outputs[Output.LOG_RADIUS])), length / _LONGEST, _SMALLEST_RADIUS)
    across = np.polyval(axis.bend, along) + outputs[Output.OFFSET]
    degree = 2 if length > 18 * max(radius, axis.radius) else 1  # A short stretch says little of the sag.
    weights = outputs[Output.STRING] * (1.1 - outputs[Output.HIDDEN])
    # The reader may slip from a string to its twin. So each third proposes a line too, and the best supported wins.
    proposals = [np.polyfit(along, across, degree, w=weights)]
    proposals += [np.polyfit(along[third], across[third], 1) for third in np.array_split(np.arange(len(run)), 3)]
    supports = [np.exp(-(((np.polyval(line, along) - across) / (0.35 * radius)) ** 2)) for line in proposals]
    bend = np.polyfit(along, across, degree, w=weights * (max(supports, key=np.sum) + 0.01))
    return Axis(axis.origin, axis.direction, along[0], along[-1], radius, tuple(bend))


def _without_repeats(traces: list[Trace], twins: list[Trace]) -> list[Trace]:
    kept: list[Trace] = []
    for trace in sorted(traces, key=lambda trace: -trace.strip.axis.length):
        if same := next((other for other in kept if _lies_on(trace.strip.axis, other.strip.axis)), None):
            same.boxes.extend(trace.boxes)
        else:
            kept.append(trace)
    for twin in twins:
        if not any(_lies_on(twin.strip.axis, other.strip.axis) for other in kept):
            kept.append(twin)
    return kept


def _lies_on(axis: Axis, other: Axis) -> bool:
    along, across = other.locate(axis.samples())
    reach = other.grown(1)
    is_near = (along > reach.start) & (along < reach.stop) & (np.abs(across) < 0.8 * other.radius)
    return bool(is_near.mean() > 0.5) and abs(math.log(axis.radius / other.radius)) < 0.5
