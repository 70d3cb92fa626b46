"""The form that both generators give a string: layers to lay over any background, and where each disc is."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT, RADIUS = 320, 96, 13  # Pixels. Larger than the reader's strips, which are cut from these.
MAX_DISCS = 64
NOWHERE = 1e4  # The x of a row that holds no disc.


class Disc(IntEnum):
    """The columns of a table of discs. A rod has points along it in their place."""

    X = 0
    Y = 1
    RADIUS = 2
    IS_MISSING = 3
    SHARE_SEEN = 4
    END = 5  # -1 or 1 at the left or right end, if the fitting beyond is in view.


class Strip(NamedTuple):
    """Stacked, the same fields hold many strips."""

    layers: np.ndarray  # (6, HEIGHT, WIDTH) bytes: the light that it adds, and the share that it lets through.
    discs: np.ndarray  # (2, MAX_DISCS, len(Disc)): the nearer string and its twin.
    is_rod: bool
    is_rendered: bool  # If so, the tower is on the left, and `tilt` is true.
    tilt: float


def pack_layers(light: np.ndarray, through: np.ndarray) -> np.ndarray:
    """From linear light. Its root is stored, with room for highlights of twice white."""
    layers = np.dstack([np.sqrt(np.clip(light / 2, 0, 1)), np.clip(through, 0, 1)])
    return (layers * 255 + 0.5).astype(np.uint8).transpose(2, 0, 1)


def pack_discs(strings: list[np.ndarray]) -> np.ndarray:
    """Takes one or two tables of discs, the nearer first. A twin that is mostly behind the other is left out."""
    packed = np.zeros((2, MAX_DISCS, len(Disc)), np.float32)
    packed[..., Disc.X], packed[..., Disc.RADIUS] = NOWHERE, RADIUS
    is_apart = abs(np.median(strings[0][:, Disc.Y]) - np.median(strings[-1][:, Disc.Y])) > 1.1 * RADIUS
    for table, discs in zip(packed, (strings[0], strings[-1] if is_apart else strings[0]), strict=True):
        nearest = np.sort(np.argsort(np.abs(discs[:, Disc.X] - WIDTH / 2))[:MAX_DISCS])
        table[: len(nearest)] = discs[nearest]
    return packed
