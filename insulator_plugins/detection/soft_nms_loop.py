"""Soft-NMS is sequential, so its loop runs in NumPy: a device is waited for once, and not for each box.

Boxes of different images or classes leave each other alone. Where few enough boxes touch, their pairs are listed, and
a round keeps every box that has no better neighbour: a batch then needs about ten rounds. Otherwise a step keeps the
best box of each group, in memory that is linear in the boxes. The two give the same result.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from insulator_plugins.imaging.detections import Detections

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Decay = Callable[[Floats], Floats]  # from overlaps to factors for the scores; NaN removes a box

MAX_PAIRS = 250_000  # about 20 MB


def search(found: Detections, images: Integers, decay: Decay, threshold: float, limit: int) -> tuple[Integers, Floats]:
    """The kept rows and their decayed scores: image by image, best first, and at most `limit` for each.

    Scores only fall, so boxes below an image's last kept score cannot matter: the best few are tried first.
    """
    counts = np.bincount(images)
    window = 4 * max(limit, 1)
    while True:
        floors = np.full(len(counts), threshold)
        for image in np.flatnonzero(counts > 2 * window):
            floors[image] = max(-np.partition(-found.scores[images == image], window)[window], threshold)
        rows = np.flatnonzero(found.scores >= floors[images])
        kept, scores = _suppress(found[rows], images[rows], decay, floors[images[rows]], limit)
        kept = rows[kept]
        if np.all((np.bincount(images[kept], minlength=len(counts)) >= limit) | (floors == threshold)):
            break
        window *= 4
    order = np.lexsort((kept, -scores, images[kept]))
    kept, scores, images = kept[order], scores[order], images[kept[order]]
    within_limit = np.arange(len(kept)) - images.searchsorted(images) < limit
    return kept[within_limit], scores[within_limit]


def _suppress(found: Detections, images: Integers, decay: Decay, floors: Floats, limit: int) -> tuple[Integers, Floats]:
    groups = np.unique(found.labels, return_inverse=True)[1] + images * len(found)
    order, reach = _sweep(found.boxes, groups)
    if reach.sum() > MAX_PAIRS:
        return _keep_best_of_groups(found, groups, decay, floors, limit)
    return _keep_local_bests(found.scores.copy(), *_neighbours(found.boxes, order, reach, decay), floors, limit)


def _sweep(boxes: Floats, groups: Integers) -> tuple[Integers, Integers]:
    """The rows in order of group and left edge, and how many of the following ones each can touch."""
    lefts, rights = (np.column_stack([groups, boxes[:, side]]).view(complex)[:, 0] for side in (0, 2))
    order = lefts.argsort(kind="stable")  # complex numbers sort by the real part, and then the imaginary one
    return order, (lefts[order].searchsorted(rights[order]) - np.arange(1, len(order) + 1)).clip(min=0)


def _neighbours(boxes: Floats, order: Integers, reach: Integers, decay: Decay) -> tuple[Integers, Integers, Floats]:
    """The earlier and the later row of each pair in which one would lower the other's score, and the factor."""
    left, top, right, bottom = np.ascontiguousarray(boxes[order].T)
    areas = (right - left) * (bottom - top)
    first = np.arange(len(order)).repeat(reach)
    second = np.arange(len(first)) + (np.arange(1, len(order) + 1) - (reach.cumsum() - reach)).repeat(reach)
    width = np.minimum(right.repeat(reach), right[second]) - left[second]
    height = np.minimum(bottom.repeat(reach), bottom[second]) - np.maximum(top.repeat(reach), top[second])
    near = ((width > 0) & (height > 0)).nonzero()[0]
    first, second, intersection = first[near], second[near], width[near] * height[near]
    factors = decay(intersection / (areas[first] + areas[second] - intersection))
    lowering = (factors != 1).nonzero()[0]
    first, second = order[first[lowering]], order[second[lowering]]
    return np.minimum(first, second), np.maximum(first, second), factors[lowering]


def _keep_local_bests(
    scores: Floats, earlier: Integers, later: Integers, factors: Floats, floors: Floats, limit: int
) -> tuple[Integers, Floats]:
    """Scores only fall, so a box that beats all its waiting neighbours has its final score."""
    waiting, kept = np.ones(len(scores), bool), np.zeros(len(scores), bool)
    for _ in range(limit):  # a round keeps at least each group's best
        is_earlier_better = scores[earlier] >= scores[later]
        worse = np.where(is_earlier_better, later, earlier)
        best = waiting.copy()
        best[worse] = False
        kept |= best
        lowered = best[earlier + later - worse].nonzero()[0]
        np.multiply.at(scores, worse[lowered], factors[lowered])
        waiting &= ~best & (scores >= floors)
        if not waiting.any():
            break
        still = (waiting[earlier] & waiting[later]).nonzero()[0]
        earlier, later, factors = earlier[still], later[still], factors[still]
    return kept.nonzero()[0], scores[kept]


def _keep_best_of_groups(
    found: Detections, groups: Integers, decay: Decay, floors: Floats, limit: int
) -> tuple[Integers, Floats]:
    rows = np.argsort(groups, kind="stable")
    left, top, right, bottom = found.boxes.T
    # With the first two negated, one minimum gives all four edges of an intersection.
    table = np.array([-left, -top, right, bottom, (right - left) * (bottom - top), found.scores, floors])[:, rows]
    kept, decayed = [rows[:0]], [floors[:0]]
    while len(rows) and len(kept) <= limit:
        table = np.ascontiguousarray(table)
        edges, (areas, scores, floors) = table[:4], table[4:]
        _, starts, sizes = np.unique(groups[rows], return_index=True, return_counts=True)
        group_of = np.repeat(np.arange(len(starts)), sizes)
        # Rows that are done stay, with a score of -1, until there are enough of them to be worth removing.
        while 2 * np.count_nonzero(alive := scores >= floors) > len(rows) and len(kept) <= limit:
            best = _best_of_each(scores, starts, sizes)
            chosen = best[alive[best]]
            kept.append(rows[chosen])
            decayed.append(scores[chosen])
            scores[best], alive[best] = -1, False
            leaders = edges[:, best]
            shared = np.minimum(edges, leaders if len(best) == 1 else leaders.repeat(sizes, axis=1))
            width, height = shared[:2] + shared[2:]
            near = (alive & (width > 0) & (height > 0)).nonzero()[0]
            intersection = width[near] * height[near]
            overlap = intersection / (areas[near] + areas[best[group_of[near]]] - intersection)
            scores[near] = np.fmax(scores[near] * decay(overlap), -1)
        table, rows = table[:, alive], rows[alive]
    return np.concatenate(kept), np.concatenate(decayed)


def _best_of_each(scores: Floats, starts: Integers, sizes: Integers) -> Integers:
    """The index of each group's highest score; of equal ones, the first."""
    if len(starts) == 1:
        return np.array([scores.argmax()])
    highest = (scores == np.maximum.reduceat(scores, starts).repeat(sizes)).nonzero()[0]
    return highest[highest.searchsorted(starts)]
