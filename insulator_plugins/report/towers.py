"""Photos into towers: by the nearest listed one, or else by GPS clusters, or else by folder."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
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
from insulator_plugins.spelling import name_key

TOWER_LIST = "towers.json"

# Metres.
MAX_DISTANCE = 300  # From a listed tower: half of a long span.
_GAP = 35  # Between the shots of one tower.
_WIDTH = 120  # Of a cluster. Shots at intervals along a line would otherwise be one tower.
_CELL = 5  # Shots this close are clustered as one, which keeps hovering cheap.


@dataclass(frozen=True)
class Tower:
    """A tower, with the names of the photos that belong to it."""

    name: str
    grouped_by: Literal["list", "gps", "folder", "reviewer"]
    place: Place | None  # The listed one, or the middle of the cameras.
    photos: list[str] = field(default_factory=list)


def group_photos(cameras: Mapping[str, Camera], listed: Mapping[str, Place]) -> list[Tower]:
    """Every listed tower, even one without photos, and then the others. Each photo is in one."""
    towers = {name: Tower(name, "list", place) for name, place in listed.items()}
    in_time_order = sorted(cameras, key=lambda photo: cameras[photo].time or "~")  # Later flights get later numbers.
    places = {photo: place for photo in in_time_order if (place := place_of(cameras[photo]))}
    if listed and places:
        names = list(listed)
        distances, nearest = KDTree(in_space(list(listed.values()))).query(in_space(list(places.values())))
        for photo, distance, index in zip(list(places), distances, nearest, strict=True):
            if distance <= MAX_DISTANCE:
                towers[names[index]].photos.append(photo)
                del places[photo]
    for number, photos in enumerate(_clusters(places), 1):
        name = _unused(f"Unlisted {number}" if listed else f"Tower {number}", towers)
        towers[name] = Tower(name, "gps", middle([places[photo] for photo in photos]), photos)
    listed_names = {name_key(name): name for name in listed}
    for folder, photos in _folders([photo for photo in cameras if not place_of(cameras[photo])]).items():
        name = listed_names.get(name_key(folder.name)) or _unused(str(folder) if folder.name else "No position", towers)
        towers.setdefault(name, Tower(name, "folder", None)).photos.extend(photos)
    return list(towers.values())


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


def store_towers(report: Path, towers: dict[str, Place]) -> None:
    write_json(report / TOWER_LIST, towers)


def stored_towers(report: Path) -> dict[str, Place]:
    try:
        return {name: Place(*place) for name, place in json.loads((report / TOWER_LIST).read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (AttributeError, TypeError, ValueError) as error:
        raise InsulatorError(f"{report / TOWER_LIST} is damaged. Give --towers again, or remove it.") from error


def place_of(camera: Camera) -> Place | None:
    return None if camera.latitude is None or camera.longitude is None else Place(camera.latitude, camera.longitude)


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
