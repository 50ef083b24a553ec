import inspect
import itertools
import math

import numpy as np
import pytest

import voxtide as vt
from tests.sim.steady import steady_drive
from voxtide.core.poses import invert, transform

SMALL = {"half_width_m": 12.0, "height_m": 3.2}


@pytest.mark.parametrize("model", ["safe", "octomap"])
def test_stored_frames_are_those_of_a_plain_loop_over_the_mapper(tmp_path, model):
    settings = {"max_range_m": 9.0, "sensor_model": model, "free_ttl_s": 0.15}
    log, calls = steady_drive(5), []
    options = vt.MapOptions(**SMALL, **settings)
    summary = vt.map_log(log, tmp_path, options, progress=lambda *call: calls.append(call))
    mapper = vt.Mapper(voxel_size_m=0.4, **settings)
    for frame, stored in zip(log, vt.open_output(tmp_path), strict=True):
        mapper.update(frame)
        expected = mapper.occupancy(summary.grid, frame.world_from_ego)
        assert stored.timestamp_ns == frame.timestamp_ns
        for name in ("state", "world_from_grid", "top_m", "probability"):
            np.testing.assert_array_equal(getattr(stored, name), getattr(expected, name))
    assert summary.counts == mapper.counts
    assert calls == [(done, 5) for done in range(6)]


def test_every_return_in_a_real_frames_grid_lies_in_an_occupied_voxel(kitti, kitti_output):
    for frame, stored in zip(vt.open_log(kitti), vt.open_output(kitti_output), strict=True):
        points = transform(invert(stored.world_from_grid), frame.sweeps[0].points_world())
        cells, _ = stored.grid.locate(points[np.hypot(*points[:, :2].T) > 5])  # clear of the ego
        assert stored.grid.shape == (200, 200, 16)
        assert len(cells) > 50_000
        assert np.all(stored.state[tuple(cells.T)] == vt.State.OCCUPIED)


def test_the_default_range_reaches_every_corner_of_the_grid(kitti, kitti_output):
    meta, frame = vt.open_output(kitti_output).meta, vt.open_log(kitti)[0]
    lidar = transform(invert(frame.world_from_ego), frame.sweeps[0].origin_world())
    corners = itertools.product(*zip(meta.grid.lower_m, meta.grid.upper_m, strict=True))
    farthest_m = max(math.dist(lidar, corner) for corner in corners)
    assert farthest_m <= meta.options["max_range_m"] < farthest_m + 1


def test_the_options_default_to_the_mappers_own_model_and_ageing():
    parameters = inspect.signature(vt.Mapper).parameters
    for name in ("sensor_model", "free_ttl_s", "occupied_ttl_s", "keep_all"):
        assert getattr(vt.MapOptions(), name) == parameters[name].default


@pytest.mark.parametrize(
    "settings",
    [{"voxel_size_m": 0.02, "half_width_m": 1000.0}, {"voxel_size_m": 0.1, "max_range_m": 1e5}],
)
def test_a_grid_or_range_too_large_is_refused_before_anything_is_written(tmp_path, settings):
    with pytest.raises(vt.VoxtideError, match=r"would need [\d,.]+ GB"):
        vt.map_log(steady_drive(2), tmp_path / "out", vt.MapOptions(**settings))
    assert not (tmp_path / "out").exists()
