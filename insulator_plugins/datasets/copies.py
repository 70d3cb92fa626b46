"""Finding the copies of a photo: identical, re-saved, resized, flipped or turned by quarter turns."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.fft import dctn
from scipy.spatial import KDTree

from insulator_plugins.terminal import progress

FINGERPRINT_SIDE = 32
FINGERPRINT_SOURCE_SIDE = 4 * FINGERPRINT_SIDE  # A coarser decoding would shift the fingerprint.

# In grey levels, between what crude resizing does to a photo and what tells CPLID's closest photos apart.
# The second limit separates photos that share all but a small object.
MAX_RMS_DIFFERENCE = 5
MAX_CELL_DIFFERENCE = 30

_FREQUENCIES = 6
_ABOVE_DIAGONAL = np.triu_indices(_FREQUENCIES, 1)
_EIGHTH = np.triu_indices(FINGERPRINT_SIDE // 2)  # Flips and turns carry these cells to all the others.

# These change only the speed.
_CROWD = 16
_ROUGHLY = 2
_FIRST_CELLS = 4


def fingerprint(photo: Image.Image) -> bytes:
    """The photo in grey, squeezed into a small square."""
    return photo.convert("L").resize((FINGERPRINT_SIDE,) * 2, Image.Resampling.BILINEAR).tobytes()


def find_copies(fingerprints: list[bytes]) -> list[int]:
    """A number for each fingerprint, which its copies share, and the copies of those.

    Each index below only leaves out what cannot be a copy, so the result is that of comparing every pair.
    """
    numbers = {key: number for number, key in enumerate(dict.fromkeys(fingerprints))}
    squares = np.frombuffer(b"".join(numbers), np.uint8).reshape(-1, FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    groups = DisjointSet(range(len(squares)))
    scenes = KDTree(np.array([_low_frequencies(square) for square in squares]).reshape(len(squares), -1))
    crowded = []
    for number in progress(range(len(squares)), "Finding copies"):
        near = _few_neighbours(scenes, number)
        if near is None:
            crowded.append(number)
        elif len(near):
            for copy in near[_are_copies(squares[number], squares[near])].tolist():
                groups.merge(number, copy)
    for first, copy in _copies_in_crowd(squares[crowded]) if crowded else ():
        groups.merge(crowded[first], crowded[copy])
    return [groups[numbers[key]] for key in fingerprints]


def _low_frequencies(square: np.ndarray) -> np.ndarray:
    """A few numbers that flips and turns leave alone, and that tell scenes apart.

    A flip only changes signs in the cosine transform, and a turn also transposes it. The transform is
    orthonormal, so these are never further apart than their squares.
    """
    low = np.abs(dctn(square.astype(float), norm="ortho")[:_FREQUENCIES, :_FREQUENCIES])
    mirrored = (low + low.T)[_ABOVE_DIAGONAL] / np.sqrt(2)
    return np.concatenate([low.diagonal(), mirrored]) / FINGERPRINT_SIDE


def _few_neighbours(scenes: KDTree, number: int) -> np.ndarray | None:
    """None if there are too many to compare one by one. A rough search, which is quick, mostly tells that."""
    reach = MAX_RMS_DIFFERENCE + 1e-6  # The search leaves out its bound.
    for roughness in (_ROUGHLY, 0):
        distances, near = scenes.query(scenes.data[number], _CROWD, eps=roughness, distance_upper_bound=reach)
        if np.isfinite(distances).all():
            return None
    return near[np.isfinite(distances) & (near != number)]


def _copies_in_crowd(squares: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs that link each group, among the many frames of one scene that a hovering drone takes."""
    index = _ByExtremeCells(squares)
    is_ungrouped = np.ones(len(squares), bool)
    for first in progress(range(len(squares)), "Comparing similar photos"):
        members = [first] if is_ungrouped[first] else []
        is_ungrouped[first] = False
        for member in members:
            yield first, member
            near = index.near(member, among=is_ungrouped)
            copies = near[_are_copies(squares[member], squares[near])]
            is_ungrouped[copies] = False
            members += copies.tolist()


class _ByExtremeCells:
    """The darkest and brightest of the cells that flips and turns exchange. They tell where a small object is.

    A tree is slow with so many numbers. Each is sorted by itself, and a search starts from its rarest value.
    """

    def __init__(self, squares: np.ndarray) -> None:
        cells = np.array([view[:, _EIGHTH[0], _EIGHTH[1]] for view in _views(squares)])
        self._extremes = np.hstack([cells.min(axis=0), cells.max(axis=0)]).astype(np.int16)
        self._orders = np.argsort(self._extremes.T, kind="stable").astype(np.int32)
        self._counts_below = np.array([np.searchsorted(np.sort(cell), np.arange(257)) for cell in self._extremes.T])

    def near(self, number: int, among: np.ndarray) -> np.ndarray:
        own = self._extremes[number]
        bounds = np.clip([own - MAX_CELL_DIFFERENCE, own + MAX_CELL_DIFFERENCE + 1], 0, 256)
        starts, ends = self._counts_below[np.arange(len(own)), bounds]
        rarest, *next_rarest = np.argsort(ends - starts)[:_FIRST_CELLS]
        near = self._orders[rarest, starts[rarest] : ends[rarest]]
        near = near[among[near]]
        for cell in next_rarest:
            near = near[np.abs(self._extremes[near, cell] - own[cell]) <= MAX_CELL_DIFFERENCE]
        return near[np.abs(self._extremes[near] - own).max(axis=1) <= MAX_CELL_DIFFERENCE]


def _are_copies(square: np.ndarray, others: np.ndarray) -> np.ndarray:
    found = np.zeros(len(others), bool)
    for view in _views(square.astype(np.int16)):
        if found.all():
            break
        differences = np.abs(others - view)
        close = np.flatnonzero(differences.max(axis=(1, 2)) <= MAX_CELL_DIFFERENCE)
        found[close] |= np.square(differences[close]).mean(axis=(1, 2)) <= MAX_RMS_DIFFERENCE**2
    return found


def _views(squares: np.ndarray) -> list[np.ndarray]:
    """The eight flips and turns of a square, or of a stack of them."""
    sides = (squares, squares.swapaxes(-1, -2))
    return [side[..., ::down, ::across] for side in sides for down in (1, -1) for across in (1, -1)]
