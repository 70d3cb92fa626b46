"""Bundle adjustment: the poses and lenses under which tie points agree, with what the cameras recorded as priors.

The priors set the position, scale and north. They also choose between the two solutions that flat ground allows.
pycolmap, whose priors are positions alone, left lines of sight metres apart over such ground.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from insulator_plugins.imaging.pose import Pose, camera_axes, positions, undistorted
from insulator_plugins.report.tie_points import TiePoints

# Standard deviations. The unknowns are counted in these, so that each prior is a unit normal.
_POSE_ERROR = np.array([1, 1, 0.5, 6, 2, 2])  # East, north and up in metres; heading, pitch and roll in degrees.
_LENS_ERROR = np.array([0.07, 0.05])  # The focal length's logarithm, and the distortion.
_POINT_ERROR = np.array([1, 1, 0.2])  # Its direction's two tangents, and its inverse distance in 1/m.
_SPOT_ERROR = 0.0005  # In longer sides of the photo: under a pixel of the picture that was matched.

_USUAL_DISTANCE = 40  # Metres. Where each point starts.
# Tie points are trusted little at first, and then more and more, so that the poses drift from the recorded ones to the
# nearest solution. Trusted at once, flat ground can pull them to its mirror image.
_LOOSENESS = (300, 100, 30, 10, 3, 1)  # In spot errors.
_OUTLIER_SCALE = 1.5  # Of Cauchy's loss, in the same.
_STEPS = 25  # At each looseness, at most.


class Adjustment(NamedTuple):
    poses: list[Pose]
    surprises: np.ndarray  # For each pose: its largest correction, or its lens's, in standard deviations.
    errors: np.ndarray  # For each sighting: its reprojection error, in standard deviations.
    points: np.ndarray  # (N, 3), from the first recorded place. Not a number for one that is behind the cameras.


def adjust(poses: Sequence[Pose], ties: TiePoints) -> Adjustment:
    """Refines the poses by Levenberg-Marquardt. Photos with the same recorded focal length share a lens."""
    bundle = _Bundle(poses, ties)
    cameras, points = np.zeros(bundle.columns.max() + 1), np.zeros((ties.points.max() + 1, 3))
    for looseness in _LOOSENESS:
        damping, cost = 1.0, bundle.cost(cameras, points, looseness)
        for _ in range(_STEPS):
            moved = bundle.step(cameras, points, looseness, damping)
            gain = cost - bundle.cost(*moved, looseness)
            if gain > 0:
                (cameras, points), cost = moved, cost - gain
            if 0 <= gain < 3e-4 * cost:
                break
            damping *= 0.1 if gain > 0 else 30
    return bundle.outcome(cameras, points)


class _Bundle:
    """A point is a direction and an inverse distance from its first camera, which holds also without parallax."""

    def __init__(self, poses: Sequence[Pose], ties: TiePoints) -> None:
        self.poses, self.ties = poses, ties
        angles = [(pose.heading, pose.pitch, pose.roll) for pose in poses]
        self.recorded = np.hstack([positions(poses, poses[0].place), angles])
        self.focals = np.array([pose.focal for pose in poses])
        lenses = np.unique(self.focals, return_inverse=True)[1]
        own = np.arange(6 * len(poses)).reshape(-1, 6)
        self.columns = np.hstack([own, own.size + 2 * lenses[:, None] + [0, 1]])  # (photos, 8), into the unknowns

        first = np.unique(ties.points, return_index=True)[1]
        photos = ties.photos[first]
        self.anchors, self.anchor_axes = self.recorded[photos, :3], camera_axes(self.recorded[photos, 3:])
        self.start = np.c_[ties.spots[first] / self.focals[photos, None], np.full(len(first), 1 / _USUAL_DISTANCE)]

    def cameras(self, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each photo's six numbers of pose, its focal length and its distortion."""
        zoom, distortion = (changes[:, 6:] * _LENS_ERROR).T
        return self.recorded + changes[:, :6] * _POSE_ERROR, self.focals * np.exp(zoom), distortion

    def points(self, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's direction from its anchor, and its inverse distance."""
        points = self.start + changes * _POINT_ERROR
        return np.einsum("nij,nj->ni", self.anchor_axes, np.c_[points[:, :2], np.ones(len(points))]), points[:, 2:]

    def residuals(self, camera_changes: np.ndarray, point_changes: np.ndarray) -> np.ndarray:
        """(sightings, 2), in spot errors."""
        point, photo, spots = self.ties
        poses, focals, distortions = self.cameras(camera_changes)
        directions, nearness = self.points(point_changes)
        towards = directions[point] + nearness[point] * (self.anchors[point] - poses[photo, :3])
        seen = np.einsum("ni,nij->nj", towards, camera_axes(poses[:, 3:])[photo])
        expected = focals[photo, None] * seen[:, :2] / np.maximum(seen[:, 2:], 0.01)
        return (expected - undistorted(spots, distortions[photo, None])) / _SPOT_ERROR

    def cost(self, cameras: np.ndarray, points: np.ndarray, looseness: float) -> float:
        squares = (self.residuals(cameras[self.columns], points) ** 2).sum(1)
        misfit = _OUTLIER_SCALE**2 * np.log1p(squares / (looseness * _OUTLIER_SCALE) ** 2).sum()
        return misfit + (cameras**2).sum() + (points**2).sum()

    def step(
        self, cameras: np.ndarray, points: np.ndarray, looseness: float, damping: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """One damped Gauss-Newton step, with the points eliminated by the Schur complement."""
        own, nudge = cameras[self.columns], 1e-6
        residuals = self.residuals(own, points)
        weights = (looseness**2 + (residuals**2).sum(1, keepdims=True) / _OUTLIER_SCALE**2) ** -0.5

        def jacobian(nudged: list[np.ndarray], columns: np.ndarray, width: int) -> sparse.csr_matrix:
            slopes = np.stack([(other - residuals) * weights / nudge for other in nudged], axis=2)
            row_starts = np.arange(residuals.size + 1) * len(nudged)
            return sparse.csr_matrix(
                (slopes.ravel(), columns.repeat(2, 0).ravel(), row_starts), (residuals.size, width)
            )

        # A sighting depends on one camera and one point, so one nudge of them all gives a column of each.
        nudged = [self.residuals(own + nudge * unit, points) for unit in np.eye(8)]
        by_camera = jacobian(nudged, self.columns[self.ties.photos], cameras.size)
        nudged = [self.residuals(own, points + nudge * unit) for unit in np.eye(3)]
        by_point = jacobian(nudged, 3 * self.ties.points[:, None] + np.arange(3), points.size)

        weighted = (residuals * weights).ravel()
        camera_slope, point_slope = by_camera.T @ weighted + cameras, by_point.T @ weighted + points.ravel()
        blocks = (by_point.T @ by_point + (1 + damping) * sparse.identity(points.size)).tobsr((3, 3))
        inverse = sparse.bsr_matrix((np.linalg.inv(blocks.data), blocks.indices, blocks.indptr)).tocsr()
        coupling = by_camera.T @ by_point
        reduced = (by_camera.T @ by_camera - coupling @ inverse @ coupling.T).toarray()
        reduced += (1 + damping) * np.eye(cameras.size)
        camera_step = np.linalg.solve(reduced, coupling @ (inverse @ point_slope) - camera_slope)
        point_step = -inverse @ (point_slope + coupling.T @ camera_step)
        return cameras + camera_step, points + point_step.reshape(-1, 3)

    def outcome(self, cameras: np.ndarray, points: np.ndarray) -> Adjustment:
        changes, origin = cameras[self.columns], self.poses[0].place
        poses = []
        for pose, numbers, focal, distortion in zip(self.poses, *self.cameras(changes), strict=True):
            east, north, altitude, heading, pitch, roll = numbers.round(3).tolist()
            pose = replace(pose, place=origin.moved(east, north), altitude=altitude)
            pose = replace(pose, heading=heading, pitch=pitch, roll=roll)
            poses.append(replace(pose, focal=round(float(focal), 5), distortion=round(float(distortion), 5)))
        directions, nearness = self.points(points)
        places = self.anchors + directions / np.where(nearness > 0, nearness, np.nan)
        errors = np.linalg.norm(self.residuals(changes, points), axis=1)
        return Adjustment(poses, np.abs(changes).max(1), errors, places)
