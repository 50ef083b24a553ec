"""Inputs, refusals and repeatability, which both sensor models share."""

import math
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

import voxtide as vt
from tests.mapping.scenes import ALL_ROUND, FREE, OCCUPIED, PERIOD_NS, ROAD, UNOBSERVED
from tests.solids import Cuboid
from voxtide.core import memory
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame, Sweep
from voxtide.core.poses import make_pose
from voxtide.kernels.window import to_window
from voxtide.mapping.mapper import Counts

GRID = vt.GridSpec((-12, -9, -1), 0.25, (110, 70, 20))
SENSOR = (0.1, 0.1, 1.1)
models = pytest.mark.parametrize("model", ["safe", "octomap"])


@cache
def sweeps():
    """Return a short drive past a crossing car. Rounding lets a shift by 5e6 m be exact."""
    drive = []
    for i in range(6):
        origin = np.array([0.625 * i, 0.125, 1.75])
        scene = [ROAD, Cuboid((8, 10), (i - 5, i - 1), (0, 1.5)), Cuboid((-30, 30), (7, 8), (0, 5))]
        drive.append((np.round(ALL_ROUND.scan(scene, origin, i) * 4096) / 4096, origin))
    return drive


def mapped(model, change=np.asarray, shift=(0, 0, 0), **options):
    """Return all the bytes of the drive's last frame."""
    mapper = vt.Mapper(0.25, 25, model, **options)
    for i, (points, origin) in enumerate(sweeps()):
        mapper.insert(change(points + shift), origin + shift, i * PERIOD_NS)
    occupancy = mapper.occupancy(GRID, make_pose(shift, yaw_rad=0.4, pitch_rad=0.03))
    assert len(np.unique(occupancy.state)) == 3
    detail = occupancy.top_m if model == "safe" else occupancy.probability
    return occupancy.state.tobytes() + detail.tobytes()


expected = cache(mapped)


@models
@pytest.mark.parametrize("threads", [1, 2, 3, 5])
def test_point_order_and_threads_change_no_byte(model, threads):
    shuffle = np.random.default_rng(threads).permutation
    assert mapped(model, shuffle, threads=threads) == expected(model)


@models
@pytest.mark.parametrize("shift", [(5e5, 5e6, 300.25), (-1.2e7, -4e6 - 0.75, -50)])
def test_utm_coordinates_give_the_same_map(model, shift):
    assert mapped(model, shift=shift) == expected(model)


def read_only(points):
    return np.frombuffer(points.tobytes()).reshape(-1, 3)


def columns_of_a_wider_array(points):
    return np.pad(points, ((0, 0), (0, 1)))[:, :3]


def big_endian(points):
    return points.astype(">f8")


@pytest.mark.parametrize(
    "change",
    [
        np.float32,
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        columns_of_a_wider_array,
        big_endian,
    ],
)
def test_any_kind_of_array_gives_the_same_map_with_the_same_kernel(change):
    assert mapped("safe", change) == expected("safe")
    assert len(to_window.signatures) == 1


def test_the_callers_arrays_are_neither_changed_nor_kept():
    mapper, points = vt.Mapper(), np.array([[5.1, 0.1, 1.1], [np.nan, 0, 0]])
    mapper.insert(points, SENSOR, 0)
    np.testing.assert_array_equal(points, [[5.1, 0.1, 1.1], [np.nan, 0, 0]])
    before = mapper.occupancy(GRID).state
    points[:] = 2.0
    np.testing.assert_array_equal(mapper.occupancy(GRID).state, before)


@models
def test_points_that_are_not_finite_or_absurdly_far_change_nothing(model):
    bad = [[np.nan, 1, 1], [1, np.inf, 1], [-np.inf] * 3, [1e30, 0, 0], [0, 1e300, -1e300]]
    assert mapped(model, lambda points: np.vstack([bad, points, bad])) == expected(model)


@models
def test_every_point_is_counted_and_a_far_one_is_cut_at_the_range(model):
    mapper = vt.Mapper(0.2, 10, model)
    mapper.insert([[5, 3, 1], [np.nan] * 3, [1e30, 0, 0], SENSOR, [900, 0.1, 1.1]], SENSOR, 0)
    assert mapper.counts == Counts(returns=1, invalid=3, beyond_range=1)
    along = [[x, 0.1, 1.1] for x in (9.7, 10.3, 900)]
    assert mapper.state_at(along).tolist() == [FREE, UNOBSERVED, UNOBSERVED]


@models
def test_zeros_for_no_return_make_no_obstacle_and_no_free_space(model):
    mapper, pose = vt.Mapper(sensor_model=model), make_pose((3.3, -2.1, 1.8), yaw_rad=1)
    mapper.update(Frame(0, pose, (Sweep(np.zeros((100, 3), np.float32), pose, 0),)))
    assert not mapper.occupancy(GRID).state.any()
    assert mapper.counts == Counts(invalid=100)


@models
def test_the_egos_body_leaves_no_trail(model):
    mapper, points = vt.Mapper(sensor_model=model), np.float32([[1, 0.5, -0.6], [0, 6.1, 0]])
    for i in range(5):
        pose = make_pose((i + 0.1, 0, 1.8))
        sweep = Sweep(points, pose, i * PERIOD_NS, on_body=np.array([True, False]))
        mapper.update(Frame(i * PERIOD_NS, pose, (sweep,)))
    occupied = GRID.centres_m(np.argwhere(mapper.occupancy(GRID).state == OCCUPIED))
    assert len(occupied) >= 5
    assert (occupied[:, 1] > 5.5).all()
    assert mapper.counts == Counts(returns=5, on_body=5)


@models
def test_each_lidars_rays_start_at_that_lidar(model):
    mapper, point = vt.Mapper(sensor_model=model), np.float32([[8, 0, 0]])
    lidars = tuple(Sweep(point, make_pose((0.1, y, 1.1)), 0) for y in (-2.1, 2.1))
    mapper.update(Frame(0, np.eye(4), lidars))
    across = [[2, y, 1.1] for y in (-2.1, -0.5, 0, 0.5, 2.1)]
    assert mapper.state_at(across).tolist() == [FREE, *[UNOBSERVED] * 3, FREE]


def test_a_frame_without_sweeps_lets_time_pass():
    mapper = vt.Mapper()
    mapper.insert([[5.1, 0.1, 1.1]], SENSOR, 0)
    mapper.update(Frame(3 * 10**9, np.eye(4), ()))
    assert mapper.state_at([[3.1, 0.1, 1.1], [5.1, 0.1, 1.1]]).tolist() == [UNOBSERVED, OCCUPIED]


@models
def test_two_mappers_work_side_by_side(model):
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda n: mapped(model, threads=n), [2, 3, 2, 3])) == {expected(model)}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_maps_with_threads_of_its_own():
    parent = mapped("safe", threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mapped, ["safe"], {"threads": 2}).get(60) == parent


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"voxel_size_m": size}, "voxel size") for size in (0, -1, 0.019, math.nan, math.inf)],
        *[({"max_range_m": range_m}, "range") for range_m in (0, -1, math.nan, math.inf)],
        *[({"free_ttl_s": ttl_s}, "free space") for ttl_s in (0, math.nan, 1e6)],
        ({"occupied_ttl_s": -1}, "obstacles"),
        ({"threads": 0}, "threads"),
        ({"sensor_model": "Bayes"}, "safe or octomap"),
        ({"voxel_size_m": 0.02, "max_range_m": 5000}, r"would need [\d,.]+ GB"),
        ({"max_range_m": 1e300, "sensor_model": "octomap"}, "shorter range"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(VoxtideError, match=message):
        vt.Mapper(**options)


def test_a_window_too_large_to_address_is_refused_whatever_the_memory(monkeypatch):
    monkeypatch.setattr(memory, "machine_bytes", lambda: 10**15)
    with pytest.raises(VoxtideError, match="shorter range"):
        vt.Mapper(0.02, 250)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.insert(np.ones((9, 4)), SENSOR, 1), r"\(9, 4\)"),
        (lambda m: m.insert(np.ones((3, 9)), SENSOR, 1), r"\(3, 9\)"),
        (lambda m: m.insert([], np.eye(4), 1), "origin_world"),
        (lambda m: m.insert([], (0, math.nan, 0), 1), "origin_world"),
        (lambda m: m.insert([], (5e8, 0, 0), 10**10), "one frame"),
        (lambda m: m.insert([], SENSOR, 0.1), "nanoseconds"),
        (lambda m: m.insert([], SENSOR, math.nan), "nanoseconds"),
        (lambda m: m.state_at([1, 2]), "points_world"),
        (lambda m: m.probability_at([SENSOR]), "octomap"),
        (lambda m: m.occupancy(GRID, 2 * np.eye(4)), "world_from_grid"),
        (lambda m: m.occupancy(GRID, make_pose((1e30, 0, 0))), "too far"),
        (lambda m: m.occupancy(vt.GridSpec((0, 0, 0), 0.1, (10**5,) * 3)), "9,000,000.0 GB"),
    ],
)
def test_a_bad_call_is_refused_and_leaves_the_map_as_it_was(call, message):
    mapper = vt.Mapper()
    mapper.insert([[5.1, 0.1, 1.1]], SENSOR, 0)
    with pytest.raises(VoxtideError, match=message):
        call(mapper)
    mapper.insert([], SENSOR, 2)
    assert mapper.state_at([[3.1, 0.1, 1.1], [5.1, 0.1, 1.1]]).tolist() == [FREE, OCCUPIED]
