"""The mapper's live flow: its error on KITTI's boxes, and what it adds to a frame's cost."""

import time

import numpy as np

import voxtide as vt
from benchmarks.data import KITTI_DRIVE
from benchmarks.movers import box_errors
from voxtide.jobs.map import prepare


def mapped(log, frames, flow, costs_ms):
    mapper, meta = prepare(log, vt.MapOptions(flow=flow), threads=1)
    for frame in frames:
        start_s = time.thread_time()
        mapper.update(frame)
        occupancy = mapper.occupancy(meta.grid, frame.world_from_ego)
        costs_ms.append(1e3 * (time.thread_time() - start_s))
        yield occupancy


def rows():
    log = vt.open_log(KITTI_DRIVE)
    frames, plain_ms, flow_ms = list(log), [], []
    errors, speeds = np.hstack(list(box_errors(log, mapped(log, frames, True, flow_ms))))
    for _ in mapped(log, frames, False, plain_ms):
        pass
    for measure, value, against in (
        ("Movers' flow error (m/s)", errors.mean(), f"{speeds.mean():.2f} (no motion)"),
        ("Median frame, one core (ms)", np.median(flow_ms), f"{np.median(plain_ms):.2f} (no flow)"),
    ):
        yield {"Measure": measure, "voxtide": f"{value:.2f}", "Against": against}
