"""Telling a reference whose own photo is gone, and which met a namesake from another flight or split instead."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from insulator_plugins.datasets.reading.folder_names import places_in
from insulator_plugins.datasets.reading.photo_index import PhotoIndex, Reference, SearchOrigin
from insulator_plugins.datasets.samples import SPLITS
from insulator_plugins.spelling import name_key

Match = tuple[Reference, Path]


class _Fit(NamedTuple):
    """Of a photo's folder to an origin. Greater is better."""

    is_exact: bool
    route_matched: int
    parents_shared: int
    places_shared: int


def are_namesakes(matches: Sequence[Match], index: PhotoIndex) -> list[bool]:
    """For each reference and the photo that it found: whether that only shares the name of the photo it means."""
    fit_of = cache(lambda origin, folder: _fit(origin, folder, index))
    fits = [fit_of(reference.origin, photo.parent) for reference, photo in matches]
    neighbours_fit_better = _are_outdone(fits, [reference.origin for reference, _ in matches])
    folder_has_nearer_labels = _are_outdone(
        fits, [(photo.parent, reference.file.suffix.lower(), reference.is_file_name) for reference, photo in matches]
    )
    is_namesake = _lose_to_a_rival(matches, fits)
    for number, (reference, photo) in enumerate(matches):
        if fits[number].is_exact:
            continue
        wanted, found = _differing_places(reference.origin, photo.parent, index)
        # Names alone prove nothing: `checked/` may hold the labels of `monday/`.
        is_elsewhere = (
            folder_has_nearer_labels[number]
            or not wanted.isdisjoint(index.all_places)
            or not (wanted.isdisjoint(SPLITS) or found.isdisjoint(SPLITS))
        )
        is_namesake[number] |= neighbours_fit_better[number] or bool(wanted and found and is_elsewhere)
    return is_namesake


def _fit(origin: SearchOrigin, photo_folder: Path, index: PhotoIndex) -> _Fit:
    folder, route, hints = origin
    return _Fit(
        bool(route) and index.real_path(folder.joinpath(*route)) == index.real_path(photo_folder),
        _shared_start(route[::-1], photo_folder.parts[::-1]),
        _shared_start(folder.parts, photo_folder.parts),
        len({*index.places(folder), *places_in(route), *hints}.intersection(index.places(photo_folder))),
    )


def _shared_start(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _are_outdone(fits: list[_Fit], keys: Sequence[Hashable]) -> list[bool]:
    """Whether another fit with the same key is better."""
    best: dict[Hashable, _Fit] = {}
    for fit, key in zip(fits, keys, strict=True):
        best[key] = max(fit, best.get(key, fit))
    return [fit < best[key] for fit, key in zip(fits, keys, strict=True)]


def _differing_places(origin: SearchOrigin, photo_folder: Path, index: PhotoIndex) -> tuple[set[str], set[str]]:
    """The places that only the reference names, and those that only the photo's path does."""
    folder, route, hints = origin
    wanted = {*index.places(folder), *places_in(route), *(hint for hint in hints if hint in SPLITS)}
    found = set(index.places(photo_folder))
    return wanted - found, found.difference(wanted, hints)


def _lose_to_a_rival(matches: Sequence[Match], fits: list[_Fit]) -> list[bool]:
    """Where one file has `north/1.jpg` and `south/1.jpg`, one photo cannot be both. In a tie, it is neither."""
    scores: defaultdict[Hashable, dict[Hashable, tuple[_Fit, bool]]] = defaultdict(dict)
    paths = [(reference.origin.route, name_key(reference.name)) for reference, _ in matches]
    for (reference, photo), path, fit in zip(matches, paths, fits, strict=True):
        scores[reference.file, photo][path] = fit, path[1] == name_key(photo.name)
    winners = {}
    for key, rivals in scores.items():
        best = max(rivals.values())
        winners[key] = [path for path in rivals if rivals[path] == best]
    return [
        not fit.is_exact and winners[reference.file, photo] != [path]
        for (reference, photo), path, fit in zip(matches, paths, fits, strict=True)
    ]
