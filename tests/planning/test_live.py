from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import make_pose, transform

GRID = vt.GridSpec((-8.0, -8.0, -1.0), 0.4, (120, 40, 10))
PATH = np.column_stack([np.arange(31.0), np.zeros(31)])
TICK_NS = 10**8
STILL = np.eye(4)


def road(tick, wall_m=None, pose=STILL):
    """A level road in plain sight, with or without a wall across it."""
    state = np.zeros(GRID.shape, np.uint8)
    state[..., 2], state[..., 3:] = vt.State.OCCUPIED, vt.State.FREE
    if wall_m:
        state[int((wall_m + 8) / 0.4), :, 3:8] = vt.State.OCCUPIED
    return vt.Occupancy(GRID, state, pose, tick * TICK_NS)


def at(tick, pose=STILL):
    return {"world_from_ego": pose, "path_xy": PATH, "now_ns": tick * TICK_NS}


@pytest.fixture(scope="module")
def frames():
    options = vt.SimOptions(azimuth_steps=256, boxes=False)
    loop = vt.ClosedLoop("open-road", options=options)
    return [loop.step(0.0) for _ in range(2)]


@pytest.mark.parametrize("seed", range(6))
def test_only_a_good_sweep_raises_the_limit(seed):
    rng, live = np.random.default_rng(seed), vt.LiveLimit(grid=GRID)
    last_mps, newest, rises = 0.0, -1, 0
    for tick in range(5, 200, 5):
        kind = rng.choice(["good", "good", "late", "backward", "repeated", "empty", "missing"])
        stamp = {"late": tick - 3, "backward": newest - 1, "repeated": newest}.get(kind, tick)
        pose = make_pose((rng.uniform(0, 5), 0, 0))
        occupancy = road(stamp, rng.choice([0, rng.uniform(9, 30)]))
        if kind == "empty":
            occupancy = replace(occupancy, state=np.zeros_like(occupancy.state))
        if kind == "missing":
            limit = live.tick(**at(tick, pose))
        else:
            limit, newest = live.use(occupancy, **at(tick, pose)), max(newest, stamp)
        if kind != "good":
            assert limit.profile_mps.max() <= last_mps
            assert limit.speed_mps == limit.profile_mps[0]
        rises, last_mps = rises + (limit.speed_mps > last_mps), limit.speed_mps
    assert rises > 1


@pytest.mark.parametrize("stamp", [9, 10])
def test_a_timely_sweep_that_is_not_the_newest_cannot_raise_it(stamp):
    live = vt.LiveLimit(grid=GRID)
    before = live.use(road(10, 15), **at(10))
    assert live.use(road(stamp), **at(10)).speed_mps == before.speed_mps < 10
    assert live.use(road(11), **at(11)).speed_mps == 13.9


def test_an_obstacle_that_faded_from_a_late_sweep_is_still_stopped_for():
    live = vt.LiveLimit(grid=GRID)
    live.use(road(0, 20), **at(0))
    limit = live.use(road(1), **at(5, make_pose((12, 0, 0))))
    assert limit.reason == "obstacle"
    assert limit.clear_m == pytest.approx(20 - 12 - 3.7, abs=0.7)
    assert limit.speed_mps * 1.0 + limit.speed_mps**2 / 10 == pytest.approx(limit.clear_m)


def test_an_obstacle_in_a_late_sweep_lowers_the_limit():
    live = vt.LiveLimit(grid=GRID)
    live.use(road(0), **at(0))
    assert live.use(road(1, 10), **at(4)).speed_mps < 6


def test_the_limit_falls_to_zero_when_sweeps_stop_and_recovers_after():
    live = vt.LiveLimit(grid=GRID)
    assert live.tick(world_from_ego=STILL, now_ns=0).speed_mps == 0
    speeds = [live.use(road(0), **at(0)).speed_mps]
    speeds += [live.tick(world_from_ego=STILL, now_ns=n * TICK_NS).speed_mps for n in range(1, 12)]
    assert speeds == sorted(speeds, reverse=True)
    assert (speeds[1], speeds[-1]) == (13.9, 0)
    assert "1.1 s old" in live.tick(world_from_ego=STILL, now_ns=0).why
    assert live.use(road(12), **at(12)).speed_mps == 13.9


def test_a_tick_follows_the_rest_of_the_last_path_in_any_world():
    world = make_pose((5e5, 4e6, 90), yaw_rad=2.0)
    live = vt.LiveLimit(grid=GRID)
    before = live.use(road(0, 20, world), **at(0, world))
    after = live.tick(world_from_ego=world @ make_pose((6.3, 0, 0)), now_ns=TICK_NS)
    assert after.clear_m == pytest.approx(before.clear_m - 6.3, abs=0.01)


def test_points_in_either_frame_give_the_limit_of_a_whole_frame(frames):
    lives = [vt.LiveLimit() for _ in range(3)]
    lives[0].warm_up()
    assert lives[0].mapper.counts.returns == 0
    for frame in frames:
        sweep, ns = frame.sweeps[0], frame.timestamp_ns
        now = {"world_from_ego": frame.world_from_ego, "path_xy": PATH, "now_ns": ns}
        points, sensor = sweep.points, sweep.world_from_sensor
        points = points if sweep.on_body is None else points[~sweep.on_body]
        limits = (
            lives[0].update(frame, **now),
            lives[1].insert(points, sensor, ns, **now),
            lives[2].insert(transform(sensor, points), sensor, ns, in_world=True, **now),
        )
    for limit in limits:
        assert limit.speed_mps == limits[0].speed_mps > 5
        assert np.array_equal(limit.costmap.cells, limits[0].costmap.cells)


@pytest.mark.parametrize("flow", [False, True])
@pytest.mark.parametrize("points", [[], np.full((500, 3), np.nan), np.full((3, 3), 9.0)])
def test_sweeps_without_returns_end_in_a_stop(frames, points, flow):
    live, frame = vt.LiveLimit(flow=flow), frames[0]
    speeds = [live.update(frame, path_xy=PATH, now_ns=frame.timestamp_ns).speed_mps]
    for ns in frame.timestamp_ns + TICK_NS * np.array([1, 2, 6, 11]):
        now = {"world_from_ego": frame.world_from_ego, "path_xy": PATH, "now_ns": ns}
        speeds.append(live.insert(points, frame.sweeps[0].world_from_sensor, ns, **now).speed_mps)
    assert speeds == sorted(speeds, reverse=True)
    assert speeds[1] > speeds[-1] == 0


def test_times_from_another_clock_are_refused_and_change_nothing():
    live = vt.LiveLimit(grid=GRID)
    with pytest.raises(vt.VoxtideError, match="same clock"):
        live.use(road(1000), **at(0))
    with pytest.raises(vt.VoxtideError, match="nanoseconds"):
        live.tick(world_from_ego=STILL, now_ns=1.5)
    assert live.use(road(1), **at(1)).speed_mps == 13.9
