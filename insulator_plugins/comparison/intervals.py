"""95% intervals, from a measure's values on the rows of `scores.resampled`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

_UPPER = 0.975
FEWEST_PHOTOS = 10  # resamples of fewer say too little about other photos


class Interval(NamedTuple):
    """`f"{interval:+.3f}"` gives "+0.031 (+0.010 to +0.052)". The ends are NaN where nothing can be said."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def __format__(self, style: str) -> str:
        ends = "" if np.isnan(self.low) else f" ({self.low:{style}} to {self.high:{style}})"
        return f"{self.value:{style}}{ends}"

    @property
    def verdict(self) -> str:
        """Of a gain."""
        if np.isnan(self.low):
            return "no verdict"
        return "helps" if self.low > 0 else "hurts" if self.high < 0 else "cannot be told apart"


def over_photos(values: NDArray) -> Interval:
    """For one set of weights, or the difference between two. It says nothing of what another seed would give."""
    if np.isnan(values[0]):
        return Interval(np.nan)
    return Interval(values[0], *np.nanquantile(values[1:], [1 - _UPPER, _UPPER]))


def gain(after: NDArray, before: NDArray, photos: float, *, same_runs: bool = False) -> Interval:
    """What to expect of a change with new seeds and new photos. Both arrays are shaped (seed, 1 + resamples).

    Resampling three seeds would understate their spread, so they get Welch's t, and the photos the bootstrap.
    `same_runs` pairs the seeds, for two ways to run the same weights.
    """
    value = float(after[:, 0].mean() - before[:, 0].mean())
    seeds = len(after)
    if seeds < 2 or photos < FEWEST_PHOTOS or np.isnan(value):
        return Interval(value)
    groups = [after - before] if same_runs else [after, before]
    by_seed = np.array([group[:, 0].var(ddof=1) / seeds for group in groups])
    freedom = (seeds - 1) * (by_seed.sum() ** 2 / (by_seed**2).sum() if by_seed.any() else 1)
    by_photo = np.nanvar((after - before).mean(axis=0)[1:])
    # Each run is lucky on other photos. That luck is in both variances, and must count once.
    luck = sum(np.nanvar((group - group.mean(axis=0))[:, 1:], axis=1).mean() / (seeds - 1) for group in groups)
    t_seeds, t_photos = stats.t.ppf(_UPPER, [freedom, photos - 1])
    t_photos *= np.sqrt(photos / (photos - 1))  # Resamples, too, understate a spread by that much.
    margin = np.sqrt(t_photos**2 * by_photo + max(t_seeds**2 * by_seed.sum() - t_photos**2 * luck, 0))
    return Interval(value, max(value - margin, -1.0), min(value + margin, 1.0))
