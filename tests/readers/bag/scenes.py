"""A small world that is known exactly, seen from a vehicle that drives and turns."""

import numpy as np

import voxtide as vt
from voxtide.core.options import ReadOptions
from voxtide.core.poses import invert, make_pose, transform
from voxtide.readers import bag

START_NS, PERIOD_NS = 1_700_000_000 * 10**9, 10**8
TIMES_NS = [START_NS + i * PERIOD_NS for i in range(5)]
WORLD = np.random.default_rng(0).uniform((10, -15, 0), (30, 15, 0.01), (300, 3))
EGO_FROM_LIDAR = make_pose((1.0, 0.2, 1.8), yaw_rad=0.4, pitch_rad=0.05)


def ego(time_ns):
    time_s = (time_ns - START_NS) / 1e9
    return make_pose((2 + 1.5 * time_s, 1, 0), yaw_rad=0.3 * time_s)


def seen(time_ns, ego_from_sensor=EGO_FROM_LIDAR):
    return transform(invert(ego(time_ns) @ ego_from_sensor), WORLD)


def write_tf(writer, times_ns=TIMES_NS):
    writer.static("base_link", "lidar", EGO_FROM_LIDAR)
    for time_ns in times_ns:
        writer.tf(time_ns, "odom", "base_link", ego(time_ns))


def write_scans(writer, topic="/points", frame="lidar", mount=EGO_FROM_LIDAR, times_ns=TIMES_NS):
    for time_ns in times_ns:
        writer.cloud(topic, time_ns, frame, seen(time_ns, mount))


def read_raw(path, **options):
    """Open a bag with no poses estimated."""
    (source,) = bag.find(path, ReadOptions(**options))
    return source.open()


def assert_true_to_world(path, times_ns=TIMES_NS, mounts=(EGO_FROM_LIDAR,), **options):
    log = vt.open_log(path, **options)
    assert [frame.timestamp_ns for frame in log] == list(times_ns)
    for frame in log:
        np.testing.assert_allclose(frame.world_from_ego, ego(frame.timestamp_ns), atol=1e-6)
        for sweep, mount in zip(frame.sweeps, mounts, strict=True):
            np.testing.assert_allclose(sweep.points_world(), WORLD, atol=1e-3)
            origin = (ego(sweep.timestamp_ns) @ mount)[:3, 3]
            np.testing.assert_allclose(sweep.origin_world(), origin, atol=1e-6)
    return log
