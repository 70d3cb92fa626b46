"""Timing on a noisy machine: candidates take turns, so that a slow spell hits them all."""

import time
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

Name = TypeVar("Name", bound=Hashable)


def take_turns(candidates: Mapping[Name, Callable[[], object]], rounds: int, warmups: int = 2) -> dict[Name, NDArray]:
    """Each candidate's milliseconds in each round."""
    times: dict[Name, list[float]] = {name: [] for name in candidates}
    for _ in range(warmups + rounds):
        for name, run in candidates.items():
            start = time.perf_counter()
            run()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: np.array(values[warmups:]) for name, values in times.items()}
