"""A study's scores, gathered by model and suppression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from insulator_plugins.comparison.dataset import Split
from insulator_plugins.comparison.intervals import Interval, gain
from insulator_plugins.comparison.kept import read_found
from insulator_plugins.comparison.matches import Matches
from insulator_plugins.comparison.models import Model
from insulator_plugins.comparison.scores import measures, photos_behind, resampled
from insulator_plugins.comparison.study import Run
from insulator_plugins.terminal import progress


@dataclass(frozen=True, eq=False)
class Result:
    """One model with one suppression."""

    model: Model
    suppression: str
    scores: dict[str, NDArray]  # each shaped (seed, 1 + resamples)
    curves: NDArray  # (seed, class, recall)
    costs: dict[str, float]


@dataclass(frozen=True)
class Difference:
    after: Result
    before: Result
    gains: dict[str, Interval]


def gather(runs: Sequence[Run], split: Split, costs: dict[tuple[Model, str], dict[str, float]]) -> list[Result]:
    weights = resampled(split.origins)
    scores: dict[tuple[Model, str], list[dict[str, NDArray]]] = {key: [] for key in costs}
    curves: dict[tuple[Model, str], list[NDArray]] = {key: [] for key in costs}
    for run in progress(runs, "Scoring"):
        for suppression, found in read_found(run, split).items():
            matches = Matches(split.labelled, found, len(split.classes))
            scores[run.model, suppression].append(measures(matches, split.classes, weights))
            curves[run.model, suppression].append(matches.curves())
    return [Result(*key, _stacked(scores[key]), np.array(curves[key]), costs[key]) for key in costs]


def differences(results: Sequence[Result], split: Split) -> list[Difference]:
    """Each model against the baseline with the same suppression, and the baseline's others against its first."""
    photos = photos_behind(split.labelled, split.origins, split.classes)
    first, *others = results
    baselines = {result.suppression: result for result in results if result.model == first.model}
    pairs = [(one, first if one.model == first.model else baselines.get(one.suppression, first)) for one in others]
    return [Difference(after, before, _gains(after, before, photos)) for after, before in pairs]


def _gains(after: Result, before: Result, photos: dict[str, float]) -> dict[str, Interval]:
    same = after.model == before.model
    return {name: gain(after.scores[name], before.scores[name], photos[name], same_runs=same) for name in after.scores}


def _stacked(seeds: Sequence[dict[str, NDArray]]) -> dict[str, NDArray]:
    return {name: np.array([seed[name] for seed in seeds]) for name in seeds[0]}
