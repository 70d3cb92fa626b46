"""Finding the copies of a photo: identical, re-saved, resized, flipped or turned by quarter turns."""

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.fft import dctn
from scipy.spatial import KDTree

from insulator_plugins.datasets.samples import Sample

FINGERPRINT_SIDE = 32
FINGERPRINT_SOURCE_SIDE = 4 * FINGERPRINT_SIDE  # A coarser decoding would shift the fingerprint.

# In grey levels, between what crude resizing does to a photo and what tells CPLID's closest photos apart.
# The second limit separates photos that share all but a small object.
MAX_RMS_DIFFERENCE = 5
MAX_CELL_DIFFERENCE = 30

_FREQUENCIES = 4


def fingerprint(photo: Image.Image) -> bytes:
    """The photo in grey, squeezed into a small square."""
    return photo.convert("L").resize((FINGERPRINT_SIDE,) * 2, Image.Resampling.BILINEAR).tobytes()


def group_copies(samples: list[Sample]) -> list[list[Sample]]:
    """The samples in groups, each of one photo and its copies."""
    distinct = list(dict.fromkeys(sample.fingerprint for sample in samples))
    squares = np.frombuffer(b"".join(distinct), np.uint8).reshape(-1, FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    tree = KDTree([_signature(square) for square in squares])
    copies = DisjointSet(distinct)
    for i, square in enumerate(squares):
        near = tree.query_ball_point(tree.data[i], MAX_RMS_DIFFERENCE * FINGERPRINT_SIDE)
        for j in near:
            if j > i and not copies.connected(distinct[i], distinct[j]) and _are_copies(square, squares[j]):
                copies.merge(distinct[i], distinct[j])

    first_with_key: dict[str, bytes] = {}
    for sample in samples:
        if sample.group:
            copies.merge(first_with_key.setdefault(sample.group, sample.fingerprint), sample.fingerprint)

    groups: dict[bytes, list[Sample]] = {}
    for sample in samples:
        groups.setdefault(copies[sample.fingerprint], []).append(sample)
    return list(groups.values())


def _signature(square: np.ndarray) -> np.ndarray:
    """A few numbers that flips and turns leave alone, so that a tree can find the candidates.

    A flip only changes signs in the cosine transform, and a turn also transposes it. The transform is
    orthonormal, so signatures are never further apart than their squares, and no copy is missed.
    """
    low = np.abs(dctn(square.astype(float), norm="ortho")[:_FREQUENCIES, :_FREQUENCIES])
    return (low + low.T).ravel() / 2


def _are_copies(a: np.ndarray, b: np.ndarray) -> bool:
    views = np.array([view for m in (b, b.T) for view in (m, m[::-1], m[:, ::-1], m[::-1, ::-1])], np.float32)
    differences = np.abs(views - a).reshape(len(views), -1)
    rms = np.sqrt(np.square(differences).mean(axis=1))
    return bool(np.any((rms <= MAX_RMS_DIFFERENCE) & (differences.max(axis=1) <= MAX_CELL_DIFFERENCE)))
