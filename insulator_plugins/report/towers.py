"""Which tower each photo shows: the listed one that it looks at, or else a cluster of such places, or its folder."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place, in_space, middle
from insulator_plugins.report.store import write_json
from insulator_plugins.report.tower_files import ListedTower
from insulator_plugins.spelling import name_key

TOWER_LIST = "towers.json"

# Metres.
ON_A_TOWER = 20  # From a tower's listed position to its strings: a crossarm, a string and the error of GPS.
_AT_A_TOWER = 35  # The same, with the error of a rough list.
_STANDOFF, _FARTHEST_STANDOFF = 12, 30  # From a drone to what it shoots at 24 mm, and with any zoom.
_REACH, _FARTHEST_REACH = 40, 80  # How far ahead that may be, likewise.
_AROUND = 75  # From a camera that does not say where it looks.
_GAP = 35  # Between the places that the shots of one tower aim at.
_WIDTH = 120  # Of a cluster. Shots at intervals along a line would otherwise be one tower.
_CELL = 5  # Shots this close are clustered as one, which keeps hovering cheap.

_NEW_VISIT = timedelta(hours=1)  # GPS and barometer drift by metres between visits.
_NAMES = "tower_names.json"


@dataclass(frozen=True)
class Tower:
    """A tower, with the names of the photos that belong to it."""

    name: str
    grouped_by: Literal["list", "gps", "folder", "reviewer"]
    place: Place | None  # The listed one, or the middle of the cameras.
    photos: list[str] = field(default_factory=list)
    line: str | None = None  # These three are as the list has them.
    voltage: str | None = None
    asset_id: str | None = None


class ListedTowers:
    """A list of towers, which may be empty, to look places up in."""

    def __init__(self, towers: Mapping[str, ListedTower]) -> None:
        self.towers, self._names = towers, list(towers)
        self._index = KDTree(in_space([tower.place for tower in towers.values()]))

    def at(self, place: Place, within: float = _AT_A_TOWER) -> str | None:
        """The nearest, if it is near enough."""
        distance, index = self._index.query(in_space([place])[0], distance_upper_bound=within)
        return self._names[index] if math.isfinite(distance) else None

    def in_view(self, camera: Camera, place: Place) -> str | None:
        """The one that is nearest to the line of sight, and to the camera. One behind another counts less."""
        if camera.heading is None:
            return self.at(place, _AROUND)
        ahead, reach = _ahead(camera), _level_distance(camera, _REACH, _FARTHEST_REACH)
        costs = {}
        for index in sorted(self._index.query_ball_point(in_space([place])[0], reach + _AT_A_TOWER)):
            offset = np.array(place.offset_to(self.towers[self._names[index]].place))
            aside = math.dist(offset, ahead * np.clip(offset @ ahead, 0, reach))
            if aside <= _AT_A_TOWER:
                costs[self._names[index]] = aside + math.hypot(*offset) / 2
        return min(costs, key=costs.__getitem__, default=None)


def group_photos(
    cameras: Mapping[str, Camera],
    listed: ListedTowers,
    subjects: Mapping[str, Place] | None = None,
    known_names: Mapping[str, Place] | None = None,
) -> list[Tower]:
    """Every listed tower, even one without photos, and then the others. Each photo is in one.

    `subjects` has the position of a defect in some photos. A cluster at one of `known_names` keeps that name.
    """
    towers = {name: Tower(name, "list", one.place, [], *one[2:]) for name, one in listed.towers.items()}
    unlisted = {}
    for photo, (name, aim) in _aims(cameras, listed, subjects or {}).items():
        if name:
            towers[name].photos.append(photo)
        else:
            unlisted[photo] = aim
    clusters = _clusters(unlisted)
    places = [middle([place_of(cameras[photo]) or unlisted[photo] for photo in photos]) for photos in clusters]
    names = _cluster_names(places, "Unlisted" if listed.towers else "Tower", known_names or {}, taken=towers)
    for name, place, photos in zip(names, places, clusters, strict=True):
        towers[name] = Tower(name, "gps", place, photos)
    listed_names = {name_key(name): name for name in listed.towers}
    for folder, photos in _folders([photo for photo in cameras if not place_of(cameras[photo])]).items():
        name = listed_names.get(name_key(folder.name)) or _unused(str(folder) if folder.name else "No position", towers)
        towers.setdefault(name, Tower(name, "folder", None)).photos.extend(photos)
    return list(towers.values())


def group_visits(cameras: Mapping[str, Camera], listed: ListedTowers) -> list[list[str]]:
    """Photos of one place and time, whose views can be joined. Towers that stand side by side are one place."""
    aims = _aims(cameras, listed, {})
    places = {photo: listed.towers[name].place if name else aim for photo, (name, aim) in aims.items()}
    visits = defaultdict(list)
    for number, photos in enumerate(_clusters(places)):
        visit, last = 0, datetime.min
        for clock, photo in sorted(((cameras[photo].time or "")[:19], photo) for photo in photos):
            if clock:  # Those without a time come first, and are a visit of their own.
                time = datetime.fromisoformat(clock)
                visit, last = visit + (time - last > _NEW_VISIT), time
            visits[number, visit].append(photo)
    return list(visits.values())


def with_moved_photos(towers: list[Tower], moved: Mapping[str, str], cameras: Mapping[str, Camera]) -> list[Tower]:
    """After a reviewer has moved photos, each to the tower of a name. A name that is new makes a tower."""
    arrivals = defaultdict(list)
    for photo in filter(moved.__contains__, cameras):
        arrivals[moved[photo]].append(photo)
    result = []
    for tower in towers:
        photos = [photo for photo in tower.photos if photo not in moved] + arrivals.pop(tower.name, [])
        if photos or tower.grouped_by == "list":
            result.append(replace(tower, photos=photos))
    for name, photos in arrivals.items():
        places = [place for photo in photos if (place := place_of(cameras[photo]))]
        result.append(Tower(name, "reviewer", middle(places) if places else None, photos))
    return result


def store_towers(report: Path, towers: Mapping[str, ListedTower]) -> None:
    write_json(report / TOWER_LIST, dict(towers))


def stored_towers(report: Path) -> ListedTowers:
    try:
        stored = json.loads((report / TOWER_LIST).read_bytes())
        return ListedTowers({name: ListedTower(*tower) for name, tower in stored.items()})
    except FileNotFoundError:
        return ListedTowers({})
    except (AttributeError, TypeError, ValueError) as error:
        raise InsulatorError(f"{report / TOWER_LIST} is damaged. Give --towers again, or remove it.") from error


def store_names(report: Path, towers: Iterable[Tower]) -> None:
    """A work order may be out with a cluster's name on it, so that is never given to another."""
    names = stored_names(report) | {tower.name: tower.place for tower in towers if tower.grouped_by == "gps"}
    if names:
        write_json(report / _NAMES, names)


def stored_names(report: Path) -> dict[str, Place]:
    """Before version 3, only the map layer held them."""
    with suppress(FileNotFoundError, AttributeError, LookupError, TypeError, ValueError):
        if (report / _NAMES).exists():
            return {name: Place(*map(float, at)) for name, at in json.loads((report / _NAMES).read_bytes()).items()}
        rows = [feature["properties"] for feature in json.loads((report / "towers.geojson").read_bytes())["features"]]
        clusters = (row for row in rows if row["grouped_by"] == "gps")
        return {row["tower"]: Place(float(row["latitude"]), float(row["longitude"])) for row in clusters}
    return {}


def place_of(camera: Camera) -> Place | None:
    return None if camera.latitude is None or camera.longitude is None else Place(camera.latitude, camera.longitude)


def _aims(
    cameras: Mapping[str, Camera], listed: ListedTowers, subjects: Mapping[str, Place]
) -> dict[str, tuple[str | None, Place]]:
    """For each photo with a position, in the order flown: its listed tower, if any, and the place that it shows."""
    in_time_order = sorted(cameras, key=lambda photo: cameras[photo].time or "~")
    places = {photo: place for photo in in_time_order if (place := place_of(cameras[photo]))}
    guesses = {}
    for photo, place in places.items():
        standoff = _level_distance(cameras[photo], _STANDOFF, _FARTHEST_STANDOFF)
        guesses[photo] = place.moved(*(standoff * _ahead(cameras[photo])).tolist())
    aims = {}
    for photos in _clusters(guesses):
        centre = _circled([(places[photo], cameras[photo]) for photo in photos]) if listed.towers else None
        for photo in photos:
            subject = subjects.get(photo) or centre
            name = listed.at(subject) if subject else listed.in_view(cameras[photo], places[photo])
            aims[photo] = name, subjects.get(photo, guesses[photo])
    return {photo: aims[photo] for photo in places}


def _ahead(camera: Camera) -> np.ndarray:
    """East and north, of length 1. Without a heading, of length 0."""
    if camera.heading is None:
        return np.zeros(2)
    return np.array([math.sin(math.radians(camera.heading)), math.cos(math.radians(camera.heading))])


def _level_distance(camera: Camera, at_24_mm: float, most: float) -> float:
    zoom = max((camera.focal_length or 24) / 24, 1)
    return min(at_24_mm * zoom, most) * math.cos(math.radians(camera.pitch or 0))


def _circled(shots: list[tuple[Place, Camera]]) -> Place | None:
    """Where the headings meet, if all the shots were taken from around one thing."""
    if len(shots) < 3 or any(camera.heading is None for _, camera in shots):
        return None
    origin = shots[0][0]
    starts = np.array([origin.offset_to(place) for place, _ in shots])
    aheads = np.array([_ahead(camera) for _, camera in shots])
    across = np.eye(2) - aheads[:, :, None] * aheads[:, None, :]
    if np.linalg.eigvalsh(across.mean(0)).min() < 0.1:  # They differ by less than about 40 degrees.
        return None
    centre = np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, starts))
    depths = ((centre - starts) * aheads).sum(1)
    misses = np.linalg.norm(centre - starts - depths[:, None] * aheads, axis=1)
    return origin.moved(*centre.tolist()) if depths.min() > 0 and misses.max() < ON_A_TOWER / 2 else None


def _cluster_names(places: list[Place], word: str, known: Mapping[str, Place], taken: Iterable[str]) -> list[str]:
    """Each known name goes to the cluster nearest to it. The others get new numbers, in the order flown."""
    taken = set(taken)
    old = [name for name in known if name.startswith(word) and name not in taken]
    indexes = KDTree(in_space(places)), KDTree(in_space([known[name] for name in old]))
    near = indexes[0].sparse_distance_matrix(indexes[1], _WIDTH / 2, output_type="ndarray")
    names: dict[int, str] = {}
    for cluster, earlier, _ in np.sort(near, order="v").tolist():
        if cluster not in names and old[earlier] not in taken:
            names[cluster] = old[earlier]
            taken.add(old[earlier])
    new = (name for number in count(1) if (name := f"{word} {number}") not in taken and name not in known)
    return [names.get(cluster) or next(new) for cluster in range(len(places))]


def _unused(name: str, towers: Mapping[str, Tower]) -> str:
    return _unused(f"{name} (other)", towers) if name in towers else name


def _folders(photos: list[str]) -> dict[PurePosixPath, list[str]]:
    folders = defaultdict(list)
    for photo in photos:
        folders[PurePosixPath(photo).parent].append(photo)
    return folders


def _clusters(places: dict[str, Place]) -> list[list[str]]:
    if not places:
        return []
    cells, cell_of = np.unique(np.round(in_space(list(places.values())) / _CELL) * _CELL, axis=0, return_inverse=True)
    cluster_of = {cell: number for number, members in enumerate(_close_sets(cells)) for cell in members}
    clusters = defaultdict(list)
    for photo, cell in zip(places, cell_of.ravel(), strict=True):
        clusters[cluster_of[cell]].append(photo)
    return list(clusters.values())


def _close_sets(points: np.ndarray) -> Iterator[np.ndarray]:
    first, second = KDTree(points).query_pairs(_GAP, output_type="ndarray").T
    count, labels = connected_components(coo_matrix((np.ones(len(first)), (first, second)), (len(points),) * 2), False)
    for label in range(count):
        yield from _narrow_sets(np.flatnonzero(labels == label), points)


def _narrow_sets(chain: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    if len(chain) > 2000:  # Linkage needs every distance, so a long corridor is halved first.
        along = points[chain, np.ptp(points[chain], axis=0).argmax()]
        for half in np.array_split(chain[along.argsort()], 2):
            yield from _narrow_sets(half, points)
        return
    parts = fcluster(linkage(points[chain], "complete"), _WIDTH, "distance") if len(chain) > 1 else np.ones(1)
    yield from (chain[parts == part] for part in np.unique(parts))
