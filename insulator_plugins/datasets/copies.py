"""Finding the copies of a photo: identical, re-saved, resized, flipped or turned by quarter turns."""

import numpy as np
from PIL import Image
from scipy.fft import dctn
from scipy.spatial import KDTree

from insulator_plugins.terminal import progress

FINGERPRINT_SIDE = 32
FINGERPRINT_SOURCE_SIDE = 4 * FINGERPRINT_SIDE  # A coarser decoding would shift the fingerprint.

# In grey levels, between what crude resizing does to a photo and what tells CPLID's closest photos apart.
# The second limit separates photos that share all but a small object.
MAX_RMS_DIFFERENCE = 5
MAX_CELL_DIFFERENCE = 30

_FREQUENCIES = 4
_EIGHTH = np.triu_indices(FINGERPRINT_SIDE // 2)  # Flips and turns carry these cells to all the others.
_BUILD_COST = 50  # Indexing a square takes about as long as being handed this many that are not wanted.


def fingerprint(photo: Image.Image) -> bytes:
    """The photo in grey, squeezed into a small square."""
    return photo.convert("L").resize((FINGERPRINT_SIDE,) * 2, Image.Resampling.BILINEAR).tobytes()


def find_copies(fingerprints: list[bytes]) -> list[int]:
    """A number for each fingerprint, which its copies share, and the copies of those."""
    distinct = list(dict.fromkeys(fingerprints))
    squares = np.frombuffer(b"".join(distinct), np.uint8).reshape(-1, FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    ungrouped = _Ungrouped(squares)
    numbers: dict[bytes, int] = {}
    for first in progress(range(len(distinct)), "Finding copies"):
        members = [] if distinct[first] in numbers else ungrouped.take_copies_of(first)
        for member in members:
            numbers[distinct[member]] = first
            if member != first:
                members += ungrouped.take_copies_of(member)
    return [numbers[key] for key in fingerprints]


class _Ungrouped:
    """An index of the squares that are in no group yet. Taking them out keeps a hovering drone's frames quick."""

    def __init__(self, squares: np.ndarray) -> None:
        self._squares = squares
        self._signatures = np.array([_signature(square) for square in squares])
        self._is_free = np.ones(len(squares), bool)
        self._build_tree()

    def _build_tree(self) -> None:
        self._in_tree = np.flatnonzero(self._is_free)
        self._tree = KDTree(self._signatures[self._in_tree], balanced_tree=False)
        self._unwanted_hits = 0

    def take_copies_of(self, index: int) -> list[int]:
        if self._unwanted_hits > _BUILD_COST * len(self._in_tree):
            self._build_tree()
        hits = self._in_tree[self._tree.query_ball_point(self._signatures[index], MAX_CELL_DIFFERENCE, p=np.inf)]
        candidates = hits[self._is_free[hits]]
        self._unwanted_hits += len(hits) - len(candidates)
        copies = candidates[_are_copies(self._squares[index], self._squares[candidates])]
        self._is_free[copies] = False
        return copies.tolist()


def _signature(square: np.ndarray) -> np.ndarray:
    """Numbers that flips and turns leave alone, and that differ between copies by MAX_CELL_DIFFERENCE at most.

    Low frequencies tell scenes apart. A flip only changes their signs, a turn also transposes them, and the
    transform is orthonormal. The extremes among cells that trade places tell where a small object is.
    """
    low = np.abs(dctn(square.astype(float), norm="ortho")[:_FREQUENCIES, :_FREQUENCIES])
    scale = MAX_CELL_DIFFERENCE / (MAX_RMS_DIFFERENCE * FINGERPRINT_SIDE)
    frequencies = (low + low.T)[np.triu_indices(_FREQUENCIES)] / 2 * scale
    cells = np.array([view[_EIGHTH] for view in _views(square)])
    return np.concatenate([frequencies, cells.min(axis=0), cells.max(axis=0)], dtype=np.float32)


def _are_copies(square: np.ndarray, others: np.ndarray) -> np.ndarray:
    found = np.zeros(len(others), bool)
    for view in _views(square.astype(np.float32)):
        differences = np.abs(others - view)
        is_close = np.square(differences).mean(axis=(1, 2)) <= MAX_RMS_DIFFERENCE**2
        found |= is_close & (differences.max(axis=(1, 2)) <= MAX_CELL_DIFFERENCE)
        if found.all():
            break
    return found


def _views(square: np.ndarray) -> list[np.ndarray]:
    return [view for m in (square, square.T) for view in (m, m[::-1], m[:, ::-1], m[::-1, ::-1])]
