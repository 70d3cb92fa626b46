"""Timing on a noisy machine: candidates take turns, so that a slow spell hits them all."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Hashable

import numpy as np
import torch

_FRESH_PROCESSES = multiprocessing.get_context("forkserver")
_FRESH_PROCESSES.set_forkserver_preload(["ultralytics"])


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


def peak_megabytes(function: Callable, *args: object) -> int:
    """The peak memory of a fresh process that has imported Ultralytics, and then makes this one call."""
    with _FRESH_PROCESSES.Pool(1) as pool:
        return pool.apply(_call_and_measure, (function, *args))


def _call_and_measure(function: Callable, *args: object) -> int:
    function(*args)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
