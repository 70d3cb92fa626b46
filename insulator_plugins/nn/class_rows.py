"""Carrying a trained head's output rows into a head whose classes differ in order or in number."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from insulator_plugins.nn.head import Head
from insulator_plugins.spelling import name_key


def match_classes(wanted: Sequence[str], trained: Sequence[str]) -> dict[int, int]:
    """For each of the `wanted` classes that is among the `trained`: its number there. An exact name goes first."""
    loose = {name_key(name): number for number, name in enumerate(trained)}
    exact = {name: number for number, name in enumerate(trained)}
    if list(wanted) == list(trained):  # even if two of them share a name
        return {number: number for number in range(len(wanted))}
    return {n: exact.get(name, loose[name_key(name)]) for n, name in enumerate(wanted) if name_key(name) in loose}


def carry_rows(head: Head, weights: Mapping[str, Tensor], count: int, matches: Mapping[int, int]) -> dict[str, Tensor]:
    """`head`'s output tensors, filled from the `weights` of a head with `count` classes.

    Box and objectness rows always carry over, and a class's row does if it is in `matches`. Other rows stay as
    they are in `head`. Tensors with another number of inputs or anchors are left out.
    """
    shared = head.rows_before_classes
    ours = [*range(shared), *(shared + number for number in matches)]
    theirs = [*range(shared), *(shared + number for number in matches.values())]
    outputs = head.class_outputs()
    carried = {}
    for layer_name, layer in head.named_modules():
        for key, fresh in layer.state_dict(prefix=f"{layer_name}.").items() if layer in outputs else ():
            rows = fresh.clone().unflatten(0, (-1, shared + head.num_classes))  # (anchor, row, ...)
            if key in weights and weights[key].shape == (len(rows) * (shared + count), *fresh.shape[1:]):
                rows[:, ours] = weights[key].to(rows).unflatten(0, (len(rows), -1))[:, theirs]
                carried[key] = rows.flatten(0, 1)
    return carried


def describe_matches(wanted: Sequence[str], matches: Mapping[int, int]) -> str:
    kept = [name for number, name in enumerate(wanted) if number in matches]
    fresh = [name for number, name in enumerate(wanted) if number not in matches]
    return f"Classes that keep their weights, by name: {kept}" + (f". Starting afresh: {fresh}" if fresh else "")
