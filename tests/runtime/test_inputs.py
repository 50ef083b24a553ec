import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import make_pose
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid
from voxtide.runtime.inputs import Feeder

CONFIG = ModelConfig(half_width_m=8.0, height_m=3.2, live_map=True, max_age_s=2.0)
GRID, START_NS, UTM_M = model_grid(CONFIG), 1_700_000_000 * 10**9, np.array([5e5, 1.2e7, 0])
WALL = np.array([(5.0, y, z) for y in np.arange(-2, 2, 0.05) for z in np.arange(-0.5, 0.5, 0.05)])


def frame(time_s, x_m=0.0, yaw_rad=0.0, points=WALL):
    pose, time_ns = make_pose(np.add(UTM_M, (x_m, 0, 0)), yaw_rad=yaw_rad), round(time_s * 1e9)
    sweep = vt.Sweep(points.astype("f4"), pose @ make_pose((0, 0, 1)), START_NS + time_ns)
    return vt.Frame(START_NS + time_ns, pose, (sweep,))


def second(*arguments, **options):
    feeder = Feeder(CONFIG, GRID)
    assert feeder(frame(0))["dt_s"] == -1
    return feeder(frame(*arguments, **options))


def test_motion_keeps_millimetres_in_utm_and_milliseconds_in_unix_time():
    inputs = second(0.103, x_m=1.001, yaw_rad=np.pi / 2)
    assert inputs["dt_s"] == np.float32(0.103)
    # The old origin is 1.001 m back along the world's x, which is now to the left.
    assert inputs["curr_from_prev"] @ (0, 0, 0, 1) == pytest.approx((0, 1.001, 0, 1), abs=1e-6)


@pytest.mark.parametrize("time_s", [0.0, 0.1, 3.0])
def test_an_empty_sweep_keeps_the_map_through_a_repeated_time_or_a_gap(time_s):
    inputs = second(time_s, points=WALL[:0])
    assert inputs["dt_s"] == np.float32(time_s)
    assert not inputs["sweep"].any()
    assert (inputs["live_map"][32, 20] >= 2).any()  # the wall, at x = 5 m


@pytest.mark.parametrize(("time_s", "x_m"), [(-0.5, 0.0), (0.1, 9.0)])
def test_backward_time_or_a_jump_starts_anew(time_s, x_m):
    inputs = second(time_s, x_m, points=WALL[:0])
    assert inputs["dt_s"] == -1
    assert np.array_equal(inputs["curr_from_prev"], np.eye(4))
    assert not inputs["live_map"].any()


def test_a_stream_is_blind_before_any_return_and_long_after_the_last():
    feeder, found = Feeder(CONFIG, GRID), []
    for time_s, count in (0, 0), (0.1, None), (2.0, 0), (2.2, 0), (2.3, None):
        feeder(frame(time_s, points=WALL[:count]))
        found.append(feeder.is_blind)
    assert found == [True, False, False, True, False]
