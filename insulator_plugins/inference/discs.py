"""From what the reader says of each column of a string to its discs, its gaps and its count."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.signal import find_peaks

from insulator_plugins.imaging.photos import Photo
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.imaging.strips import Axis, Output
from insulator_plugins.inference.results import End, Obstacle
from insulator_plugins.inference.string_axes import Read, Strip, read_strips

SMALLEST_RADIUS = 3.5  # Of a disc, in the photo's pixels. Below it, a gap is a pixel or two.
MOST_HIDDEN = 0.25  # The share of a string that may be behind something.
STEEPEST_TILT = 0.85  # As the reader gives it, which is short of the truth. Beyond it, discs hide a gap between them.
LEAST_CLARITY = 0.62  # If the reader can hardly tell the discs apart, it cannot tell that one is missing.

_FAINTEST_DISC, _FAINTEST_GAP = 0.3, 0.15
_FEWEST_DISCS = 2
_NEIGHBOURS = 3  # The discs on either side by which a gap is judged.
_LEAST_ROOM = 1.4  # Pitches, between the discs on either side of a gap.
_MOST_UNEVEN = 0.45  # How far a step from disc to disc may differ from those around it, as a share.
_STEEPEST_COUNTED = 0.7  # Beyond it, the nearest disc's face can pass for another disc, or for a fitting.
_SURE_OF_CAPS = 0.8
_CONTEXT = 6  # Disc radii on either side of a gap that is read again,
_OTHER_CUTS = ((0.75, 0), (1.3, 0), (1, -0.3), (1, 0.3))  # at these scales, and so many radii off the axis.


class Gap(NamedTuple):
    """A run of missing discs."""

    places: np.ndarray  # Distances along the axis.
    score: float
    clarity: float  # The mean score of the discs beside it.
    is_at_an_end: bool


@dataclass(frozen=True)
class Reading:
    """One string, disc by disc."""

    strip: Strip
    discs: np.ndarray  # Of those that are there, the distances along the axis.
    clarity: float  # Their median score.
    pitch: float
    gaps: list[Gap]  # Faint ones too, and one beyond either end.

    @property
    def axis(self) -> Axis:
        return self.strip.axis

    @property
    def is_rod(self) -> bool:
        return self.strip.mean(Output.ROD) > 0.5

    @property
    def obstacle(self) -> Obstacle | None:
        strip = self.strip
        if self.axis.radius < SMALLEST_RADIUS:
            return "too_small"
        is_hidden = (strip.outputs[Output.HIDDEN] > 0.5) | (strip.outputs[Output.STRING] < 0.5)
        if is_hidden[strip.on_axis].mean() > MOST_HIDDEN or strip.mean(Output.TILT) > STEEPEST_TILT:
            return "not_read"
        return None if self.is_rod or self.clarity >= LEAST_CLARITY else "not_read"

    @property
    def shows_each_disc(self) -> bool:
        """Well enough to count them, and to overrule the detector."""
        return not self.obstacle and not self.is_rod and self.strip.mean(Output.TILT) <= _STEEPEST_COUNTED

    def locate(self, box: Rect) -> tuple[float, float]:
        """Of a box's middle: the distance along the axis, and that from it in disc radii."""
        along, across = self.axis.locate(np.add(box[:2], box[2:]) / 2)
        return float(along), abs(float(across)) / self.axis.radius

    def is_beyond_the_discs(self, along: float) -> bool:
        face = self.axis.radius * (0.4 + math.sin(self.strip.mean(Output.TILT)))  # How far a disc reaches.
        return not self.discs[0] - face < along < self.discs[-1] + face

    def box_of(self, gap: Gap) -> Rect:
        """From the disc before it to the disc after."""
        reach = max(self.pitch, 0.7 * self.axis.radius)
        return self.axis.between(gap.places[0] - reach, gap.places[-1] + reach).bounds(0.9)


class Count(NamedTuple):
    places: np.ndarray  # Of every disc, there or missing, from disc 1.
    counted_from: End

    def number_at(self, along: float) -> int:
        return int(np.abs(self.places - along).argmin()) + 1


def read_discs(strip: Strip) -> Reading:
    axis, along, outputs = strip
    is_near = strip._replace(axis=axis.grown(1)).on_axis
    peaks = find_peaks(outputs[Output.DISC] * is_near, height=_FAINTEST_DISC, prominence=0.1)[0]
    peaks = peaks[outputs[Output.DISC, peaks] > outputs[Output.GAP, peaks]]
    discs = along[peaks]
    if len(discs) < _FEWEST_DISCS:
        return Reading(strip, discs, 0, axis.radius, [])
    pitch = float(np.median(np.diff(discs)))

    runs = ndimage.find_objects(ndimage.label((outputs[Output.GAP] > _FAINTEST_GAP) & is_near)[0])
    # By how many discs come before it. The detector may see a gap at an end where the reader sees none.
    strongest = {0: Gap(discs[:1] - pitch, 0, 0, True), len(discs): Gap(discs[-1:] + pitch, 0, 0, True)}
    for (run,) in sorted(runs, key=lambda run: outputs[Output.GAP][run].max()):
        scores = outputs[Output.GAP, run]
        before = int(np.searchsorted(discs, along[run][scores.argmax()]))
        is_at_an_end = before in (0, len(discs))
        if not is_at_an_end and discs[before] - discs[before - 1] < _LEAST_ROOM * pitch:
            continue
        first, last = along[run][scores > scores.max() / 2][[0, -1]]
        count = max(round((last - first) / pitch + 0.25), 1)
        places = (first + last) / 2 + pitch * (np.arange(count) - (count - 1) / 2)
        if is_at_an_end and np.abs(places[:, None] - discs).min() > _LEAST_ROOM * pitch:  # Out among the fittings.
            continue
        clarity = outputs[Output.DISC, peaks[max(before - _NEIGHBOURS, 0) : before + _NEIGHBOURS]].mean()
        strongest[before] = Gap(places, float(scores.max()), float(clarity), is_at_an_end)
    gaps = [strongest[before] for before in sorted(strongest)]
    return Reading(strip, discs, float(np.median(outputs[Output.DISC, peaks])), pitch, gaps)


def with_gaps_read_again(reading: Reading, photo: Photo, read: Read) -> Reading:
    """Each gap's score becomes its mean over several cuts. A real gap shows in all, and an overlooked disc in few."""

    def rescored(gap: Gap) -> Gap:
        near = reading.axis.between(gap.places[0], gap.places[-1]).grown(_CONTEXT)
        cuts = [
            near._replace(radius=scale * near.radius, origin=near.origin + aside * near.radius * near.normal)
            for scale, aside in _OTHER_CUTS
        ]
        reach = np.ptp(gap.places) / 2 + 0.6 * reading.pitch
        strips = read_strips(photo, cuts, read, both_ways=True)
        scores = [gap.score, *(strip.most(Output.GAP, gap.places.mean(), reach) for strip in strips)]
        return gap._replace(score=float(np.mean(scores)))

    return replace(reading, gaps=[rescored(gap) if gap.score else gap for gap in reading.gaps])


def count_discs(reading: Reading, gaps: Sequence[Gap]) -> Count | None:
    """With those gaps that are believed. None unless both ends are in view, and all between is evenly spaced."""
    if not reading.shows_each_disc:
        return None
    places = np.sort(np.concatenate([reading.discs, *(gap.places for gap in gaps)]))
    if min(reading.strip.most(Output.END, end, 0.6 * reading.pitch) for end in places[[0, -1]]) < 0.5:
        return None
    steps = np.diff(places)
    usual = ndimage.median_filter(steps, 7, mode="mirror")  # Perspective changes the pitch along a string.
    if (np.abs(steps - usual) > _MOST_UNEVEN * usual).any():
        return None
    caps_left = reading.strip.mean(Output.CAPS_LEFT)
    if max(caps_left, 1 - caps_left) >= _SURE_OF_CAPS:
        return Count(places if caps_left > 0.5 else places[::-1], "tower")
    across, down = np.subtract(*reading.axis.at(places[[-1, 0]]))
    is_level = abs(across) >= abs(down)
    return Count(places if (across if is_level else down) > 0 else places[::-1], "left" if is_level else "top")
