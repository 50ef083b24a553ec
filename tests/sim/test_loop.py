import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import invert, transform

CHEAP = vt.SimOptions(azimuth_steps=256)


def test_the_ego_goes_as_far_as_it_is_told_and_stands_when_told_to():
    loop = vt.ClosedLoop("open-road", seed=1, options=CHEAP)
    frames = [loop.frame, *map(loop.step, [6.0, 6.0, 6.0, 0.0, 0.0, 0.0])]
    assert [frame.timestamp_ns for frame in frames] == [i * 10**8 for i in range(7)]
    places_m = np.array([frame.world_from_ego[:3, 3] for frame in frames])
    steps_m = np.linalg.norm(np.diff(places_m, axis=0), axis=1)
    assert steps_m[[1, 2, 4, 5]] == pytest.approx([0.6, 0.6, 0, 0], abs=0.01)
    assert loop.frame is frames[-1] and 10_000 < len(loop.frame.sweeps[0].points) <= 64 * 256


def test_the_same_speeds_give_the_same_returns():
    def points(seed):
        loop = vt.ClosedLoop("pedestrian", seed=seed, options=CHEAP)
        return [loop.step(speed).sweeps[0].points.tobytes() for speed in (5.0, 4.0)]

    assert points(2) == points(2) != points(3)


def test_static_returns_lie_in_the_truth_of_the_drive_so_far():
    options = vt.SimOptions(azimuth_steps=256, range_noise_m=0.0, dust=False)
    loop = vt.ClosedLoop("street", seed=2, options=options)
    sweep = [loop.step(9.0) for _ in range(5)][-1].sweeps[0]
    truth = loop.truth()
    points = transform(invert(truth.world_from_grid), sweep.points_world()[~sweep.moving])
    cells, _ = truth.grid.locate(points)
    assert np.mean(truth.state[tuple(cells.T)] == vt.State.OCCUPIED) >= 0.999
