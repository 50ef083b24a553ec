"""The live loop's latency, from a KITTI sweep's arrays to a speed limit."""

import numpy as np

import voxtide as vt
from benchmarks.data import KITTI_DRIVE
from benchmarks.measure import alone, timed
from voxtide.core.poses import invert, transform

DRIVES = 5


def latencies_s(voxel_size_m, flow):
    """Return the warm-up's time, and each sweep's and tick's. The first drive is the first use."""
    log = vt.open_log(KITTI_DRIVE)
    frames = list(log)
    places_m = np.array([frame.world_from_ego[:3, 3] for frame in frames])
    grid = vt.GridSpec.around_ego(voxel_size_m, log.ground_z_m or 0.0)
    warm_s, sweeps_s, ticks_s = timed(lambda: vt.LiveLimit(grid=grid, flow=flow).warm_up()), [], []
    for _ in range(DRIVES):
        live = vt.LiveLimit(grid=grid, flow=flow)
        for index, frame in enumerate(frames):
            sweep, pose, ns = frame.sweeps[0], frame.world_from_ego, frame.timestamp_ns
            points = sweep.points if sweep.on_body is None else sweep.points[~sweep.on_body]
            path_xy = transform(invert(pose), places_m[index:])[:, :2]
            now = {"world_from_ego": pose, "path_xy": path_xy, "now_ns": ns}
            sweeps_s.append(timed(live.insert, points, sweep.world_from_sensor, ns, **now))
            ticks_s.append(timed(live.tick, world_from_ego=pose, now_ns=ns + 50_000_000))
    return warm_s, sweeps_s, ticks_s


def rows():
    for voxel_size_m, flow in ((0.4, False), (0.4, True), (0.2, False)):
        warm_s, sweeps_s, ticks_s = alone(latencies_s, voxel_size_m, flow)
        shares = {"Median": 50, "99th percentile": 99, "Worst": 100}
        yield {
            "Voxels": f"{voxel_size_m} m" + ", with flow" * flow,
            "Sweeps": len(sweeps_s),
            "Warm-up": f"{warm_s:.1f} s",
            "First sweep": f"{1e3 * sweeps_s[0]:.1f} ms",
            **{name: f"{1e3 * np.percentile(sweeps_s, q):.1f} ms" for name, q in shares.items()},
            "A tick, median": f"{1e3 * np.median(ticks_s):.1f} ms",
        }
