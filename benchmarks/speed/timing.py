"""Timing on a noisy machine: candidates take turns, so that a slow spell hits them all."""

import time
from collections.abc import Callable, Hashable

import numpy as np
import torch


def take_turns(candidates: dict[Hashable, Callable], rounds: int, warmups: int = 2) -> dict[Hashable, np.ndarray]:
    """Each candidate's milliseconds in each round."""
    times = {name: [] for name in candidates}
    for _ in range(warmups + rounds):
        for name, run in candidates.items():
            start = time.perf_counter()
            run()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: np.array(values[warmups:]) for name, values in times.items()}


def spread(values: np.ndarray, style: str = ".1f") -> str:
    """The median and the quartiles."""
    low, median, high = np.percentile(values, [25, 50, 75])
    return f"{median:{style}} ({low:{style}} to {high:{style}})"
