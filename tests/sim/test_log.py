import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from benchmarks.agreement import in_occupied
from tests.sim.sensors.yard import car, steady, yard

EXACT = vt.SimOptions().without_noise()


def as_bytes(frame):
    sweep = frame.sweeps[0]
    arrays = [frame.world_from_ego, sweep.points, sweep.intensity, sweep.classes, sweep.moving]
    arrays += [camera.image() for camera in frame.cameras]
    return b"".join(array.tobytes() for array in arrays + [b.world_from_box for b in frame.boxes])


def test_the_default_is_a_64_beam_log_with_boxes_and_no_cameras():
    log = vt.simulate()
    frame = log[-1]
    assert (len(log), frame.timestamp_ns, frame.cameras) == (40, 3_900_000_000, ())
    assert frame.boxes and 100_000 < len(frame.sweeps[0].points) < 64 * 2083
    assert log.truth(-1).timestamp_ns == frame.timestamp_ns


def test_a_seed_gives_the_same_bytes_in_any_order_on_any_thread_and_in_a_copy():
    noisy = {"pose_drift": 0.01, "pose_jitter_m": 0.02, "box_noise_m": 0.1}
    options = vt.SimOptions(lidar="32", cameras="stereo", image_size=(24, 64), **noisy)
    first, again, other = (vt.simulate(seed=s, frames=6, options=options) for s in (3, 3, 4))
    expected = list(map(as_bytes, first))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda i: as_bytes(again[i]), range(5, -1, -1))) == expected[::-1]
    assert as_bytes(pickle.loads(pickle.dumps(first))[2]) == expected[2] != as_bytes(other[2])


@pytest.mark.parametrize(("seed", "lidar"), list(enumerate(["64", "32", "16", "solid-state"])))
def test_noise_free_returns_lie_in_occupied_voxels(seed, lidar):
    log = vt.simulate(seed=seed, frames=20, options=replace(EXACT, lidar=lidar))
    for index in (0, 19):
        occupied, _ = in_occupied(log, index)
        assert len(occupied) > 5000 and occupied.mean() >= 0.999


def test_with_motion_during_the_sweep_static_returns_still_lie_in_occupied_voxels():
    log = vt.simulate(seed=5, frames=20, options=replace(EXACT, sweep_motion=True))
    occupied, moving = in_occupied(log, 10)
    assert occupied[~moving].mean() >= 0.999


def test_a_future_is_on_the_grid_of_the_present():
    log = yard(actors=[car(steady(8, 0, vx=4.0))], ego=steady(vx=2.0))
    for horizon_s, expected in ((0, [2, 1]), (1.5, [1, 2])):
        truth = log.truth(5, horizon_s=horizon_s)
        cells, _ = truth.grid.locate([[9, 0, 1], [15, 0, 1]])
        assert truth.state[tuple(cells.T)].tolist() == expected


@pytest.mark.parametrize(
    "bad",
    [
        {"lidar": "128"},
        {"cameras": "fisheye"},
        {"range_noise_m": np.nan},
        {"lidar_height_m": 0},
        {"azimuth_steps": 10**9},
        {"azimuth_steps": 100.5},
        {"image_size": (0, 10)},
        {"image_size": 128},
        {"pose_drift": -1},
    ],
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(vt.VoxtideError, match=next(iter(bad))):
        vt.SimOptions(**bad)


@pytest.mark.parametrize("bad", [{"seed": -1}, {"frames": 0}, {"frames": 10**9}])
def test_a_bad_seed_or_length_is_named(bad):
    with pytest.raises(vt.VoxtideError, match=next(iter(bad))):
        vt.simulate(**bad)


def test_the_options_load_without_numpy():
    code = "import sys, voxtide.sim.options; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
