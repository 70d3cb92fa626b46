"""Sharing groups out among train, val and test, so that a photo keeps its split when others are added.

A group's split therefore depends on that group alone. The shares are met on average, and not exactly.
"""

import hashlib
from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate, chain

from insulator_plugins.datasets.grouping import NEAR_METRES, Group, original_name
from insulator_plugins.datasets.samples import SPLITS, Remarks, Sample, Splits
from insulator_plugins.errors import InsulatorError

Shares = Mapping[str, float]
GroupsBySplit = dict[str, list[Group]]

DEFAULT_SHARES: Shares = {"train": 8, "val": 1, "test": 1}
_TOO_FEW = (
    "There are too few different photos to fill both train and val. Copies count as one photo, and so do shots "
    f"taken within {NEAR_METRES} m of one another, on any day. Add photos of other towers, or "
    "sort these into train/ and val/ folders and give --keep-split."
)


def split_groups(groups: list[Group], shares: Shares | None, keep_split: bool, remarks: Remarks) -> tuple[Splits, str]:
    """The splits that have photos, and a sentence on how they came about.

    Without `shares`, the source's own split is followed as far as it does not leak, or with `keep_split`
    even where it does.
    """
    in_source = {_source_split(sample) for group in groups for sample in group}
    has_split = "train" in in_source and len(in_source) > 1
    if keep_split and not has_split:
        raise InsulatorError("--keep-split was given, but the source has no split to keep.")
    if shares or not has_split:
        shares = shares or DEFAULT_SHARES
        splits = _split_anew(groups, shares, remarks)
        account = f"Split {':'.join(f'{share:g}' for share in shares.values())}"
        account += ", in place of the source's split." if has_split else "."
    else:
        splits, account = _follow_source(groups, keep_split, remarks)
    if not (splits["train"] and splits["val"]):
        raise InsulatorError(_TOO_FEW)
    return {name: sorted(chain(*splits[name]), key=lambda s: s.path) for name in SPLITS if splits[name]}, account


def _source_split(sample: Sample) -> str:
    return sample.source_splits[0] if sample.source_splits else "train"


def _follow_source(groups: list[Group], keep_split: bool, remarks: Remarks) -> tuple[GroupsBySplit, str]:
    splits: GroupsBySplit = {split: [] for split in SPLITS}
    leaks = 0
    for group in groups:
        is_leak = len({split for sample in group for split in sample.source_splits}) > 1
        leaks += is_leak
        for sample in group:
            if is_leak:
                remarks.note(sample.path, "the source has this photo, or others of its group, in several splits")
            elif not sample.source_splits:
                remarks.note(sample.path, "in none of the source's splits, so it joins its group, or else train")
        if keep_split and is_leak:
            for split in set(map(_source_split, group)):
                splits[split].append([sample for sample in group if _source_split(sample) == split])
        else:
            splits[_source_split(_original([s for s in group if s.source_splits] or group))].append(group)

    account = "Kept the source's split."
    if leaks:
        account = f"The source's split leaks: {leaks:,} of its groups of photos are in several splits. "
        account += "Kept it as it is." if keep_split else "Each is now in one split."
    if not splits["val"]:  # Both hosts choose their best weights on val, so test must not stand in for it.
        splits = {**_split_anew(splits["train"], {**DEFAULT_SHARES, "test": 0}, remarks), "test": splits["test"]}
        account += " It had no val, which is taken from train."
    elif not splits["train"] and leaks:
        _fill(splits, "train", remarks)
    return splits, account


def _split_anew(groups: list[Group], shares: Shares, remarks: Remarks) -> GroupsBySplit:
    ends = list(accumulate(shares.get(split, 0) for split in SPLITS))
    splits: GroupsBySplit = {split: [] for split in SPLITS}
    for group in groups:
        split, *alone = (SPLITS[bisect(ends, _draw(sample) * ends[-1])] for sample in (_original(group), *group))
        splits[split].append(group)
        for sample, own_split in zip(group, alone, strict=True):
            if own_split != split:
                remarks.note(sample.path, "goes with its group; without that group it would be in another split")
    for split in SPLITS:
        if shares.get(split) and not splits[split]:
            _fill(splits, split, remarks)
    return splits


def _fill(splits: GroupsBySplit, empty: str, remarks: Remarks) -> None:
    """Moves one group to an empty split, if one can be spared. For test, train never gives up a class."""
    in_train = Counter(name for group in splits["train"] for name in _classes(group))
    offers = [
        (donor == "train" and any(in_train[name] == 1 for name in _classes(group)), donor, group)
        for donor, groups in splits.items()
        if len(groups) > 1 or (donor == "test" and empty != "test")
        for group in groups
    ]
    if not offers:
        return
    costs_class, donor, group = min(offers, key=lambda offer: (offer[0], len(offer[2]), _draw(_original(offer[2]))))
    if not (costs_class and empty == "test"):
        splits[donor].remove(group)
        splits[empty].append(group)
        for sample in group:
            remarks.note(sample.path, f"moved to {empty}, which would be empty; it may move back when photos are added")


def _classes(group: Group) -> set[str]:
    return {box.name for sample in group for box in sample.boxes}


def _original(group: Group) -> Sample:
    """The sample that was most likely there first. A copy tends to lose its time and size, and gain a longer name."""

    def lateness(sample: Sample) -> tuple[object, ...]:
        time, name = sample.camera and sample.camera.time, sample.path.name
        return bool(original_name(sample)), not time, time or "", -sample.width * sample.height, len(name), name

    return min(group, key=lateness)


def _draw(sample: Sample) -> float:
    """A number from 0 to 1 that looks random, and is the same wherever and whenever the photo is prepared.

    As far as can be, it is also the same for what may join the photo later: its versions, and other shots
    of its place. Of its metadata, only the position counts.
    """
    camera = sample.camera
    if camera and camera.latitude is not None and camera.longitude is not None:
        key = f"{camera.latitude:.3f} {camera.longitude:.3f}"  # About 100 m.
    else:
        key = original_name(sample) or sample.pixel_checksum or sample.path.name
    return int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()[:4], "big") / 2**32
