from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from voxtide.core.poses import invert, make_pose, transform
from voxtide.core.trajectory import Trajectory
from voxtide.readers.clouds import Cloud, cloud_from_fields, read_cloud
from voxtide.readers.motion import deskewed

EPOCH_NS = 1_700_000_000_123_456_789
RINGS, COLUMNS = 16, 500
FIRED_S = np.repeat(np.arange(COLUMNS) / COLUMNS / 10, RINGS)
FIRED_NS = np.round(FIRED_S * 1e9).astype(np.int64)
RING = np.tile(np.arange(RINGS), COLUMNS)
CAR, WALK, PIVOT = (15, 0.5, -6), (1, 0, 0), (0, 1, 0)  # speed, turn rate and acceleration


def pose(time_s, motion):
    speed, turn, acceleration = motion
    along = speed * time_s + acceleration * time_s**2 / 2
    return make_pose((5e5 + along, 5e6 + along * turn * time_s / 2, 0), yaw_rad=turn * time_s)


def poses(start_ns=EPOCH_NS, motion=CAR):
    return lambda time_ns: pose((time_ns - start_ns) / 1e9, motion)


@cache
def scan(motion=CAR):
    """Return a hall as a moving sensor measures it, and the same returns in the world."""
    azimuth, elevation = -2 * np.pi * FIRED_S * 10, np.radians(2.0 * RING - 20)
    beams = np.c_[np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]
    at = np.repeat([pose(t, motion) for t in FIRED_S[::RINGS]], RINGS, axis=0)
    origins, rays = at[:, :3, 3], np.einsum("nij,nj->ni", at[:, :3, :3], beams)
    walls = np.where(rays > 0, (30, 12, 5), (-25, -9, -1.8)) + np.array([5e5, 5e6, 0])
    with np.errstate(divide="ignore"):
        lengths = np.abs((walls - origins) / rays).min(axis=1, keepdims=True)
    return (beams * lengths).astype(np.float32), origins + rays * lengths


def truth(time_s=0.0, motion=CAR):
    return transform(invert(pose(time_s, motion)), scan(motion)[1])


def cloud(name, times, points=None):
    x, y, z = (scan()[0] if points is None else points).T
    return cloud_from_fields({"x": x, "y": y, "z": z, name: times}, "scan")


CONVENTIONS = {  # the field, its values, and how far into the sweep the stamp is
    "Ouster": ("t", FIRED_NS.astype(np.uint32), 0),
    "Velodyne": ("time", FIRED_S.astype(np.float32), 0),
    "up to the end": ("time", (FIRED_S - 0.1).astype(np.float32), 0.1),
    "negative integers": ("time_stamp", (FIRED_NS - 10**8).astype(np.int32), 0.1),
    "about the middle": ("Time", FIRED_S - 0.05, 0.05),
    "milliseconds": ("offset_time", (FIRED_S * 1e3).astype(np.float32), 0),
    "microseconds": ("offset_time", (FIRED_NS // 1000).astype(">u4"), 0),
    "Hesai": ("timestamp", EPOCH_NS / 1e9 + FIRED_S, 0),
    "absolute, stamped at the end": ("timestamp", EPOCH_NS / 1e9 + FIRED_S, 0.1),
    "absolute, stamped late": ("timestamp", EPOCH_NS / 1e9 + FIRED_S, 0.13),
    "Livox": ("timestamp", (EPOCH_NS + FIRED_NS).astype(float), 0),
    "epoch nanoseconds": ("t", (EPOCH_NS + FIRED_NS).astype(np.uint64), 0.1),
    "epoch microseconds": ("t", (EPOCH_NS + FIRED_NS) // 1000, 0.05),
    "epoch milliseconds": ("t", (EPOCH_NS + FIRED_NS) / 1e6, 0.1),
    "another clock": ("gps_time", 345_678.9 + FIRED_S, 0),
    "another time zone": ("timestamp", EPOCH_NS / 1e9 - 8 * 3600 + FIRED_S, 0.1),
    "atomic time": ("timestamp", EPOCH_NS / 1e9 + 37 + FIRED_S, 0.1),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_every_convention_gives_the_true_points(convention):
    name, times, stamp_s = CONVENTIONS[convention]
    given = cloud(name, times)
    points = deskewed(given, EPOCH_NS + round(stamp_s * 1e9), poses())
    assert np.abs(points - truth(stamp_s)).max() < 1e-3
    assert np.array_equal(given.points, scan()[0])


@pytest.mark.parametrize("stamp_ns", [0, 10**8, 2 * 10**8])
@pytest.mark.parametrize("times", [FIRED_S, EPOCH_NS / 1e9 + FIRED_S])
def test_a_log_without_true_stamps_starts_each_sweep_at_its_pose(times, stamp_ns):
    assert np.abs(deskewed(cloud("t", times), stamp_ns, poses(stamp_ns)) - truth()).max() < 1e-3


@pytest.mark.parametrize(
    "rows",
    [
        np.random.default_rng(0).permutation(len(RING)),
        np.argsort(RING, kind="stable"),
        np.flatnonzero(np.abs(FIRED_S - 0.05) < 0.012),
    ],
    ids=["shuffled", "ring by ring", "cropped"],
)
def test_order_and_cropping_do_not_matter(rows):
    points = deskewed(cloud("t", FIRED_S[rows], scan()[0][rows]), EPOCH_NS, poses())
    assert np.abs(points - truth()[rows]).max() < 1e-3


def test_merged_sensors_are_deskewed():
    merged = np.where(RING[:, None] % 2, scan()[0], scan()[0] * np.float32([-1, -1, 1]))
    points = deskewed(cloud("t", FIRED_S, merged), EPOCH_NS, poses())
    assert np.abs(points - truth())[1::2].max() < 1e-3


SENSELESS = {
    "zeros": ("t", 0 * FIRED_S),
    "NaN": ("t", np.nan * FIRED_S),
    "noise": ("t", np.random.default_rng(0).uniform(0, 0.1, len(RING))),
    "epoch in float32": ("t", (1_700_000_063.95 + FIRED_S).astype(np.float32)),
    "shares of the sweep": ("t", FIRED_S * 10),
    "ring numbers": ("t", RING),
    "a count through the rings": ("t", RING * COLUMNS + FIRED_NS // 200_000),
    "a survey of 30 s": ("gps_time", 800 + FIRED_S * 300),
    "30 s of epoch time": ("t", 1.7e9 + FIRED_S * 300),
}


@pytest.mark.parametrize("kind", SENSELESS)
@pytest.mark.parametrize("rows", [slice(None), np.argsort(RING, kind="stable"), slice(0), [0]])
def test_senseless_times_leave_the_points_alone(kind, rows):
    name, times = SENSELESS[kind]
    given = cloud(name, times[rows], scan()[0][rows])
    assert np.array_equal(deskewed(given, EPOCH_NS, poses()), given.points)


@pytest.mark.parametrize("valid_every", [2, 20])
def test_rows_without_a_return_stay_and_their_times_do_not_count(valid_every):
    raw, times = scan()[0].copy(), EPOCH_NS / 1e9 + FIRED_S
    lost = np.arange(len(raw)) % valid_every > 0
    raw[lost], times[lost] = 0, 0
    raw[1], raw[3], times[1:4:2] = (np.nan, 1, 2), (np.inf, 1, 2), times[0]
    points = deskewed(cloud("t", times, raw), EPOCH_NS, poses())
    assert np.array_equal(points[lost], raw[lost], equal_nan=True)
    assert np.abs(points - truth())[~lost].max() < 1e-3


def test_the_last_sweep_is_deskewed_by_the_motion_before_it():
    steady, times_ns = (15, 0.5, 0), EPOCH_NS + np.arange(-30, 1) * 10**7
    track = Trajectory(times_ns, [poses(motion=steady)(t) for t in times_ns], "poses")
    given = cloud("t", FIRED_S, scan(steady)[0])
    assert np.abs(deskewed(given, EPOCH_NS, track.at) - truth(0, steady)).max() < 2e-3
    alone = Trajectory([EPOCH_NS], [np.eye(4)], "poses")
    assert np.array_equal(deskewed(given, EPOCH_NS, alone.at), given.points)


@pytest.mark.parametrize("ring", [None, RING], ids=["no ring", "ring"])
@pytest.mark.parametrize("to_s", [0, 0.05, 0.1])
@pytest.mark.parametrize("motion", [CAR, WALK, PIVOT])
def test_a_scan_is_deskewed_once_and_only_once(motion, to_s, ring):
    noise_m = np.random.default_rng(0).normal(0, 5e-4, (len(RING), 3)).astype(np.float32)
    raw = Cloud(scan(motion)[0] + noise_m, ring=ring, times=FIRED_S)
    assert np.abs(deskewed(raw, EPOCH_NS, poses(motion=motion)) - truth(0, motion)).max() < 4e-3
    done = replace(raw, points=truth(to_s, motion).astype(np.float32) + noise_m)
    assert np.array_equal(deskewed(done, EPOCH_NS, poses(motion=motion)), done.points)


@pytest.mark.parametrize("motion", [CAR, WALK])
def test_a_real_scan_is_deskewed_once_even_by_a_slightly_other_motion(data, motion):
    raw = read_cloud(data("utm-log/scans/2021-10-26-16-21-29-468.pcd"))
    once = replace(raw, points=deskewed(raw, 0, poses(0, np.multiply(motion, 0.9))))
    assert np.abs(once.points - raw.points).max() > 0.08
    assert np.array_equal(deskewed(once, 0, poses(0, motion)), once.points)
