"""Which samples show the same thing, and so must share a split."""

import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from insulator_plugins.datasets.copies import find_copies
from insulator_plugins.datasets.samples import Sample
from insulator_plugins.imaging.earth import Place, in_space
from insulator_plugins.spelling import name_key

Group = list[Sample]

NEAR_METRES = 25  # A drone stands about 10 m from a string.

_STEPS = 12  # Places are rounded to this share of "near", so that a hovering drone is few points.
# Roboflow's versions, our tiles, DOTA's tiles, and what augmentation scripts append.
_VERSION_MARK = re.compile(r"\.rf\..*|_x\d+_y\d+(_\d+)?$|__[\d.]+__\d+___\d+$|[_-]aug(mented)?([_\d-].*)?$")
_FORMER_SUFFIXES = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))+$")


def group_copies(samples: list[Sample]) -> list[Group]:
    """The samples in groups, each of one photo with its copies and the versions that are named after it."""
    originals = {original_name(sample) for sample in samples} - {None}
    names = [original_name(sample) or _plain_name(sample.path.stem) for sample in samples]
    return _join(
        [[sample] for sample in samples],
        find_copies([sample.fingerprint for sample in samples]),
        [name if name in originals else None for name in names],
    )


def group_scenes(copies: list[Group]) -> list[Group]:
    """Joins those groups that have shots of one place, whatever their dates, or that share a `Sample.group`."""
    samples = [sample for group in copies for sample in group]
    return _join(copies, _find_near_shots(samples), [sample.group or None for sample in samples])


def original_name(sample: Sample) -> str | None:
    """The photo that this one is a version of, if its name tells."""
    name, marks = _VERSION_MARK.subn("", name_key(sample.path.stem), count=1)
    return _plain_name(name) if marks else None


def _plain_name(stem: str) -> str:
    """Roboflow turns `pole (1).jpg` into `pole-1-_jpg`."""
    return "-".join(re.findall(r"[^\W_]+", _FORMER_SUFFIXES.sub("", name_key(stem))))


def _join(groups: list[Group], *keys: Sequence[Hashable]) -> list[Group]:
    """Each of `keys` has a key, or None, for every sample in turn. Groups that share a key become one."""
    owners = [number for number, group in enumerate(groups) for _ in group]
    joined = DisjointSet(range(len(groups)))
    for keys_of_a_kind in keys:
        first_owner: dict[Hashable, int] = {}
        for owner, key in zip(owners, keys_of_a_kind, strict=True):
            if key is not None:
                joined.merge(first_owner.setdefault(key, owner), owner)
    result: dict[int, Group] = {}
    for number, group in enumerate(groups):
        result.setdefault(joined[number], []).extend(group)
    return list(result.values())


def _find_near_shots(samples: Iterable[Sample]) -> list[int | None]:
    """A number for each sample with a position, which its neighbours share, and the neighbours of those."""
    shots = [_rounded_place(sample) for sample in samples]
    distinct = list(dict.fromkeys(filter(None, shots)))
    if not distinct:
        return [None] * len(shots)
    first, second = KDTree(distinct).query_pairs(_STEPS, output_type="ndarray").T
    links = coo_matrix((np.ones(len(first), bool), (first, second)), (len(distinct),) * 2)
    numbers = dict(zip(distinct, connected_components(links, directed=False)[1].tolist(), strict=True))
    return [numbers[shot] if shot else None for shot in shots]


def _rounded_place(sample: Sample) -> tuple[int, ...] | None:
    camera = sample.camera
    if camera is None or camera.latitude is None or camera.longitude is None:
        return None
    (place,) = in_space([Place(camera.latitude, camera.longitude)])
    return tuple(round(part / NEAR_METRES * _STEPS) for part in place)
