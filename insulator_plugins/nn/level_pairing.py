"""Carrying a neck's or a head's weights into one with other pyramid levels, such as an added P2.

Their lists of layers are numbered from the finest level, so a load by name would give each level its neighbour's.
"""

from collections.abc import Iterator, Mapping, Sequence

from torch import Tensor, nn

from insulator_plugins.nn.anchor_heads import AnchorHead
from insulator_plugins.nn.head import Head
from insulator_plugins.nn.pyramid import Backbone, Pyramid


def level_strides(part: nn.Module) -> list[int]:
    """The strides of a neck's or a head's levels, finest first. Empty for any other module."""
    if isinstance(part, Head):
        return part.strides
    is_neck = isinstance(part, Pyramid) and not isinstance(part, Backbone)
    return [level.stride for level in part.levels] if is_neck else []  # type: ignore[union-attr]


def paired_by_stride(
    part: nn.Module, weights: Mapping[str, Tensor], trained: Sequence[int], wanted: Sequence[int]
) -> dict[str, Tensor]:
    """`weights`, renumbered so that each of `part`'s levels gets those of its own stride.

    Args:
        part: the neck or head that will load them.
        weights: the state dict of another. Levels that `part` lacks are left out.
        trained, wanted: the strides of that one's levels, and of `part`'s.
    """
    if list(trained) == list(wanted):
        return dict(weights)
    moves = {old: wanted.index(stride) for old, stride in enumerate(trained) if stride in wanted}
    lists = list(_level_lists(part))
    paired = {}
    for key, tensor in weights.items():
        prefix = next((prefix for prefix in lists if key.startswith(prefix)), None)
        if prefix is None:
            paired[key] = tensor
            continue
        number, _, rest = key.removeprefix(prefix).partition(".")
        if number.isdigit() and int(number) in moves:
            paired[f"{prefix}{moves[int(number)]}.{rest}"] = tensor
    for name, head in part.named_modules():
        key = f"{name}.anchor_sizes".lstrip(".")
        if isinstance(head, AnchorHead) and key in weights and weights[key].shape[1:] == head.anchor_sizes.shape[1:]:
            paired[key] = head.anchor_sizes.clone()
            paired[key][list(moves.values())] = weights[key][list(moves)].to(head.anchor_sizes)
    return paired


def _level_lists(module: nn.Module, prefix: str = "") -> Iterator[str]:
    """The outermost `ModuleList`s. In every neck and head, their entries follow the levels."""
    if isinstance(module, nn.ModuleList):
        yield prefix
        return
    for name, child in module.named_children():
        yield from _level_lists(child, f"{prefix}{name}.")
