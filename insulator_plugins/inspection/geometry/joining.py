"""Which sights show one defect. A wrong join hides a defect, so a sight that is in doubt stays alone."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from insulator_plugins.inspection.geometry.proposals import REACH, misfits, one_or_two, propose_points
from insulator_plugins.inspection.geometry.rays import MIN_PARALLAX, Rays, Sight, tolerance

MOST_SIGHTS = 1000  # Of one class at one tower. More than that is no list of defects, and is left unjoined.

# Misses, in tolerances.
_NEAR = 4  # A ray that passes this close to a point has a claim on it.
_SAME_SHAPE = 0.5  # Between two rays of one photo, which share their GPS error.
_TIGHT = 0.35
# Costs, which are their squares.
_USUAL_COST = 0.35  # As on a real flight.
_CLEAR_LEAD = 2  # Over a point or ray that is left free: odds of about 100 to 1.
_CLEAR_ORDER = 0.5  # Over a swap, whose cost a GPS error does not change.


@lru_cache(maxsize=10_000)  # A review writes its tables again and again, with few sights changed.
def join(sights: tuple[Sight, ...]) -> list[list[int]]:
    """Groups of two or more indices into `sights`, which are of one class, tower and visit."""
    if not 2 <= len(sights) <= MOST_SIGHTS:
        return []
    order = np.array(sorted(range(len(sights)), key=sights.__getitem__))
    rays = Rays.of([sights[index] for index in order])
    first = _settled(rays, propose_points(rays))
    matching = _settled(rays, [point for group in first.groups for point in one_or_two(rays[group])])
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
            excess = misfits(own, point[None], np.array([size]))[0] / allowed
            if excess.max() <= 1:
                return members
            members, allowed = np.delete(members, excess.argmax()), np.delete(allowed, excess.argmax())
        return members[:0]
