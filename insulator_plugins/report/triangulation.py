"""Which sights show one defect, and where it is. A wrong join hides a defect, so a sight in doubt stays alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from insulator_plugins.imaging.earth import Place
from insulator_plugins.report.poses import Sight

MIN_PARALLAX = 10  # Degrees. With less, a compass error of one degree moves the point by over a tenth of its distance.
NEAREST, FARTHEST = 1.5, 80  # Metres from a camera at which a defect can be.
MOST_SIGHTS = 1000  # Of one class at one tower. More than that is no list of defects, and is left unjoined.
REACH = 2.5  # Tolerances within which a ray is taken for a point's, if not yet joined to it.

# Misses, in tolerances.
_NEAR = 4  # A ray that passes this close to a point has a claim on it.
_SAME_SHAPE = 0.5  # Between two rays of one photo, which share their GPS error.
_TIGHT = 0.35
# Costs, which are their squares.
_USUAL_COST = 0.35  # As on a real flight.
_CLEAR_LEAD = 2  # Over a point or ray that is left free: odds of about 100 to 1.
_CLEAR_ORDER = 0.5  # Over a swap, whose cost a GPS error does not change.
# For proposing points.
_SIZE_RATIO = 2.5  # A disc looks twice as wide from one side as from another, and boxes vary too.
_MOST_CROSSINGS = 2000  # Past that, more crossings only find the same points again.
_DISTINCT = 0.8  # Metres. The rays to one real defect formed two bundles 0.7 m apart, as the drone descended.
_MUCH_TIGHTER = 0.25  # Of the squared misses.


@dataclass(frozen=True, eq=False)
class Rays:
    """Sights as arrays, measured from the first one's place. Indexing picks rows."""

    photos: np.ndarray  # (N,), a number for each photo
    origins: np.ndarray  # (N, 3)
    directions: np.ndarray  # (N, 3), of length 1
    sizes: np.ndarray  # (N,)

    @classmethod
    def of(cls, sights: Sequence[Sight]) -> "Rays":
        return cls(
            np.unique([one.photo for one in sights], return_inverse=True)[1],
            np.array([(*sights[0].place.offset_to(one.place), one.altitude) for one in sights]),
            np.array([one.direction for one in sights]),
            np.array([one.size for one in sights]),
        )

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, rows: Any) -> "Rays":
        return Rays(self.photos[rows], self.origins[rows], self.directions[rows], self.sizes[rows])

    def passing(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far along each ray each of the points (..., 3) lies, and how far from it. Both are (..., N)."""
        offsets = points[..., None, :] - self.origins
        depths = np.einsum("...ij,ij->...i", offsets, self.directions)
        return depths, np.sqrt(np.maximum(np.einsum("...j,...j", offsets, offsets) - depths**2, 0))

    def meeting_point(self) -> np.ndarray:
        """The point nearest to all rays, by least squares. It needs two viewpoints."""
        across = np.eye(3) - self.directions[:, :, None] * self.directions[:, None, :]
        return np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, self.origins))

    def have_parallax(self, degrees: float = MIN_PARALLAX) -> np.ndarray:
        """(N, N). Rays that face each other have none either."""
        return np.abs(self.directions @ self.directions.T) <= math.cos(math.radians(degrees))

    def viewpoints(self, degrees: float = MIN_PARALLAX) -> int:
        """1; 2 if two rays have parallax; 3 if three have, each with the others. Shots from one hover are one."""
        apart = self.have_parallax(degrees).astype(np.float32)
        return 1 + bool(apart.any()) + bool((apart @ apart * apart).any())


class Location(NamedTuple):
    place: Place
    altitude: float
    residual: float  # Metres from the point to the ray that passes farthest from it.


def locate(sights: Sequence[Sight]) -> Location | None:
    """Where the sights meet, if they do."""
    if len(sights) < 2 or (rays := Rays.of(sights)).viewpoints() < 2:
        return None
    point = rays.meeting_point()
    depths, misses = rays.passing(point)
    if depths.min() < NEAREST or depths.max() > FARTHEST or (misses > 3 * tolerance(depths)).any():
        return None
    east, north, up = point.tolist()
    return Location(sights[0].place.moved(east, north), round(up, 2), round(float(misses.max()), 2))


def tolerance(depths: np.ndarray) -> np.ndarray:
    """How far a ray may miss its defect: GPS wander within one visit, and about a degree of compass error.

    The ceiling keeps defects a metre apart from becoming one when they are seen from afar.
    """
    return np.clip(0.35 + 0.02 * depths, 0.35, 0.85)


@lru_cache(maxsize=10_000)  # A review writes its tables again and again, with few sights changed.
def join(sights: tuple[Sight, ...]) -> list[list[int]]:
    """Groups of two or more indices into `sights`, which are of one class, tower and visit."""
    if not 2 <= len(sights) <= MOST_SIGHTS:
        return []
    order = np.array(sorted(range(len(sights)), key=sights.__getitem__))
    rays = Rays.of([sights[index] for index in order])
    first = _settled(rays, _propose_points(rays))
    matching = _settled(rays, [point for group in first.groups for point in _one_or_two(rays[group])])
    return [sorted(order[group].tolist()) for group in matching.beyond_doubt()]


def _settled(rays: Rays, points: list[np.ndarray]) -> "_Matching":
    """Matching moves the points, which can change the matches."""
    for _ in range(2):
        groups = _Matching(rays, points).groups
        points = [rays[group].meeting_point() for group in groups]
    return _Matching(rays, points)


class _Matching:
    """Each photo's rays, shared out among points. Least squares keeps neighbours in order despite a GPS error."""

    def __init__(self, rays: Rays, points: list[np.ndarray]) -> None:
        self.rays, self.points = rays, np.reshape(points, (-1, 3))
        self.depths, misses = rays.passing(self.points)
        self.costs = np.where(self.depths > 0, np.minimum(misses / tolerance(self.depths), _NEAR), _NEAR) ** 2
        self.point_of = np.full(len(rays), -1)
        for photo in np.unique(rays.photos):
            own = np.flatnonzero(rays.photos == photo)
            rows, columns = linear_sum_assignment(self.costs[:, own])
            is_close = self.costs[rows, own[columns]] < REACH**2
            self.point_of[own[columns[is_close]]] = rows[is_close]
        groups = (np.flatnonzero(self.point_of == point) for point in range(len(points)))
        self.groups = [group for group in groups if rays[group].viewpoints() > 1]

    def beyond_doubt(self) -> Iterator[np.ndarray]:
        for group in self.groups:
            costs = self.costs[self.point_of[group[0]]]
            noise = max(costs[group].sum() / (len(group) - 1.5) / _USUAL_COST, 1)  # The point took 3 of 2N numbers.
            allowed = np.array([self._allowed_miss(ray, noise) for ray in group.tolist()])
            members = self._fitting(group[allowed > 0], allowed[allowed > 0])
            if len(members) <= len(group) / 2:  # Then those that do fit may do so by chance.
                continue
            # Any two rays in one plane cross. So few viewpoints count only where nothing else is near.
            is_alone = np.count_nonzero(costs < _NEAR**2) == len(members)
            is_firm = costs[group].max() <= _TIGHT**2 or self.rays[members].viewpoints(MIN_PARALLAX / 2) > 2
            if self.rays[members].viewpoints() > 2 or (is_alone and is_firm):
                yield members

    def _allowed_miss(self, ray: int, noise: float) -> float:
        """0 unless each other way to match this ray, or its point in this photo, fits clearly worse."""
        costs, point_of, point = self.costs, self.point_of, self.point_of[ray]
        others = np.setdiff1d(np.flatnonzero(self.rays.photos == self.rays.photos[ray]), ray)
        matched, free = others[point_of[others] >= 0], others[point_of[others] < 0]
        rivals = np.append(costs[point, free], np.delete(costs[:, ray], [point, *point_of[matched]]))
        if (rivals[rivals < _NEAR**2] - costs[point, ray] < _CLEAR_LEAD * noise).any():
            return 0
        neighbours = matched[costs[point, matched] < _NEAR**2]
        for other in neighbours:
            swap = costs[point, other] + costs[point_of[other], ray] - costs[point, ray] - costs[point_of[other], other]
            if swap < _CLEAR_ORDER or np.linalg.norm(self._error(ray) - self._error(other)) > _SAME_SHAPE:
                return 0
        return REACH if len(neighbours) else 1  # Neighbours that miss alike show that the camera's position is off.

    def _error(self, ray: int) -> np.ndarray:
        """From a ray to its point, in tolerances."""
        depth = self.depths[self.point_of[ray], ray]
        nearest = self.rays.origins[ray] + depth * self.rays.directions[ray]
        return (self.points[self.point_of[ray]] - nearest) / tolerance(depth)

    def _fitting(self, members: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Drops the worst ray until the others agree on the point, and on the size of what is there."""
        while (own := self.rays[members]).viewpoints() > 1:
            point = own.meeting_point()
            size = np.median(own.sizes * np.abs(own.passing(point)[0])) + 1e-9
            excess = _misfits(own, point[None], np.array([size]))[0] / allowed
            if excess.max() <= 1:
                return members
            members, allowed = np.delete(members, excess.argmax()), np.delete(allowed, excess.argmax())
        return members[:0]


def _propose_points(rays: Rays) -> list[np.ndarray]:
    """The best supported crossing first, then the best among the rays that it leaves."""
    points, sizes = _crossings(rays)
    if not len(points):
        return []
    support = np.maximum(1 - (_misfits(rays, points, sizes) / REACH) ** 2, 0)
    same_photo = np.flatnonzero(np.diff(rays.photos, prepend=-1))
    votes = np.maximum.reduceat(support, same_photo, axis=1).sum(1)  # One ray from each photo.
    proposed = []
    while votes.max() > 1:
        best = votes.argmax()
        ranked = np.argsort(-support[best], kind="stable")[: np.count_nonzero(support[best])]
        members = ranked[np.unique(rays.photos[ranked], return_index=True)[1]]
        if rays[members].viewpoints() < 2:
            votes[best] = support[best] = 0
            continue
        proposed.append(rays[members].meeting_point())
        touched = support[:, members].any(1)
        support[:, members] = 0
        votes[touched] = np.maximum.reduceat(support[touched], same_photo, axis=1).sum(1)
    return proposed


def _misfits(rays: Rays, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(points, rays): each miss as a share of its tolerance. Infinite if the distance or the size rules it out."""
    depths, misses = rays.passing(points)
    ratios = rays.sizes * depths / sizes[:, None]
    is_possible = (depths >= NEAREST) & (depths <= FARTHEST) & (ratios <= _SIZE_RATIO) & (ratios >= 1 / _SIZE_RATIO)
    return np.where(is_possible, misses / tolerance(depths), np.inf)


def _crossings(rays: Rays) -> tuple[np.ndarray, np.ndarray]:
    """Where two rays with parallax nearly meet, and the size in metres of what they would show there."""
    first, second = np.nonzero(np.triu(rays.have_parallax() & (rays.photos[:, None] != rays.photos)))
    pair = rays[first], rays[second]
    baseline = pair[1].origins - pair[0].origins
    cosine = (pair[0].directions * pair[1].directions).sum(1)
    along = np.array([(baseline * pair[0].directions).sum(1), -(baseline * pair[1].directions).sum(1)])
    depths = (along + cosine * along[::-1]) / (1 - cosine**2)
    ends = [side.origins + side.directions * depth[:, None] for side, depth in zip(pair, depths, strict=True)]
    meet = np.linalg.norm(ends[0] - ends[1], axis=1) <= tolerance(depths).sum(0)
    kept = np.flatnonzero(meet & (depths.min(0) >= NEAREST) & (depths.max(0) <= FARTHEST))
    kept = np.random.default_rng(0).permutation(kept)[:_MOST_CROSSINGS]
    return (ends[0] + ends[1])[kept] / 2, np.sqrt((pair[0].sizes * pair[1].sizes * depths.prod(0))[kept])


def _one_or_two(rays: Rays) -> list[np.ndarray]:
    """Two close defects that no photo shows together look like one with a poor fit, but as two they fit well."""
    point = rays.meeting_point()
    if len(rays) < 4 or len(crossings := _crossings(rays)[0][:40]) < 2:
        return [point]
    errors = rays.passing(crossings)[1] ** 2
    together = np.minimum(errors[:, None], errors).sum(2)
    first, second = np.unravel_index(together.argmin(), together.shape)
    halves = rays[errors[first] <= errors[second]], rays[errors[first] > errors[second]]
    if min(half.viewpoints() for half in halves) < 2:
        return [point]
    points = [half.meeting_point() for half in halves]
    error = sum((half.passing(own)[1] ** 2).sum() for half, own in zip(halves, points, strict=True))
    is_tighter = error < _MUCH_TIGHTER * (rays.passing(point)[1] ** 2).sum()
    return points if is_tighter and np.linalg.norm(points[0] - points[1]) > _DISTINCT else [point]
