from itertools import product

import numpy as np
import pytest

import voxtide as vt
from benchmarks import closed_loop
from tests.solids import Cuboid
from voxtide.core.poses import make_pose

PATH = [(0.0, 0.0), (30.0, 0.0)]
LIDAR_M = np.array([1.0, 0.0, 1.8])


@pytest.mark.parametrize(
    ("scene", "seed", "end"),
    [("pedestrian", 4, "passed"), ("debris", 5, "stopped")],
)
def test_the_vehicle_stops_for_what_it_must_and_no_more(scene, seed, end):
    speeds_mps = []
    run = closed_loop.run(
        scene, seed, watch=lambda loop, *_: speeds_mps.append(loop.drive.speed_mps)
    )
    assert run.end == end
    assert run.gap_m < 3
    assert -5 - 1e-9 <= np.diff(speeds_mps).min() / 0.1 <= np.diff(speeds_mps).max() / 0.1 <= 2.001


def test_an_open_road_is_driven_at_the_cap():
    assert closed_loop.run("open-road", 1).mean_mps > 0.9 * 13.9


def scan(block):
    """Return the returns of 64 beams from a level road and a block, in the ego's frame."""
    up, around = np.meshgrid(np.linspace(-24.8, 2, 64), np.arange(-180, 180, 0.4))
    up, around = np.radians(up.ravel()), np.radians(around.ravel())
    ways = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    solids = [Cuboid((-99, 99), (-99, 99), (-1, 0)), *([block] if block else [])]
    ranges_m = np.min([solid.range_m(LIDAR_M, ways) for solid in solids], axis=0)
    return (ways * ranges_m).T


@pytest.mark.parametrize("size_m", [0.4, 0.2])
def test_the_low_block_stops_the_vehicle_at_every_offset_from_the_lattice(size_m):
    grid = vt.GridSpec((-2.0, -6.0, -1.0), size_m, [round(m / size_m) for m in (24, 12, 3.2)])
    rng = np.random.default_rng(0)

    def limit(block, shift_m, yaw_rad):
        ego = make_pose(shift_m, yaw_rad=yaw_rad)
        now = {"world_from_ego": ego, "path_xy": PATH, "now_ns": 0}
        return vt.LiveLimit(grid=grid).insert(scan(block), ego @ make_pose(LIDAR_M), 0, **now)

    assert limit(None, (0, 0, 0), 0.0).speed_mps > 7
    for x, y, z in product(np.arange(3) / 3, np.arange(2) / 2, np.arange(4) / 4):
        near_m, right_m = 10 + x * size_m, y * size_m - 0.3
        block = Cuboid((near_m, near_m + 0.3), (right_m, right_m + 0.3), (0, 0.3))
        shift_m = size_m * np.array([*rng.random(2), z])
        found = limit(block, shift_m, rng.choice([0, rng.uniform(0, np.pi)]))
        assert found.reason == "obstacle"
        assert 3 < vt.Caution().stopping_m(found.speed_mps) < near_m - 3.7
