"""Points at which several rays meet: the places where defects may be."""

import numpy as np

from insulator_plugins.inspection.geometry.rays import FARTHEST, NEAREST, Rays, tolerance

REACH = 2.5  # Tolerances within which a ray is taken for a point's, if not yet joined to it.

_SIZE_RATIO = 2.5  # A disc looks twice as wide from one side as from another, and boxes vary too.
_MOST_CROSSINGS = 2000  # Past that, more crossings only find the same points again.
_DISTINCT = 0.8  # Metres. The rays to one real defect formed two bundles 0.7 m apart, as the drone descended.
_MUCH_TIGHTER = 0.25  # Of the squared misses.


def propose_points(rays: Rays) -> list[np.ndarray]:
    """The best supported crossing first, then the best among the rays that it leaves."""
    points, sizes = _crossings(rays)
    if not len(points):
        return []
    support = np.maximum(1 - (misfits(rays, points, sizes) / REACH) ** 2, 0)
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


def misfits(rays: Rays, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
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


def one_or_two(rays: Rays) -> list[np.ndarray]:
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
