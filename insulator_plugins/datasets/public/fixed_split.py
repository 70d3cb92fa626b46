"""The split of a public dataset that the shipped weights were trained and scored on."""

from collections import defaultdict
from pathlib import Path

import yaml

from insulator_plugins.datasets.grouping import group_copies, group_scenes
from insulator_plugins.datasets.samples import SPLITS, Remarks, Sample, Splits

_LISTS = Path(__file__).with_name("splits")


def listed_photos(name: str) -> dict[str, str]:
    """The split of each listed photo, by its name without the extension."""
    lists = yaml.load((_LISTS / f"{name}.yaml").read_bytes(), yaml.BaseLoader)
    return {stem: split for split, text in lists.items() for stem in text.split()}


def fixed_split(samples: list[Sample], listed: dict[str, str], flip_marks: str, remarks: Remarks) -> Splits:
    """One view of each photo. A photo that is not listed goes to test, unless it shows what another one does."""
    split_of = {stem.rstrip(flip_marks): split for stem, split in listed.items()}
    views = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: (sample.path.stem not in listed, sample.path.stem)):
        views[sample.path.stem.rstrip(flip_marks)].append(sample)
    if flips := len(samples) - len(views):
        remarks.note(remarks.source, f"{flips:,} files are flips of other photos, and are left out")

    splits: Splits = {split: [] for split in SPLITS}
    for group in group_scenes(group_copies([first for first, *_ in views.values()])):
        homes = [split_of.get(sample.path.stem.rstrip(flip_marks)) for sample in group]
        for sample, home in zip(group, homes, strict=True):
            if home or set(homes) <= {None, "test"}:
                splits[home or "test"].append(sample)
            else:
                remarks.note(sample.path, "left out: it is not listed, and shows what a photo in train or val does")
    return {split: sorted(part, key=lambda sample: sample.path.name) for split, part in splits.items() if part}
