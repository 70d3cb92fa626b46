"""Which boxes show one defect, and where it is. A wrong join hides a defect, so a sight in doubt stays alone."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.pose import Pose, positions
from insulator_plugins.imaging.rectangles import Rect

MOST_SIGHTS = 1000  # Of one class in one visit. More than that is no list of defects, and is left unjoined.

_PARALLAX = 5  # Degrees between two viewpoints.
# Metres.
_NEAREST, _FARTHEST = 1.5, 80  # From a camera to a defect.
_HOVER = 0.3  # Between shots from one place.
_DISC, _LARGEST = 0.3, 0.7  # The usual size of a defect's box, and the most that two viewpoints can vouch for.

_SIZE_RATIO = 2.5  # A disc looks twice as wide from one side as from another, and boxes vary too.
_CLEAR_LEAD = 0.05  # Of one squared miss over another, in tolerances.
_MOST_CROSSINGS = 3000  # Past that, more crossings only find the same points again.


def tolerance(depths: np.ndarray) -> np.ndarray:
    """Metres by which an exact line of sight may miss its defect: half a disc's width, and a quarter of a degree."""
    return 0.13 + 0.004 * depths


def recorded_tolerance(depths: np.ndarray) -> np.ndarray:
    """The same for a pose as it was recorded: GPS wander within a visit, and 7 degrees of compass drift."""
    return 0.5 + 0.12 * depths


class Sight(NamedTuple):
    """One box, as its camera saw it."""

    photo: str
    direction: tuple[float, ...]
    size: float  # The box's longer side, in metres for each metre of distance.
    disc: int  # Its place in its string, from the nearer end, and how many that has. Both are 0 if not counted.
    discs: int
    pose: Pose


def sight(photo: str, pose: Pose, size: tuple[int, int], box: Rect, disc: int = 0, discs: int = 0) -> Sight:
    """For a box in a photo of that width and height."""
    spot = np.array([box.x1 + box.x2 - size[0], size[1] - box.y1 - box.y2]) / (2 * max(size))
    angular_size = box.length / max(size) / math.hypot(pose.focal, *spot)
    return Sight(photo, tuple(pose.directions(spot).tolist()), angular_size, disc, discs, pose)


class Location(NamedTuple):
    place: Place
    altitude: float
    residual: float  # Metres from the point to the line of sight that passes farthest from it.
    above_ground: float | None = None  # Metres, if the photos showed where the ground is.


def locate(sights: Sequence[Sight]) -> Location | None:
    """Where the sights meet, if they do. Those whose poses were refined together decide alone, where they can."""
    blocks = Counter(one.pose.block for one in sights if one.pose.block)
    refined = [[one for one in sights if one.pose.block == block] for block, _ in blocks.most_common(1)]
    for chosen in (*refined, sights):
        if len(chosen) < 2 or (rays := _Rays.of(chosen)).viewpoints() < 2:
            continue
        point = rays.meeting_point()
        depths, misses = rays.passing(point)
        if not _is_in_range(depths).all() or (misses > recorded_tolerance(depths)).any():
            return None
        (east, north, up), pose = point.tolist(), chosen[0].pose
        above_ground = round(up - float(np.dot(pose.ground, (1, east, north))), 1) if pose.ground else None
        return Location(pose.place.moved(east, north), round(up, 2), round(float(misses.max()), 2), above_ground)
    return None


@lru_cache(maxsize=10_000)  # A review writes its tables again and again, with few sights changed.
def join(sights: tuple[Sight, ...]) -> list[list[int]]:
    """Groups of two or more indices into `sights`, which are of one class and one visit."""
    if not 2 <= len(sights) <= MOST_SIGHTS:
        return []
    order = np.array(sorted(range(len(sights)), key=lambda index: sights[index][:5]))
    rays = _Rays.of([sights[index] for index in order])
    groups = []
    for block in np.unique(rays.blocks):
        rows = np.flatnonzero(rays.blocks == block)
        certain = _certain_if_refined if block else _certain_as_recorded
        groups += [rows[group] for group in certain(rays[rows], _shared_out(rays[rows], list(_bundles(rays[rows]))))]
    return [sorted(order[group].tolist()) for group in _joined_by_disc(rays, groups)]


def rests_on_one_crossing(sights: Sequence[Sight]) -> bool:
    """Whether nothing but two viewpoints speaks for a join. Any two lines in one plane cross."""
    rays = _Rays.of(sights)
    return rays.viewpoints() < 3 and not rays.show_one_disc() and not rays.share_a_place()


@dataclass(frozen=True, eq=False)
class _Rays:
    """Sights as arrays, measured from the first one's place. Indexing picks rows."""

    photos: np.ndarray  # (N,), a number for each photo
    blocks: np.ndarray  # (N,), empty for a pose that is as it was recorded
    origins: np.ndarray  # (N, 3)
    directions: np.ndarray  # (N, 3), of length 1
    sizes: np.ndarray  # (N,)
    counts: np.ndarray  # (N, 2), the disc and the discs

    @classmethod
    def of(cls, sights: Sequence[Sight]) -> "_Rays":
        return cls(
            np.unique([one.photo for one in sights], return_inverse=True)[1],
            np.array([one.pose.block or "" for one in sights]),
            positions([one.pose for one in sights], sights[0].pose.place),
            np.array([one.direction for one in sights]),
            np.array([one.size for one in sights]),
            np.array([(one.disc, one.discs) for one in sights]),
        )

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, rows: Any) -> "_Rays":
        return _Rays(*(column[rows] for column in vars(self).values()))

    def passing(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far along each ray each of the points (..., 3) lies, and how far from it. Both are (..., N)."""
        offsets = points[..., None, :] - self.origins
        depths = np.einsum("...ij,ij->...i", offsets, self.directions)
        return depths, np.sqrt(np.maximum(np.einsum("...j,...j", offsets, offsets) - depths**2, 0))

    def meeting_point(self) -> np.ndarray:
        """The point nearest to all rays, by least squares. It needs two viewpoints."""
        across = np.eye(3) - self.directions[:, :, None] * self.directions[:, None, :]
        return np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, self.origins))

    def viewpoints(self) -> int:
        """1; 2 if two rays have parallax; 3 if three have, each with the others. Opposite rays have none."""
        apart = (np.abs(self.directions @ self.directions.T) <= math.cos(math.radians(_PARALLAX))).astype(np.float32)
        return 1 + bool(apart.any()) + bool((apart @ apart * apart).any())

    def misfits(self, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """(points, rays): each miss in tolerances. Infinite if the distance or the size rules it out."""
        depths, misses = self.passing(points)
        ratios = self.sizes * depths / sizes[:, None]
        is_possible = _is_in_range(depths) & (ratios <= _SIZE_RATIO) & (ratios >= 1 / _SIZE_RATIO)
        return np.where(is_possible, misses / tolerance(np.abs(depths)), np.inf)

    def exclusive(self) -> np.ndarray:
        """(N, N): two boxes of one photo, or different discs of strings of one length, are different defects."""
        disc, discs = self.counts.T
        return (self.photos[:, None] == self.photos) | ((discs[:, None] == discs) & (disc[:, None] != disc))

    def share_a_place(self) -> bool:
        return bool(np.linalg.norm(np.ptp(self.origins, axis=0)) <= _HOVER)

    def show_one_disc(self) -> bool:
        return bool(self.counts.all() and (self.counts == self.counts[0]).all())


def _is_in_range(depths: np.ndarray) -> np.ndarray:
    return (depths >= _NEAREST) & (depths <= _FARTHEST)


class _Bundle(NamedTuple):
    """Rays that pass through one point."""

    rows: np.ndarray
    point: np.ndarray
    size: float  # Metres, of what they show there.


def _bundles(rays: _Rays) -> Iterator[_Bundle]:
    """The best supported crossing first, then the best among the rays that it leaves."""
    exclusive = rays.exclusive()
    points, sizes = _crossings(rays, ~exclusive)
    if not len(points):
        return
    support = np.maximum(1 - rays.misfits(points, sizes) ** 2, 0)
    photo_starts = np.flatnonzero(np.diff(rays.photos, prepend=-1))
    votes = np.maximum.reduceat(support, photo_starts, axis=1).sum(1)  # One ray from each photo.
    is_free = np.ones(len(rays), bool)
    while votes.max() > 1:
        best = votes.argmax()
        point, rows = points[best], _agreeing(support[best], exclusive)
        if rays[rows].viewpoints() > 1:  # All of them place the point better than the two that crossed.
            point = rays[rows].meeting_point()
            rows = _agreeing(is_free * (1 - rays.misfits(point[None], sizes[[best]])[0].clip(max=1)), exclusive)
        votes[best] = support[best] = 0
        if len(rows) > 1:
            yield _Bundle(rows, point, sizes[best])
            touched = support[:, rows].any(1)
            is_free[rows] = support[:, rows] = False
            votes[touched] = np.maximum.reduceat(support[touched], photo_starts, axis=1).sum(1)


def _shared_out(rays: _Rays, bundles: list[_Bundle]) -> list[_Bundle]:
    """A ray through two points went to the one that was found first. It belongs to the nearer, or to neither."""
    if len(bundles) < 2:
        return bundles
    misfits = rays.misfits(np.array([one.point for one in bundles]), np.array([one.size for one in bundles]))
    exclusive = rays.exclusive() & (rays.photos[:, None] != rays.photos)
    is_barred = np.array([exclusive[bundle.rows].any(0) for bundle in bundles])
    costs = np.where(is_barred, 1, misfits.clip(max=1)) ** 2
    members: list[list[int]] = [[] for _ in bundles]
    for photo in np.unique(rays.photos):
        own = np.flatnonzero(rays.photos == photo)
        points, columns = linear_sum_assignment(costs[:, own])
        matches = [(point, row) for point, row in zip(points, own[columns], strict=True) if costs[point, row] < 1]
        for point, row in matches:
            rival = np.delete(costs[:, row], [taken for taken, _ in matches]).min(initial=1)
            if rival == 1 or rival - costs[point, row] > _CLEAR_LEAD:
                members[point].append(row)
    return [bundle._replace(rows=np.array(rows)) for bundle, rows in zip(bundles, members, strict=True) if rows[1:]]


def _crossings(rays: _Rays, may_meet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where two rays meet, and the size in metres of what they would show there."""
    one, other = (rays[rows] for rows in np.nonzero(np.triu(may_meet)))
    baseline = other.origins - one.origins
    cosine = (one.directions * other.directions).sum(1)
    along = np.array([(baseline * one.directions).sum(1), -(baseline * other.directions).sum(1)])
    depths = (along + cosine * along[::-1]) / np.maximum(1 - cosine**2, 1e-9)
    is_hover = np.linalg.norm(baseline, axis=1) <= _HOVER  # Such rays tell no distance, so a disc's size does.
    depths[:, is_hover] = (_DISC / np.maximum(one.sizes[is_hover], 1e-9)).clip(2 * _NEAREST, _FARTHEST / 2)
    ends = one.origins + one.directions * depths[0, :, None], other.origins + other.directions * depths[1, :, None]
    meet = (np.linalg.norm(ends[0] - ends[1], axis=1) <= tolerance(depths).sum(0)) & _is_in_range(depths).all(0)
    kept = np.random.default_rng(0).permutation(np.flatnonzero(meet))[:_MOST_CROSSINGS]
    return (ends[0] + ends[1])[kept] / 2, np.sqrt((one.sizes * other.sizes * depths.prod(0))[kept]) + 1e-9


def _agreeing(fits: np.ndarray, exclusive: np.ndarray) -> np.ndarray:
    """The rays that fit at all, from the best down, without any that a better one excludes."""
    rows: list[int] = []
    for row in np.argsort(-fits, kind="stable")[: np.count_nonzero(fits)]:
        if not exclusive[row, rows].any():
            rows.append(row)
    return np.array(rows, int)


def _certain_if_refined(rays: _Rays, bundles: list[_Bundle]) -> Iterator[np.ndarray]:
    """Three viewpoints hardly meet by chance. Two must meet closely, and have no other partner."""
    is_open = np.ones(len(rays), bool)
    for bundle in bundles:
        if rays[bundle.rows].viewpoints() > 2:
            is_open[bundle.rows] = False
            yield bundle.rows
    for rows, point, size in bundles:
        own = rays[rows]
        if not is_open[rows].all() or len(np.unique(own.counts[own.counts.all(1)], axis=0)) > 1:
            continue
        is_close = own.misfits(point[None], np.array([size])).max() <= 0.5 and size <= _LARGEST
        if own.show_one_disc() or own.share_a_place() or (is_close and not _has_rival(rays, rows, is_open)):
            yield rows


def _has_rival(rays: _Rays, rows: np.ndarray, is_open: np.ndarray) -> bool:
    """Whether one of these rays also crosses one that is not spoken for."""
    is_own = np.isin(np.arange(len(rays)), rows)
    across = np.outer(is_own, is_open & ~is_own)
    return len(_crossings(rays, (across | across.T) & ~rays.exclusive())[0]) > 0


def _certain_as_recorded(rays: _Rays, bundles: list[_Bundle]) -> Iterator[np.ndarray]:
    """Only where the poses prove exact, as RTK's are: nearly all rays that come near meet from three viewpoints."""
    firm = [bundle for bundle in bundles if rays[bundle.rows].viewpoints() > 2]
    is_explained = np.isin(np.arange(len(rays)), [row for bundle in firm for row in bundle.rows])
    for rows, point, _ in firm:
        depths, misses = rays.passing(point)
        if is_explained[misses <= recorded_tolerance(depths)].mean() >= 0.8:
            yield rows


def _joined_by_disc(rays: _Rays, groups: list[np.ndarray]) -> list[np.ndarray]:
    """One disc of one count, from three viewpoints, may meet more roughly, unless a photo shows two such."""
    grouped = {row for group in groups for row in group}
    alike, joined = defaultdict(list), []
    for group in (*groups, *(np.array([row]) for row in range(len(rays)) if row not in grouped)):
        counts = Counter((disc, discs) for disc, discs in rays.counts[group].tolist() if disc)
        alike[counts.most_common(1)[0][0] if counts else None].append(group)
    for count, parts in alike.items():
        rows = np.concatenate(parts)
        blocks = [rays.blocks[part[0]] for part in parts if rays.blocks[part[0]] or len(part) > 1]
        if count and len(set(rays.photos[rows])) == len(rows) and rays[rows].viewpoints() > 2:
            depths, misses = rays[rows].passing(rays[rows].meeting_point())
            were_compared = len(set(blocks)) < len(blocks)  # Exactly, and found not to meet.
            allowed = 2 * tolerance(depths) if were_compared else recorded_tolerance(depths)
            if (_is_in_range(depths) & (misses <= allowed)).all():
                parts = [rows]
        joined += [part for part in parts if len(part) > 1]
    return joined
