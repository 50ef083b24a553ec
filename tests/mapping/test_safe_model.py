"""What the default model claims about space, for many sensors and scenes."""

from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.mapping.scenes import (
    AHEAD,
    ALL_ROUND,
    DENSE,
    FREE,
    OCCUPIED,
    PERIOD_NS,
    ROAD,
    UNOBSERVED,
    Lidar,
    as_set,
    grid_around,
    is_crossed,
    room,
    voxels_of,
    within,
)
from tests.solids import Cuboid, Cylinder
from voxtide.core.poses import make_pose

SENSOR = (0.07, 0.03, 1.8)
WALL = Cuboid((16.1, 17), (-30, 30), (-9, 9))
CAR = Cuboid((11.1, 15.3), (-0.9, 0.9), (0.25, 1.5))
POLE = Cylinder((14.13, 3.07), 0.05, (0, 4))
RAILING = Cuboid((13.02, 13.08), (-5, -2), (0.85, 0.95))
ROOM = room((-2.03, 2.51), (-1.57, 1.83), (0.01, 2.43))
FAN = Lidar(12, (-40, 30), 4.0)
DOWN, TILTED = make_pose(pitch_rad=np.pi / 2), make_pose(roll_rad=0.5, pitch_rad=0.3)

SWEEPS = {  # name: points, voxel size, range
    "one ray": ([[10.1, 3.3, 1.1]], 0.2, 50),
    "one level ray": ([[-10.1, 0.03, 1.8]], 0.4, 50),
    "zenith and nadir": ([[0.07, 0.03, 20.1], [0.07, 0.03, -20.1]], 0.2, 50),
    "a few rays": (np.random.default_rng(0).uniform(-9, 9, (7, 3)), 0.1, 50),
    "bare wall": (replace(FAN, azimuths_deg=AHEAD).scan([WALL], SENSOR), 0.2, 50),
    "planar scanner": (Lidar(1, (0, 0), 1.0).scan(ROOM, SENSOR), 0.05, 10),
    "downward": (Lidar(20, (-30, 30), 3, 0, AHEAD).scan([ROAD], SENSOR, 0, DOWN[:3, :3]), 0.1, 50),
    "tilted": (FAN.scan([ROAD, CAR, WALL], SENSOR, 0, TILTED[:3, :3]), 0.2, 20),
    "room at 2 cm": (FAN.scan(ROOM, SENSOR), 0.02, 5),
    "room at 5 cm": (FAN.scan(ROOM, SENSOR), 0.05, 50),
    "tiny range": (FAN.scan(ROOM, SENSOR), 0.1, 0.5),
    "coarse voxels": (FAN.scan([WALL], SENSOR), 5.0, 50),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_free_only_where_a_ray_crossed_and_occupied_just_where_a_return_fell(name):
    points, size_m, range_m = SWEEPS[name]
    mapper = vt.Mapper(size_m, range_m)
    mapper.insert(points, SENSOR, 0)
    offsets = np.subtract(points, SENSOR)
    ranges = np.linalg.norm(offsets, axis=1)
    ends = SENSOR + offsets * np.minimum(range_m / ranges, 1)[:, None]
    grid, low = grid_around([SENSOR, *ends], size_m)

    state = mapper.occupancy(grid).state

    returns = voxels_of(ends[ranges <= range_m], size_m)
    assert as_set(np.argwhere(state == OCCUPIED) + low) == as_set(returns)
    free = np.random.default_rng(0).permutation(np.argwhere(state == FREE) + low)[:500]
    assert is_crossed(free, np.divide(SENSOR, size_m), ends / size_m).all()
    on_the_way = SENSOR + (ends - SENSOR) * np.linspace(0.1, 0.5, 9)[:, None, None]
    assert np.mean(mapper.state_at(on_the_way.reshape(-1, 3)) == FREE) > 0.6


def test_128_beams_map_to_200_m_and_nothing_behind_a_wall():
    far_wall = Cuboid((190.1, 191), (-300, 300), (0, 40))
    points = Lidar(128, (-22.5, 22.5), 0.2, 0.02, AHEAD).scan([ROAD, far_wall], SENSOR)
    mapper = vt.Mapper(0.2, 200)
    mapper.insert(points, SENSOR, 0)
    in_range = np.linalg.norm(points - SENSOR, axis=1) <= 200
    assert (points[in_range, 0] > 190).sum() > 1000
    assert (mapper.state_at(points[in_range]) == OCCUPIED).all()
    assert not mapper.state_at(points[~in_range]).any()
    high = points[points[:, 2] > 1] - SENSOR
    assert np.mean(mapper.state_at(SENSOR + 0.8 * high) == FREE) > 0.6
    assert not mapper.state_at(SENSOR + 1.01 * high).any()


def drive(mapper, lidar, scene, frames, speed_mps=0.0, period_ns=PERIOD_NS):
    """Insert the sweeps of some frames of a drive along x, and return all their points."""
    sweeps = []
    for frame in frames:
        origin = np.add(SENSOR, (speed_mps * frame * period_ns / 1e9, 0, 0))
        sweeps.append(lidar.scan(scene, origin, seed=frame))
        mapper.insert(sweeps[-1], origin, frame * period_ns)
    return np.concatenate(sweeps)


LIDARS = [
    Lidar(16, (-15, 15), 0.2, 0, AHEAD),
    Lidar(16, (-15, 15), 0.4, 0.02, AHEAD),
    Lidar(32, (-30.7, 10.7), 0.33, 0, AHEAD),
    Lidar(32, (-30.7, 10.7), 0.7, 0.02, AHEAD),
    Lidar(64, (-24.8, 2), 0.2, 0.02, AHEAD),
    Lidar(64, (-24.8, 2), 0.7, 0.02, AHEAD),
]


@pytest.mark.parametrize("behind", [[], [WALL]], ids=["road", "wall"])
@pytest.mark.parametrize("speed_mps", [0, 2.5])
@pytest.mark.parametrize("size_m", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("lidar", LIDARS, ids=str)
def test_road_pole_and_railing_stay_while_a_parked_car_clears(lidar, size_m, speed_mps, behind):
    mapper, street = vt.Mapper(size_m, threads=1), [ROAD, POLE, RAILING, *behind]
    early = drive(mapper, lidar, [*street, CAR], range(8), speed_mps)
    car = early[within(early, CAR) & (early[:, 2] > 0.45)]
    assert np.mean(mapper.state_at(car[car[:, 2] < 1.45]) == OCCUPIED) > 0.6

    # Sparse rings that move come back to a remembered return only now and then.
    soon = 13 if lidar.rows == 64 or not speed_mps else 24
    later = drive(mapper, lidar, street, range(8, soon), speed_mps)
    assert np.mean(mapper.state_at(car) == OCCUPIED) < 0.05
    points = np.concatenate(
        [early, later, drive(mapper, lidar, street, range(soon, 28), speed_mps)]
    )
    assert np.mean(mapper.state_at(car) == FREE) > 0.65

    road = points[(abs(points[:, 2]) < 0.03) & (points[:, 0] < 16) & ~within(points, CAR, 0.3)]
    assert np.mean(mapper.state_at(road) == OCCUPIED) > 0.99
    pole = Cuboid((14.08, 14.18), (3.02, 3.12), (0.45, 4))
    for thin in pole, RAILING:
        states = mapper.state_at(points[within(points, thin)])
        assert len(states) or (thin is RAILING and not speed_mps)  # it may lie between two rings
        # Beams farther apart than the pole is wide may free a voxel that holds only its edge.
        slips = lidar.step_deg > 0.4 and size_m == 0.1
        assert (states == FREE).sum() <= (0.15 if slips else 0.01) * len(states)
        assert (states == OCCUPIED).sum() >= (0.5 if lidar.rows < 64 else 0.6) * len(states)


@pytest.mark.parametrize("size_m", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("speed_mps", [0, 4])
def test_a_pole_and_a_railing_that_many_rays_pass_are_whole_in_every_frame(size_m, speed_mps):
    mapper = vt.Mapper(size_m)
    grid = vt.GridSpec((12.8, -4.8, 0.4), 0.4, (5, 21, 4))
    for frame in range(15):
        drive(mapper, replace(DENSE, noise_m=0.02), [ROAD, POLE, RAILING], [frame], speed_mps)
        occupied = mapper.occupancy(grid).state == OCCUPIED
        assert occupied[3, 19].all()
        assert occupied[0, :7, 1].all()


@pytest.mark.parametrize("size_m", [0.1, 0.4])
@pytest.mark.parametrize("hertz", [2, 10, 20])
def test_a_car_clears_as_soon_at_any_rate(size_m, hertz):
    mapper, period_ns = vt.Mapper(size_m), 10**9 // hertz
    early = drive(mapper, DENSE, [ROAD, WALL, CAR], range(hertz), 0, period_ns)
    drive(mapper, DENSE, [ROAD, WALL], range(hertz, 2 * hertz), 0, period_ns)
    assert (mapper.state_at(early[within(early, CAR) & (early[:, 2] > 0.45)]) == FREE).all()


def test_a_post_straight_behind_clears_across_the_seam_of_the_turn():
    mapper, heights = vt.Mapper(0.2), np.linspace(-0.5, 0.5, 41)
    post = np.add(SENSOR, [(-10, 0.003, z) for z in heights])
    mapper.insert(post, SENSOR, 0)
    for frame in range(1, 5):
        mapper.insert(
            np.add(SENSOR, [(-20, -0.006, 2 * z) for z in heights]), SENSOR, frame * 10**8
        )
    assert (mapper.state_at(post) == FREE).all()


@pytest.mark.parametrize("size_m", [0.1, 0.2, 0.4])
def test_a_moving_car_leaves_no_trail(size_m):
    mapper, sweeps = vt.Mapper(size_m), []
    for frame in range(16):
        car = Cuboid((12.1, 13.9), (frame * 0.6 - 9, frame * 0.6 - 5), (0.25, 1.5))
        sweeps.append(drive(mapper, DENSE, [ROAD, WALL, car], [frame], 2))
    points = np.concatenate(sweeps)
    assert (mapper.state_at(sweeps[-1][within(sweeps[-1], car)]) == OCCUPIED).all()
    trail = points[within(points, Cuboid((12, 14), (-5, -1.7), (0.5, 1.5)), 0)]
    assert len(trail) > 1000
    assert OCCUPIED not in mapper.state_at(trail)


@pytest.mark.parametrize("lidar", [LIDARS[3], LIDARS[4]], ids=str)
@pytest.mark.parametrize("size_m", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("speed_mps", [0, 5])
def test_dust_clears_in_half_a_second(lidar, size_m, speed_mps):
    mapper, rng = vt.Mapper(size_m), np.random.default_rng(0)
    drive(mapper, lidar, [ROAD, WALL], range(5), speed_mps)
    origin = np.add(SENSOR, (speed_mps * 0.5, 0, 0))
    points = lidar.scan([ROAD, WALL], origin)
    early = origin + (points - origin) * rng.uniform(0.3, 0.8, (len(points), 1))
    is_dust = (rng.random(len(points)) < 0.1) & (early[:, 2] > 0.6)
    mapper.insert(np.where(is_dust[:, None], early, points), origin, 5 * PERIOD_NS)
    assert (mapper.state_at(early[is_dust]) == OCCUPIED).all()
    drive(mapper, lidar, [ROAD, WALL], range(6, 11), speed_mps)
    assert np.mean(mapper.state_at(early[is_dust]) == OCCUPIED) < 0.03


@pytest.mark.parametrize("size_m", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("speed_mps", [0, 1])
def test_a_hidden_obstacle_never_becomes_free(size_m, speed_mps):
    mapper, van = vt.Mapper(size_m, occupied_ttl_s=2), Cuboid((6.1, 8), (-1.5, 1.5), (0, 2.6))
    points = drive(mapper, DENSE, [ROAD, WALL, CAR], range(3), speed_mps)
    car = points[within(points, CAR)]
    for frame in range(3, 26):
        drive(mapper, DENSE, [ROAD, WALL, van], [frame], speed_mps)
        assert FREE not in mapper.state_at(car)
        assert frame > 15 or np.mean(mapper.state_at(car) == OCCUPIED) > 0.9
    assert (mapper.state_at(car) == UNOBSERVED).all()


@pytest.mark.parametrize("speed_mps", [0, 3])
@pytest.mark.parametrize("size_m", [0.2, 0.4])
@pytest.mark.parametrize("offset", [0.0, 0.15, 0.4, 0.65, 0.9])
def test_top_m_tells_a_block_from_the_road_and_sinks_when_it_is_gone(offset, size_m, speed_mps):
    road_m, shift_m = -offset * size_m, offset * size_m
    road = replace(ROAD, z_m=(-2, road_m))
    block = Cuboid(
        (12 + shift_m, 12.5 + shift_m), (shift_m - 0.3, shift_m + 0.2), (-2, road_m + 0.3)
    )
    mapper, lidar = vt.Mapper(size_m), replace(DENSE, noise_m=0.01)
    grid = vt.GridSpec((8, -2, -1), size_m, [round(m / size_m) for m in (8, 4, 2)])
    x, y, _ = np.moveaxis(grid.centres_m(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    near = (abs(x - 12.25 - shift_m) < 0.7) & (abs(y - shift_m) < 0.7)
    for frame in range(10):
        drive(mapper, lidar, [road, block], [frame], speed_mps)
        heights_m = mapper.occupancy(grid).top_m - road_m
        assert 0.2 < np.nanmax(heights_m[near]) < 0.32
        assert np.nanmax(abs(heights_m[~near])) < 0.02
    drive(mapper, lidar, [road], range(10, 20), speed_mps)
    assert np.nanmax(mapper.occupancy(grid).top_m - road_m) < 0.15


def test_a_grazed_slope_is_never_free():
    mapper, slope = vt.Mapper(0.2), make_pose(pitch_rad=-0.08, roll_rad=0.03)[:3, :3]
    seen = []
    for frame in range(20):
        origin = (0.5 * frame, 0, 1.8)
        seen.append(ALL_ROUND.scan([ROAD], origin, frame) @ slope.T)
        mapper.insert(seen[-1], slope @ origin, frame * PERIOD_NS)
    road = np.concatenate(seen)
    states = mapper.state_at(road[np.linalg.norm(road, axis=1) < 35])
    assert np.mean(states == FREE) < 0.005
    assert np.mean(states == OCCUPIED) > 0.97
