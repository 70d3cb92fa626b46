import runpy

import numpy as np
import pytest
from scipy import stats
from support import REPOSITORY

from insulator_plugins.comparison.statistics import FEWEST_PHOTOS, Interval, gain, over_photos, photos_behind
from insulator_plugins.imaging.detections import from_rows

SIMULATION = runpy.run_path(REPOSITORY / "benchmarks/accuracy/coverage.py")


def flat(*seeds):
    """Scores that no choice of photos moves."""
    return np.repeat(np.array(seeds)[:, None], 5, axis=1)


@pytest.mark.parametrize(("world", "needs_seeds"), [("seeds differ", True), ("photos differ", False)])
def test_intervals_hold_the_true_gain_of_simulated_detections(world, needs_seeds):
    shares = SIMULATION["coverage"](SIMULATION["WORLDS"][world], studies=80, photos=30)
    assert min(shares["2 seeds"], shares["3 seeds"]) >= 0.9
    assert (shares["1 seed, photos alone"] < 0.6) == needs_seeds


@pytest.mark.parametrize(("seeds", "widest"), [(2, 8.0), (3, 3.7), (5, 2.7)])
@pytest.mark.parametrize(
    ("by_seed", "by_photo", "luck"), [((1, 1), 0, 0.3), ((1, 0), 1, 1), ((0, 0), 6, 1), ((0, 0), 0, 4)]
)
def test_intervals_of_a_mean_over_photos_are_neither_narrow_nor_wide(seeds, widest, by_seed, by_photo, luck):
    random, photos = np.random.default_rng(0), 30
    weights = np.vstack([np.ones(photos), random.multinomial(photos, [1 / photos] * photos, 100)]) / photos

    def scores(spread):
        noise = random.normal(0, spread, (seeds, 1)) + random.normal(0, by_photo, photos)
        return (noise + random.normal(0, luck, (seeds, photos))) @ weights.T / 1000

    values, lows, highs = np.transpose([gain(*map(scores, by_seed), photos) for _ in range(400)])
    assert np.mean((lows <= 0) & (highs >= 0)) >= 0.92
    assert np.median(highs - lows) / 2 < widest * values.std()


def test_without_photo_noise_it_is_welchs_interval_or_the_paired_one():
    after, before = (0.50, 0.58, 0.61), (0.45, 0.52, 0.56)
    assert gain(flat(*after), flat(*before), 50)[1:] == pytest.approx(
        stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    )
    assert gain(flat(*after), flat(*before), 50, same_runs=True)[1:] == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval()
    )


def test_verdicts():
    good, bad = flat(0.80, 0.81, 0.82), flat(0.50, 0.51, 0.52)
    assert [gain(*pair, 50).verdict for pair in ((good, bad), (bad, good), (good, good), (flat(0, 0), flat(0, 0)))] == [
        "helps",
        "hurts",
        "cannot be told apart",
        "cannot be told apart",
    ]
    for unjudged in (gain(good[:1], bad[:1], 50), gain(good, bad, 9)):
        assert (f"{unjudged:+.2f}", unjudged.verdict) == ("+0.30", "no verdict")
    assert gain(good * np.nan, bad * np.nan, 50).verdict == "no verdict"


def test_a_rare_class_counts_for_its_own_few_photos():
    labelled = [from_rows([[0, 0, 9, 9, 1, label] for label in (0, 0, 1)[: 2 + (n < 4)]]) for n in range(100)]
    behind = photos_behind(labelled, [n // 2 for n in range(100)], ["common", "rare", "absent"])
    assert list(behind.values()) == [*[FEWEST_PHOTOS] * 3, 50, 2, 0, 50, 50, FEWEST_PHOTOS, 0, 0]


def test_an_interval_over_photos_skips_resamples_without_the_class():
    assert over_photos(np.array([0.5, np.nan, *np.linspace(0, 1, 201)])) == pytest.approx((0.5, 0.025, 0.975))
    assert f"{Interval(0.031, -0.01, 0.052):+.3f}" == "+0.031 (-0.010 to +0.052)"
