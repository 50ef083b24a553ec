import numpy as np
import pytest
from scipy import stats

from voxtide.core.benchmarks import OCC3D
from voxtide.core.errors import VoxtideError
from voxtide.metrics.bootstrap import intervals
from voxtide.metrics.tally import Tally


class Mean(Tally):
    def __init__(self, value):
        super().__init__(OCC3D, {"sums": np.array([0, 0] if value is None else [value, 1])})

    def add(self, sample):
        raise NotImplementedError

    def result(self):
        total, count = self.counts["sums"].tolist()
        return {"mean": total / count if count else None}


def scenes(values):
    return [(Mean(value),) for value in values]


def measure(tallies):
    return tallies[0].result()


@pytest.mark.parametrize("count", [8, 40])
def test_about_95_in_100_intervals_hold_the_true_mean(count):
    runs = np.random.default_rng(count).normal(30, 5, (250, count))
    low, high = np.transpose([intervals(scenes(run), measure)["mean"] for run in runs])
    assert 0.91 <= np.mean((low < 30) & (high > 30)) <= 0.98


def test_the_interval_of_a_mean_is_students():
    values = np.random.default_rng(0).normal(30, 5, 150)
    expected = stats.t.interval(0.95, 149, values.mean(), stats.sem(values))
    assert intervals(scenes(values), measure)["mean"] == pytest.approx(expected, abs=0.1)


def test_pairing_finds_a_small_steady_gain_among_very_different_scenes():
    rng = np.random.default_rng(1)
    theirs = rng.normal(30, 10, 20)
    ours = theirs + rng.normal(0.5, 0.1, 20)
    low, high = intervals(scenes(ours), measure, scenes(theirs))["mean"]
    assert 0.4 < low < (ours - theirs).mean() < high < 0.6


def test_the_same_scenes_give_the_same_interval_and_are_left_unchanged():
    given = scenes(range(9))
    assert intervals(given, measure) == intervals(given, measure)
    assert [measure(scene)["mean"] for scene in given] == list(range(9))


@pytest.mark.parametrize("values", [[1], [1, 2, 3, 4], [7, 8] + [None] * 30, [None] * 9])
def test_a_score_that_few_scenes_bear_on_has_no_interval(values):
    assert intervals(scenes(values), measure) == {"mean": None}


def test_predictions_of_different_scenes_are_not_paired():
    with pytest.raises(VoxtideError, match="6 scenes and the other 5"):
        intervals(scenes(range(6)), measure, scenes(range(5)))
