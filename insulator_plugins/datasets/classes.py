"""The final class names: one spelling each, the user's renames, and their order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from insulator_plugins.datasets.reading.formats.labels import class_name
from insulator_plugins.datasets.samples import Remarks, Sample
from insulator_plugins.errors import InsulatorError
from insulator_plugins.spelling import name_key


def unify_classes(
    samples: list[Sample], order: Sequence[str], renames: Mapping[str, str], remarks: Remarks, kept: Sequence[str] = ()
) -> tuple[list[Sample], list[str]]:
    """The samples under their final class names, and those names: as in `order`, then alphabetical.

    A class without a box is left out, unless it is in `kept`.
    """
    counts = Counter(box.name for sample in samples for box in sample.boxes)
    spelling: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], not name.islower(), name)):
        if spelling.setdefault(name_key(name), name) != name:
            remarks.note(remarks.source, f"the class {name!r} is taken as {spelling[name_key(name)]!r}")
    spelling = {name_key(name): name for name in kept} | spelling

    rank = {key: position for position, key in enumerate(dict.fromkeys(map(name_key, order)))}
    if unused := [name for name in dict.fromkeys(order) if name_key(name) not in spelling]:
        remarks.note(remarks.source, f"classes without a box are left out: {', '.join(unused)}")

    # A new name sets the spelling for the class that it merges into, too.
    new_spelling = {name_key(new): class_name(new) for new in renames.values()}
    new_key = {name_key(old): name_key(new) for old, new in renames.items()}
    final = {
        key: new_spelling.get(new_key.get(key, key), spelling[key])
        for key in sorted(spelling, key=lambda key: (rank.get(key, len(rank)), _alphabetical(key)))
    }
    renamed = []
    for sample in samples:
        boxes = (box._replace(name=final[name_key(box.name)]) for box in sample.boxes)
        renamed.append(replace(sample, boxes=tuple(dict.fromkeys(boxes))))  # Merging can repeat a box.
    return renamed, list(dict.fromkeys(final.values()))


def check_renames(renames: Mapping[str, str], samples: list[Sample], order: Sequence[str]) -> None:
    """Refuses to rename a class that is not there, which is most likely a typing mistake."""
    names = sorted({box.name for sample in samples for box in sample.boxes}.union(order))
    known = set(map(name_key, names))
    for old in renames:
        if name_key(old) not in known:
            raise InsulatorError(f"There is no class {old!r} to rename. The classes are {names}.")


def _alphabetical(name: str) -> str:
    return name.zfill(20) if name.isdecimal() else name  # 2 before 10
