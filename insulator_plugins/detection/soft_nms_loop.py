"""Soft-NMS is sequential, so its loop runs in NumPy: a device is waited for once, and not for each box.

Boxes of different images or classes leave each other alone. All such groups take each step together, so a batch
needs no more steps than its busiest group.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from insulator_plugins.imaging.detections import Detections

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Decay = Callable[[Floats], Floats]  # from overlaps to factors for the scores; NaN removes a box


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
