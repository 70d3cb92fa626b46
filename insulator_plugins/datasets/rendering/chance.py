"""The few kinds of random choice that NumPy's generator lacks."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

from numpy.random import Generator

Item = TypeVar("Item")


def happens(random: Generator, share: float) -> bool:
    return random.random() < share


def one_of(random: Generator, items: Sequence[Item]) -> Item:
    return items[int(random.integers(len(items)))]


def by_share(random: Generator, shares: Mapping[Item, float]) -> Item:
    return list(shares)[random.choice(len(shares), p=list(shares.values()))]


def log_uniform(random: Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))
