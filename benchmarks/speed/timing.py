"""How the benchmarks give a time."""

import numpy as np


def spread(values: np.ndarray, style: str = ".1f") -> str:
    """The median and the quartiles."""
    low, median, high = np.percentile(values, [25, 50, 75])
    return f"{median:{style}} ({low:{style}} to {high:{style}})"
