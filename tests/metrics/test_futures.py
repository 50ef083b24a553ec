from dataclasses import replace

import numpy as np
import pytest

from voxtide.core.benchmarks import own_benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.forecast import Forecast
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.metrics.futures import FutureIoU, FutureSample

GRID = GridSpec((0, 0, 0), 1.0, (20, 1, 1))


def row(car, speed_mps=4.0):
    """A car of four voxels from `car`, and a wall of two at the end."""
    instance = np.zeros(GRID.shape, np.int32)
    instance[car : car + 4] = 7
    state = (instance > 0) + np.uint8(1)
    state[18:] = 2
    flow_mps = (instance[..., None] > 0) * np.float32([speed_mps, 0])
    return Occupancy(GRID, state, flow_mps=flow_mps, instance=instance)


def scores(later, cars=(4, 8), shares=(0.9, 0.1), present=None):
    modes = np.array([[row(car).instance[..., 0] > 0] for car in cars], np.float32)
    span = np.broadcast_to([0, 1], (1, 20, 1, 2))
    forecast = Forecast([1], np.tensordot(shares, modes, 1), span, modes, shares)
    sample = FutureSample(replace(present or row(0), forecast=forecast), row(0), later=later)
    tally = FutureIoU(own_benchmark(), [1])
    tally.add(sample)
    return tally.result()


def test_the_scores_are_those_counted_by_hand():
    found = scores([row(3)])
    assert found["baseline"] == {"movers": [100 / 7], "static": [100], "iou": [100 * 3 / 9]}
    assert found["marginal"] == {"movers": [60], "static": [100], "iou": [100 * 5 / 7]}


def test_best_of_k_takes_the_mode_that_came_true():
    found = scores([row(8)])
    assert (found["likeliest"]["movers"], found["best_of_k"]["movers"]) == ([0], [100])


def test_hedging_counts_against_movers():
    assert scores([row(4)], shares=(0.5, 0.5))["marginal"]["movers"] == [50]


def test_a_mover_that_has_stopped_is_still_one():
    assert scores([row(4, speed_mps=0)])["marginal"]["movers"] == [100]


def test_what_a_mover_uncovers_is_no_hit_for_the_baseline():
    later = row(4)
    later.state[0] = 2
    found = scores([later])
    assert (found["baseline"]["movers"], found["marginal"]["movers"]) == ([0], [100])
    assert found["baseline"]["static"] == found["marginal"]["static"] == [100]


def test_a_present_that_is_solid_throughout_does_no_better_on_movers_than_a_true_copy():
    solid = Occupancy(GRID, np.full(GRID.shape, 2))
    assert scores([row(3)], present=solid)["marginal"]["movers"] == [100 / 7]


def test_a_wall_that_is_taken_to_move_is_lost_from_the_static_score():
    present = row(0)
    present.flow_mps[19] = 4, 0
    found = scores([row(4)], present=present)
    assert (found["baseline"]["static"], found["marginal"]["static"]) == ([100], [50])
    assert found["flow"] == {"movers_error_mps": 0, "movers_speed_mps": 4, "static_error_mps": 2}


def test_what_the_later_truth_did_not_observe_is_not_scored():
    later = row(3)
    later.state[7] = 0
    assert scores([later])["marginal"]["movers"] == [75]
    assert scores([None])["marginal"]["movers"] == [None]


@pytest.mark.parametrize("later", [[], [replace(row(4), flow_mps=None)]])
def test_truth_that_cannot_judge_a_future_is_refused(later):
    with pytest.raises(VoxtideError, match="truth"):
        scores(later)
