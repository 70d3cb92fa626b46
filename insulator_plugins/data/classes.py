"""Settling the class names: one spelling each, the user's renames, and their order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from insulator_plugins.data.dataset import Findings, Sample, fold
from insulator_plugins.data.formats.labels import class_name
from insulator_plugins.errors import InsulatorError


def settle_classes(
    samples: list[Sample], order: Sequence[str], renames: Mapping[str, str], findings: Findings
) -> tuple[list[Sample], list[str]]:
    """The samples under their final class names, and those names: as in `order`, then alphabetical."""
    counts = Counter(box.name for sample in samples for box in sample.boxes)
    spelling: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], not name.islower(), name)):
        if spelling.setdefault(fold(name), name) != name:
            findings.note(findings.source, f"the class {name!r} is taken as {spelling[fold(name)]!r}")

    rank = {key: position for position, key in enumerate(dict.fromkeys(map(fold, order)))}
    if unused := [name for name in dict.fromkeys(order) if fold(name) not in spelling]:
        findings.note(findings.source, f"classes without a box are left out: {', '.join(unused)}")

    # A new name sets the spelling for the class that it merges into, too.
    new_spelling = {fold(new): class_name(new) for new in renames.values()}
    new_key = {fold(old): fold(new) for old, new in renames.items()}
    final = {
        key: new_spelling.get(new_key.get(key, key), spelling[key])
        for key in sorted(spelling, key=lambda key: (rank.get(key, len(rank)), _alphabetical(key)))
    }
    renamed = []
    for sample in samples:
        boxes = (box._replace(name=final[fold(box.name)]) for box in sample.boxes)
        renamed.append(replace(sample, boxes=tuple(dict.fromkeys(boxes))))  # Merging can repeat a box.
    return renamed, list(dict.fromkeys(final.values()))


def check_renames(renames: Mapping[str, str], samples: list[Sample], order: Sequence[str]) -> None:
    """Refuses to rename a class that is not there, which is most likely a typing mistake."""
    names = sorted({box.name for sample in samples for box in sample.boxes}.union(order))
    known = set(map(fold, names))
    for old in renames:
        if fold(old) not in known:
            raise InsulatorError(f"There is no class {old!r} to rename. The classes are {names}.")


def _alphabetical(name: str) -> str:
    return name.zfill(20) if name.isdecimal() else name  # 2 before 10
