"""Tie points: spots of the ground or the tower that several photos show. No finding or label takes part."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from insulator_plugins.imaging.pose import Pose, positions

MIN_MATCHES = 15  # Of a pair of photos. Fewer can agree by chance.

_UPRIGHT_PIXELS, _UPRIGHT_FEATURES = 1400, 2500
_GROUND_PIXELS, _GROUND_FEATURES = 1200, 4000
_PARTNERS = 10  # Photos that each is matched with.
_MOST_TURN = 25  # Degrees that a feature may seem to turn between two photos: twice the worst compass error.
_MATCHES_KEPT = 40  # Of a pair. More only slow the adjustment.


class TiePoints(NamedTuple):
    """A row for each time that a point was seen, sorted by point."""

    points: np.ndarray  # (N,), numbered from 0
    photos: np.ndarray  # (N,), indices
    spots: np.ndarray  # (N, 2), as `Pose.directions` takes them


class _Features(NamedTuple):
    spots: np.ndarray  # (N, 2), in the photo
    pixels: np.ndarray  # (N, 2), in the picture that was searched
    angles: np.ndarray  # (N,), degrees
    descriptors: np.ndarray  # (N, 128), RootSIFT


def find_tie_points(pictures: Sequence[np.ndarray], poses: Sequence[Pose]) -> TiePoints:
    """Matches grey pictures, whose poses are roughly known, in two ways.

    As they were taken, neighbouring photos match over any terrain. Seen from above, open ground also matches between
    opposite sides of a tower.
    """
    upright = [_upright_features(picture) for picture in pictures]
    from_above = [_ground_features(picture, pose) for picture, pose in zip(pictures, poses, strict=True)]
    features = upright + from_above
    starts = np.cumsum([0, *(len(found.spots) for found in features)])
    matches = []
    for first, second in _pairs(poses):
        matches.append(_epipolar_matches(upright[first], upright[second]) + starts[[first, second]])
        matches.append(_ground_matches(from_above[first], from_above[second]) + starts[len(poses) :][[first, second]])
    photo_of = np.repeat(np.arange(len(features)) % len(poses), np.diff(starts))
    points, rows = _tracks([pair for pair in matches if len(pair) >= MIN_MATCHES], photo_of)
    return TiePoints(points, photo_of[rows], np.concatenate([found.spots for found in features])[rows])


def _pairs(poses: Sequence[Pose]) -> list[tuple[int, int]]:
    """Each photo with those that were taken nearest to it and look the most alike."""
    viewpoints = np.hstack([positions(poses, poses[0].place), [15 * pose.axes[:, 2] for pose in poses]])
    nearest = np.linalg.norm(viewpoints[:, None] - viewpoints, axis=2).argsort(axis=1, kind="stable")
    pairs = {(min(one, other), max(one, other)) for one, row in enumerate(nearest) for other in row[: _PARTNERS + 1]}
    return sorted(pair for pair in pairs if pair[0] != pair[1])


def _upright_features(picture: np.ndarray) -> _Features:
    scale = min(_UPRIGHT_PIXELS / max(picture.shape), 1)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return _sift(small, _UPRIGHT_FEATURES, None, np.linalg.inv(_spots_to_pixels(small)))


def _ground_features(picture: np.ndarray, pose: Pose) -> _Features:
    """In a view straight down, with north up. The ground's distance only scales that, so it need not be known."""
    dip, heading = np.radians([max(-pose.pitch, 30), pose.heading])
    east, north = np.array([np.sin(heading), np.cos(heading)]) / np.tan(dip)  # In heights above the ground.
    half = min(0.55 / (pose.focal * np.sin(dip)), 1.9)  # A little over the frame's half-width where it aims.
    step = 2 * half / _GROUND_PIXELS
    to_ground = np.array([[step, 0, east - half], [0, -step, north + half], [0, 0, -1]])
    to_spots = np.diag([pose.focal, pose.focal, 1]) @ pose.axes.T @ to_ground
    warp, size = _spots_to_pixels(picture) @ to_spots, (_GROUND_PIXELS, _GROUND_PIXELS)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    ground = cv2.warpPerspective(cv2.GaussianBlur(picture, (0, 0), 0.8), warp, size, flags=flags)
    shown = cv2.warpPerspective(np.full_like(picture, 255), warp, size, flags=flags)
    return _sift(ground, _GROUND_FEATURES, cv2.erode(shown, np.ones((9, 9), np.uint8)), to_spots)


def _spots_to_pixels(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape
    side = max(height, width)
    return np.array([[side, 0, (width - 1) / 2], [0, -side, (height - 1) / 2], [0, 0, 1]])


def _sift(picture: np.ndarray, count: int, mask: np.ndarray | None, to_spots: np.ndarray) -> _Features:
    keypoints, descriptors = cv2.SIFT.create(count, contrastThreshold=0.02).detectAndCompute(picture, mask)
    descriptors = descriptors if keypoints else np.zeros((0, 128), np.float32)
    pixels = np.reshape([keypoint.pt for keypoint in keypoints], (-1, 2))
    spots = np.c_[pixels, np.ones(len(pixels))] @ to_spots.T
    angles = np.array([keypoint.angle for keypoint in keypoints])
    rooted = np.sqrt(descriptors / np.maximum(descriptors.sum(1, keepdims=True), 1))
    return _Features(spots[:, :2] / spots[:, 2:], pixels, angles, rooted)


def _alike(one: _Features, other: _Features, ratio: float) -> np.ndarray:
    """(N, 2): features that are each other's nearest, by a margin, and are turned the same way."""
    if min(len(one.spots), len(other.spots)) < MIN_MATCHES:
        return np.zeros((0, 2), int)
    likeness = one.descriptors @ other.descriptors.T
    rows, best = np.arange(len(likeness)), likeness.argmax(1)
    highest = likeness[rows, best]
    is_mutual = highest >= likeness.max(0)[best]
    likeness[rows, best] = 0
    is_distinct = 1 - highest < ratio**2 * (1 - likeness.max(1))
    is_upright = np.abs((one.angles - other.angles[best] + 180) % 360 - 180) < _MOST_TURN
    return np.c_[rows, best][is_mutual & is_distinct & is_upright]


def _epipolar_matches(one: _Features, other: _Features) -> np.ndarray:
    pairs = _alike(one, other, ratio=0.8)
    if len(pairs) < 2 * MIN_MATCHES:  # Any seven fit, and a few more by chance.
        return pairs[:0]
    _, fits = cv2.findFundamentalMat(one.pixels[pairs[:, 0]], other.pixels[pairs[:, 1]], cv2.FM_RANSAC, 1.5, 0.999)
    return pairs[:0] if fits is None or fits.sum() < 2 * MIN_MATCHES else pairs[fits.ravel() > 0]


def _ground_matches(one: _Features, other: _Features) -> np.ndarray:
    """A rough shift and scale is found even if few matches are right. A plane at any slope then sorts those."""
    pairs = _alike(one, other, ratio=0.97)
    for estimate, pixels in ((cv2.estimateAffinePartial2D, 30), (cv2.findHomography, 4)):
        if len(pairs) < MIN_MATCHES:
            break
        ends = one.pixels[pairs[:, 0]], other.pixels[pairs[:, 1]]
        _, fits = estimate(*ends, method=cv2.RANSAC, ransacReprojThreshold=pixels, maxIters=5000)
        pairs = pairs[:0] if fits is None else pairs[fits.ravel() > 0]
    return pairs


def _tracks(matches: list[np.ndarray], photo_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Chains matches into points, and keeps some of each pair's. Returns each sighting's point and feature."""
    if not matches:
        return np.zeros(0, int), np.zeros(0, int)
    first, second = np.concatenate(matches).T
    _, track_of = connected_components(coo_matrix((np.ones(len(first)), (first, second)), (len(photo_of),) * 2), False)
    sightings, counts = np.unique(np.c_[track_of, photo_of], axis=0, return_counts=True)
    twice_in_a_photo = sightings[counts > 1, 0]
    random, is_kept, lengths = np.random.default_rng(0), np.zeros(len(track_of), bool), np.bincount(track_of)
    for pair in matches:
        tracks = random.permutation(np.setdiff1d(track_of[pair[:, 0]], twice_in_a_photo))
        # Only a point in three photos holds the distances between the cameras to one scale.
        is_kept[tracks[np.argsort(lengths[tracks] < 3, kind="stable")[:_MATCHES_KEPT]]] = True
    rows = np.flatnonzero(is_kept[track_of])
    rows = rows[track_of[rows].argsort(kind="stable")]
    return np.unique(track_of[rows], return_inverse=True)[1], rows
