"""Random extreme inputs. Under `NUMBA_BOUNDSCHECK=1` these also prove that no kernel overruns."""

from itertools import product

import numpy as np
import pytest

import voxtide as vt
from tests.mapping.scenes import FREE, OCCUPIED, as_set, voxels_of
from voxtide.core.poses import make_pose

AXES = np.array([d for d in product((-1.0, 0.0, 1.0), repeat=3) if any(d)])


def extreme_sweep(rng, size_m, range_m):
    """Return rays along and beside the axes, of every awkward length, from an awkward place."""
    origin = size_m * (rng.integers(-2, 2, 3) * 8 + rng.choice([0, 0.5, -1e-9, rng.random()], 3))
    count = rng.choice([0, 1, 9, 300, 3000])
    scatter = rng.choice([0, 1e-7, 0.01, 5], (count, 1))
    directions = rng.choice(AXES, count) + scatter * rng.standard_normal((count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    lengths = [0, 0.011, range_m, range_m * (1 - 1e-9), range_m * 1.001, 9999, 1e30, np.nan]
    lengths = rng.choice([*lengths, *rng.uniform(0, range_m, 4)], (count, 1))
    return origin + directions * lengths, origin


@pytest.mark.parametrize("model", ["safe", "octomap"])
@pytest.mark.parametrize("seed", range(20))
def test_extreme_sweeps_mark_their_returns_and_nothing_out_of_range(model, seed):
    rng = np.random.default_rng(seed)
    size_m = rng.choice([0.02, 0.1, 0.25, 1, 7, 100, 1e5])
    range_m = min(size_m * rng.choice([0.01, 0.6, 16, 63.99, 64, 128]), 9000)
    mapper = vt.Mapper(size_m, range_m, model, occupied_ttl_s=1, threads=int(rng.integers(1, 5)))
    now_ns, origins, returns = 0, [], set()
    for _ in range(8):
        points, origin = extreme_sweep(rng, size_m, range_m)
        now_ns += rng.choice([0, 1, 10**8, 10**8, 4 * 10**8, -(10**8), 10**13])
        mapper.insert(points, origin, now_ns)
        ranges = np.linalg.norm(points - origin, axis=1)
        origins.append(origin)
        near = points[ranges <= range_m * (1 + 1e-9)]
        returns |= as_set(voxels_of(near, size_m))
        hits = points[(ranges > 0.0101) & (ranges < range_m * (1 - 1e-10))]
        if model == "safe":
            assert (mapper.state_at(hits) == OCCUPIED).all()

        places = np.vstack([origin + rng.uniform(-1.5, 1.5, (500, 3)) * (range_m + size_m), near])
        states = mapper.state_at(places)
        assert as_set(voxels_of(places[states == OCCUPIED], size_m)) <= returns
        nearest = np.linalg.norm(places[states == FREE, None] - origins, axis=2).min(axis=1)
        assert (nearest <= range_m + 1.74 * size_m).all()
        grid = vt.GridSpec((0, 0, 0), size_m * rng.choice([0.01, 1, 9]), rng.integers(1, 9, 3))
        mapper.occupancy(grid, make_pose(origin, roll_rad=rng.choice([0, 1e-9, 1, np.pi])))


@pytest.mark.parametrize("model", ["safe", "octomap"])
def test_a_sweep_that_outgrows_the_window_maps_as_it_does_in_a_grown_one(model):
    rng = np.random.default_rng(0)
    points = rng.uniform(-20, 20, (3000, 3))
    fresh, grown = (vt.Mapper(0.1, 40, model) for _ in range(2))
    pages = fresh._model.scratch.window.pages.shape[1]
    grown._model.scratch._allocate(20_000)
    for mapper in fresh, grown:
        mapper.insert(points, (0, 0, 0), 0)
    assert fresh._model.scratch.window.pages.shape[1] > pages
    places = np.vstack([points * part for part in (0.1, 0.5, 0.9, 1)])
    np.testing.assert_array_equal(fresh.state_at(places), grown.state_at(places))
