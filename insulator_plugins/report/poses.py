"""Refining the poses of a visit's photos from their previews, checking the outcome, and keeping it in the report."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np
from PIL import Image
from scipy.optimize import least_squares
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from insulator_plugins.files import Json
from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.pose import Pose, positions
from insulator_plugins.inference.results import PhotoResult
from insulator_plugins.report.bundle_adjustment import Adjustment, adjust
from insulator_plugins.report.store import ReportFolder, write_json
from insulator_plugins.report.tie_points import MIN_MATCHES, TiePoints, find_tie_points
from insulator_plugins.terminal import progress

POSES = "poses.json"

_ENOUGH_PHOTOS = 24  # Photos without findings are added up to this, since they tie the others together.
_MOST_PHOTOS = 300
_SMALLEST_PREVIEW = 600  # Pixels.
_OUTLIER = 3  # Standard deviations of a tie point's error.
_IMPLAUSIBLE = 5  # Standard deviations of a pose's correction.
_LEAST_FITTING = 0.7  # The share of a photo's tie points that must fit.
_GROUND_REACH = 50  # Metres from the cameras within which tie points may be the tower's ground.


def camera_poses(folder: ReportFolder, results: Iterable[PhotoResult]) -> dict[str, Pose]:
    """Of each photo that has one: refined if the report holds that, or else as it was recorded."""
    refined = {key: pose for visit in _stored_visits(folder).values() for key, pose in visit.items()}
    recorded = ((result, Pose.recorded(result.camera)) for result in results if result.width)
    return {result.photo: refined.get(_key(result), pose) for result, pose in recorded if pose}


def refine_poses(folder: ReportFolder, visits: Iterable[Sequence[PhotoResult]]) -> bool:
    """Stores refined poses for each visit that has findings to join, unless it has them. Says if any changed."""
    stored, chosen = _stored_visits(folder), {}
    for visit in visits:
        if photos := _worth_refining(visit):
            chosen[_digest(sorted(map(_key, photos)))] = photos
    if chosen.keys() == stored.keys():
        return False
    for name in progress([name for name in chosen if name not in stored], "Refining poses"):
        stored[name] = _refined_visit(folder, chosen[name])
    visits_json = {name: {key: asdict(pose) for key, pose in stored[name].items()} for name in chosen}
    write_json(folder.path / POSES, visits_json)
    return True


def refine(pictures: Sequence[np.ndarray], poses: Sequence[Pose]) -> dict[int, Pose]:
    """The refined poses of those grey pictures whose adjustment passes its checks, by their indices.

    Photos that share enough tie points form a block. A photo whose points do not fit, or whose correction is beyond
    belief, is taken out, and the others are adjusted again.
    """
    ties = find_tie_points(pictures, poses)
    while len((ties := _shared(ties)).points):
        adjusted = adjust(poses, ties)
        fits = adjusted.errors < _OUTLIER
        fitting, seen = (np.bincount(ties.photos, weights, len(poses)) for weights in (fits, None))
        doubts = np.maximum(adjusted.surprises / _IMPLAUSIBLE, (1 - fitting / seen.clip(1)) / (1 - _LEAST_FITTING))
        doubts[seen == 0] = 0
        if doubts.max() <= 1:
            return _blocks(adjusted, _rows(ties, fits), poses[0].place)
        ties = _rows(ties, ties.photos != doubts.argmax())
    return {}


def _rows(ties: TiePoints, kept: np.ndarray) -> TiePoints:
    return TiePoints(*(column[kept] for column in ties))


def _shared(ties: TiePoints) -> TiePoints:
    """Without the points that only one photo shows."""
    ties = _rows(ties, np.bincount(ties.points)[ties.points] > 1)
    return ties._replace(points=np.unique(ties.points, return_inverse=True)[1])


def _blocks(adjusted: Adjustment, ties: TiePoints, origin: Place) -> dict[int, Pose]:
    shape = len(adjusted.poses), len(adjusted.points)
    shows = coo_matrix((np.ones(len(ties.points)), (ties.photos, ties.points)), shape).tocsr()
    _, block_of = connected_components(shows @ shows.T >= MIN_MATCHES, directed=False)
    refined = {}
    for block in np.flatnonzero(np.bincount(block_of) > 1):
        members = np.flatnonzero(block_of == block).tolist()
        poses = [adjusted.poses[member] for member in members]
        cameras, name = positions(poses, origin), _digest(poses)
        plane = _ground_plane(adjusted.points[np.unique(shows[members].indices)], cameras)
        for member, pose, (east, north, _) in zip(members, poses, cameras, strict=True):
            ground = None if plane is None else tuple(np.round([plane @ (1, east, north), *plane[1:]], 3).tolist())
            refined[member] = replace(pose, block=name, ground=ground)
    return refined


def _ground_plane(points: np.ndarray, cameras: np.ndarray) -> np.ndarray | None:
    """Its altitude at the origin and its slopes. Cameras see past the tower's foot, so only even ground will do."""
    distances = np.linalg.norm(points[:, None, :2] - cameras[:, :2], axis=2).min(1)
    is_near = distances < _GROUND_REACH
    points, distances = points[is_near], distances[is_near]
    if len(points) < 2 * MIN_MATCHES:
        return None
    terms = np.c_[np.ones(len(points)), points[:, :2]]
    start = [np.percentile(points[:, 2], 25), 0, 0]
    fit = least_squares(lambda plane: points[:, 2] - terms @ plane, start, loss="cauchy", f_scale=0.5)
    is_on_it, is_low = np.abs(fit.fun) < 0.75, fit.fun < 8  # What is higher is steel, or trees.
    if is_on_it.sum() < max(0.85 * is_low.sum(), 2 * MIN_MATCHES) or distances[is_on_it].min() > _GROUND_REACH / 2:
        return None
    is_broad = np.linalg.eigvalsh(np.cov(points[is_on_it, :2].T)).min() > 4**2
    return fit.x if is_broad and np.hypot(*fit.x[1:]) < 0.7 else None


def _worth_refining(visit: Sequence[PhotoResult]) -> list[PhotoResult]:
    posed = sorted((result for result in visit if result.preview and Pose.recorded(result.camera)), key=_in_order)
    needed = np.flatnonzero([bool(result.defects) for result in posed])
    if not 2 <= len(needed) <= _MOST_PHOTOS:
        return []
    shots_away = np.abs(np.arange(len(posed))[:, None] - needed).min(1)
    return [posed[index] for index in sorted(shots_away.argsort(kind="stable")[: max(len(needed), _ENOUGH_PHOTOS)])]


def _refined_visit(folder: ReportFolder, results: Sequence[PhotoResult]) -> dict[str, Pose]:
    keys, pictures, poses = [], [], []
    for result in results:
        picture, pose = _grey_preview(folder, result), Pose.recorded(result.camera)
        if pose and picture is not None:
            keys.append(_key(result))
            pictures.append(picture)
            poses.append(pose)
    return {keys[index]: pose for index, pose in refine(pictures, poses).items()} if len(poses) > 1 else {}


def _grey_preview(folder: ReportFolder, result: PhotoResult) -> np.ndarray | None:
    """One that is missing, damaged or too small costs only its own photo's refinement."""
    if path := folder.picture(result.preview):
        with suppress(OSError), Image.open(path) as preview:
            return np.asarray(preview.convert("L")) if max(preview.size) >= _SMALLEST_PREVIEW else None
    return None


def _in_order(result: PhotoResult) -> tuple[str, str]:
    return result.camera.time or "", result.sha256 or ""


def _key(result: PhotoResult) -> str:
    """It outlasts a new name for the photo, but not a new reading of its camera."""
    camera = result.camera
    return _digest([result.sha256, camera.latitude, camera.longitude, camera.altitude, camera.heading, camera.pitch])


def _digest(parts: Sequence[object]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _stored_visits(folder: ReportFolder) -> dict[str, Mapping[str, Pose]]:
    """Nothing if the file is absent or damaged: the next run makes it again."""
    try:
        visits = json.loads((folder.path / POSES).read_bytes())
        return {name: {key: _pose_from_json(pose) for key, pose in visit.items()} for name, visit in visits.items()}
    except (FileNotFoundError, AttributeError, KeyError, TypeError, ValueError):
        return {}


def _pose_from_json(stored: Json) -> Pose:
    return replace(Pose(**stored), place=Place(*stored["place"]), ground=stored["ground"] and tuple(stored["ground"]))
