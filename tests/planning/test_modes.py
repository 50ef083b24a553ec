from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.planning.forecasts import foreseen, junction
from voxtide.planning.modes import check_modes


def parked(*places_m):
    return np.array([[(x, y, 0.0)] * 2 for x, y in places_m])


def test_each_mode_has_a_gap_and_the_marginal_has_none():
    costs, waits = vt.costmap(junction()), parked((14, 9), (14, -9), (0, 9))
    assert vt.check_trajectories(costs, waits, [0, 3]).collides.tolist() == [True, True, False]
    found = check_modes(costs, waits, [0, 3])
    assert [mode.collides.tolist() for mode in found.modes] == [[1, 0, 0], [0, 1, 0]]
    assert found.collision_probability == pytest.approx([0.4, 0.6, 0])
    assert found.clear_probability == pytest.approx([0.6, 0.4, 1])
    assert not vt.check_trajectories(costs, waits, [0, 3], future="flow").collides.any()


def test_a_passage_blocks_only_in_its_own_time_and_names_the_move_that_meets_it():
    costs, times_s = vt.costmap(junction()), np.array([0, 0.9, 1.9, 2.5, 3])
    waits = np.repeat(parked((14, 9))[:, :1], 5, axis=1)
    assert vt.check_trajectories(costs, waits, times_s).obstacle_pose.tolist() == [3]
    both = vt.check_trajectories(costs, waits[[0, 0]], [times_s, times_s / 2])
    assert both.obstacle_pose.tolist() == [3, -1]
    leaves = np.array([[(14, 9, 0), (-2, 9, 0)]])  # one long move, gone before the car comes
    assert vt.check_trajectories(costs, leaves, [0, 3]).clear.all()


def test_no_thin_mover_tunnels_between_horizons_on_any_steady_curve():
    rng, times_s = np.random.default_rng(0), np.linspace(0, 3, 31)
    small = vt.Vehicle(length_m=0.4, width_m=0.4, front_m=0.2)
    for _ in range(8):
        speed_mps, turn = rng.uniform(4, 13), rng.uniform(-0.7, 0.7)
        way = (-5 + 0.2j) + speed_mps * (np.exp(1j * turn * times_s) - 1) / (1j * turn)
        way_m = np.column_stack([way.real, way.imag])
        now = foreseen(way_m[0], (speed_mps, 0), [way_m[10::10]], [1.0], half_m=0.21)
        instants_s = np.column_stack([times_s, times_s])
        found = vt.check_trajectories(vt.costmap(now, small), parked(*way_m), instants_s)
        assert found.collides[np.abs(way.imag) < 23].all()


def test_a_mover_goes_on_past_the_last_horizon_and_where_the_forecast_loses_it():
    costs = vt.costmap(junction())
    far = parked((14, 20))
    assert [vt.check_trajectories(costs, far, [0, t]).collides[0] for t in (3, 5)] == [False, True]
    lost = foreseen((28, 0), (-8, 0), [[(99, 99)] * 3], [1.0])
    assert vt.check_trajectories(lost, parked((6, 0)), [0, 3]).collides.all()


def test_an_unlikely_mover_is_neither_an_obstacle_nor_clear():
    found = vt.check_trajectories(junction((0.1, 0.9)), parked((14, 12)), [0, 3])
    assert not found.collides[0] and found.enters_unobserved[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"future": 2}, "no mode 2"),
        ({"future": "modes"}, "a mode's number"),
        ({"future": 0, "times_s": None}, "Give times_s"),
    ],
)
def test_a_future_that_there_is_not_is_refused(options, cause):
    with pytest.raises(vt.VoxtideError, match=cause):
        vt.check_trajectories(junction(), parked((0, 0)), **{"times_s": [0, 3]} | options)
    with pytest.raises(vt.VoxtideError, match="no joint futures"):
        check_modes(replace(junction(), forecast=None), parked((0, 0)), [0, 3])
