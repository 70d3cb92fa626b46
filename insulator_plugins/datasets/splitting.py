"""Sharing groups of copies out among train, val and test."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping

from insulator_plugins.datasets.samples import SPLITS, Remarks, Sample, Splits
from insulator_plugins.errors import InsulatorError
from insulator_plugins.spelling import name_key

Group = list[Sample]
Shares = Mapping[str, float]

DEFAULT_SHARES: Shares = {"train": 8, "val": 1, "test": 1}
_ANY_PHOTO = ""  # Treated as a class of every photo, so that no split stays empty.


def split_groups(groups: list[Group], shares: Shares | None, keep_split: bool, remarks: Remarks) -> tuple[Splits, str]:
    """The splits that have photos, and a sentence on how they came about.

    Without `shares`, the source's own split is followed as far as it does not leak, or with `keep_split`
    even where it does.
    """
    sizes = Counter(_source_split(sample) for group in groups for sample in group)
    has_split = "train" in sizes and len(sizes) > 1
    if keep_split and not has_split:
        raise InsulatorError("--keep-split was given, but the source has no split to keep.")
    if shares or not has_split:
        shares = shares or DEFAULT_SHARES
        splits = _share_out(groups, shares, {})
        account = f"Split {':'.join(f'{share:g}' for share in shares.values())}"
        account += ", in place of the source's split." if has_split else "."
    else:
        splits, account = _follow_source(groups, sizes, keep_split, remarks)
    if not (splits.get("train") and splits.get("val")):
        raise InsulatorError("There are too few different photos to fill both train and val.")
    return {name: sorted(splits[name], key=lambda s: s.path) for name in SPLITS if splits.get(name)}, account


def _source_split(sample: Sample) -> str:
    return sample.source_splits[0] if sample.source_splits else "train"


def _follow_source(groups: list[Group], sizes: Counter[str], keep_split: bool, remarks: Remarks) -> tuple[Splits, str]:
    settled: dict[str, list[Group]] = defaultdict(list)
    loose = []
    leaks = 0
    for group in groups:
        claims = [split for split in SPLITS if any(split in sample.source_splits for sample in group)]
        for sample in group:
            if len(claims) > 1:
                remarks.note(sample.path, "the source has this photo, or copies of it, in several splits")
            elif not sample.source_splits:
                remarks.note(sample.path, "in none of the source's splits, so it joins train or its copies")
        leaks += len(claims) > 1
        if len(claims) < 2:
            settled[claims[0] if claims else "train"].append(group)
        elif keep_split:
            for sample in group:
                settled[_source_split(sample)].append([sample])
        else:
            loose.append(group)

    account = "Kept the source's split."
    if leaks:
        account = f"The source's split leaks: {leaks:,} of its different photos are in several splits. "
        account += "Kept it as it is." if keep_split else "Each is now in one split, with all its copies."
    splits = _share_out(loose, {split: sizes[split] for split in SPLITS}, settled)
    if not splits["val"]:  # Both hosts choose their best weights on val, so test must not stand in for it.
        in_train = {sample.path for sample in splits["train"]}
        rest = [part for group in groups if (part := [s for s in group if s.path in in_train])]
        splits = {**_share_out(rest, {**DEFAULT_SHARES, "test": 0}, {}), "test": splits["test"]}
        account += " It had no val, which is taken from train."
    return splits, account


def _share_out(groups: list[Group], shares: Shares, settled: Mapping[str, list[Group]]) -> Splits:
    """Adds `groups` to the `settled` ones, so that each split nears its share of the photos of each class."""
    splits = {split: [sample for group in settled.get(split, []) for sample in group] for split in SPLITS}
    open_splits = [split for split in SPLITS if shares.get(split)]
    total = sum(map(len, groups)) + sum(map(len, splits.values()))
    groups = _seed_classes(sorted(groups, key=_shuffle_key), {split: splits[split] for split in open_splits})

    # Groups of one class stand together, and the split furthest behind takes the next, so that every
    # class is shared in the same proportions.
    frequency = Counter(name for group in groups for name in _classes(group))
    groups.sort(key=lambda group: sorted((frequency[name], name) for name in _classes(group)))
    room = {s: max(total * shares[s] / sum(shares.values()) - len(splits[s]), 0) for s in open_splits}
    shortfall = dict.fromkeys(open_splits, 0.0)
    for group in groups:
        for split in open_splits:
            shortfall[split] += len(group) * room[split] / sum(room.values())
        chosen = max(open_splits, key=shortfall.__getitem__)
        shortfall[chosen] -= len(group)
        splits[chosen] += group
    return splits


def _seed_classes(groups: list[Group], splits: Splits) -> list[Group]:
    """Gives each split a group of every class that it lacks, rarest first. Returns the other groups."""
    classes = [_classes(group) for group in groups]
    holders: dict[str, list[int]] = defaultdict(list)
    for index, names in enumerate(classes):
        for name in names:
            holders[name].append(index)
    present = {split: _classes(samples) for split, samples in splits.items()}
    placed: set[int] = set()
    for name in sorted(holders, key=lambda name: (len(holders[name]), name)):
        for split, there in present.items():
            if name in there or not (free := [index for index in holders[name] if index not in placed]):
                continue
            # Spare the groups whose other classes are rare and already here: another split may need them.
            waste = {i: max((1 / len(holders[n]) for n in classes[i] & there), default=0) for i in free}
            chosen = min(free, key=waste.__getitem__)
            placed.add(chosen)
            there |= classes[chosen]
            splits[split] += groups[chosen]
    return [group for index, group in enumerate(groups) if index not in placed]


def _classes(samples: list[Sample]) -> set[str]:
    return {name for sample in samples for name in (_ANY_PHOTO, *(box.name for box in sample.boxes))}


def _shuffle_key(group: Group) -> bytes:
    """A shuffled order that depends on neither the machine nor where the source lies."""
    return hashlib.sha256(ascii(name_key(group[0].path.stem)).encode()).digest()
