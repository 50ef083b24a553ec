from dataclasses import replace

import numpy as np
import pytest

from voxtide.core.errors import VoxtideError
from voxtide.core.forecast import Forecast
from voxtide.core.future import future_occupancy
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State

GRID = GridSpec((0, 0, 0), 1.0, (12, 12, 4))
LEFT, RIGHT, START, POST = (5, 9), (5, 3), (2, 6), (10, 10)


def fork(shares=(0.5, 0.5)):
    """A mover, two layers high over a road, that goes left or right at 4 m/s."""
    state, flow_mps = np.ones(GRID.shape, np.uint8), np.zeros((*GRID.shape, 2), np.float32)
    state[:, :, 0] = state[POST] = state[*START, 1:3] = State.OCCUPIED
    flow_mps[*START, 1:3] = 4, 0
    modes = np.zeros((2, 1, 12, 12))
    modes[0, 0, *LEFT] = modes[1, 0, *RIGHT] = 1
    span = np.broadcast_to([1, 3], (1, 12, 12, 2))
    forecast = Forecast([1.0], np.tensordot(shares, modes, 1), span, modes, shares)
    return Occupancy(GRID, state, flow_mps=flow_mps, top_m=state * 0.5, forecast=forecast)


def test_the_marginal_fills_both_branches_and_a_mode_only_its_own():
    marginal, left = (future_occupancy(fork(), 1, mode).state for mode in (None, 0))
    assert marginal[LEFT].tolist() == marginal[RIGHT].tolist() == [2, 2, 2, 1]
    assert (left[LEFT].tolist(), left[RIGHT].tolist()) == ([2, 2, 2, 1], [2, 1, 1, 1])


def test_what_stands_stays_and_what_is_vacated_is_unobserved():
    present = fork()
    future = future_occupancy(present, 1)
    assert future.state[POST].tolist() == [2] * 4
    assert future.state[START].tolist() == [2, 0, 0, 1]
    assert not ((future.state == State.FREE) & (present.state != State.FREE)).any()
    assert future.timestamp_ns == 10**9
    assert np.isnan(future.top_m[*START, 1]) and future.top_m[*LEFT, 2] == 3


def test_a_flow_that_is_mere_noise_moves_nothing():
    present = fork()
    noisy = replace(present, flow_mps=present.flow_mps + np.float32(0.1))
    clean, future = (future_occupancy(each, 1) for each in (present, noisy))
    assert np.array_equal(future.state, clean.state)
    assert np.array_equal(future.top_m, clean.top_m, equal_nan=True)


def test_an_unlikely_branch_is_unobserved_and_not_free():
    assert future_occupancy(fork((0.9, 0.1)), 1).state[RIGHT].tolist() == [2, 0, 0, 1]


def test_a_mover_that_is_put_nowhere_goes_straight_on():
    present = fork()
    assert future_occupancy(present, 1).state[6, 6].tolist() == [2, 1, 1, 1]
    nowhere = replace(present.forecast, marginal=np.zeros((1, 12, 12)))
    future = future_occupancy(replace(present, forecast=nowhere), 1)
    assert future.state[6, 6].tolist() == [2, 2, 2, 1]


def test_a_column_with_no_span_is_filled_whole():
    present = fork()
    flat = replace(present.forecast, span=np.zeros((1, 12, 12, 2), int))
    assert future_occupancy(replace(present, forecast=flat), 1).state[LEFT].tolist() == [2] * 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"horizons_s": [0.0]}, "rising"),
        ({"horizons_s": [1.0, 2.0]}, "marginal has shape"),
        ({"marginal": np.full((1, 12, 12), np.nan)}, "probabilities"),
        ({"span": np.zeros((1, 12, 12, 2))}, "whole numbers"),
        ({"span": np.full((1, 12, 12, 2), 300)}, "0 to 255"),
        ({"mode_probabilities": [0.5, 0.6]}, "sums to 1"),
        ({"mode_probabilities": [1.0]}, "modes has shape"),
    ],
)
def test_a_forecast_that_makes_no_sense_is_refused(change, cause):
    with pytest.raises(VoxtideError, match=cause):
        replace(fork(), forecast=replace(fork().forecast, **change))


@pytest.mark.parametrize(
    ("asked", "cause"), [((2,), "Choose from 1"), ((1, 2), "no mode 2"), ((1, 0, 0), "threshold")]
)
def test_a_future_that_was_not_forecast_is_refused(asked, cause):
    with pytest.raises(VoxtideError, match=cause):
        future_occupancy(fork(), *asked)
