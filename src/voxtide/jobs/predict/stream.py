"""A log's frames through a network, with each stage on a thread of its own."""

from collections.abc import Iterator, Sequence

import numpy as np

from voxtide.core.ahead import ahead
from voxtide.core.arrays import F64, Array
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.poses import invert
from voxtide.core.trajectory import Trajectory
from voxtide.mapping.in_flight import frames_ahead
from voxtide.runtime.engine import Engine
from voxtide.runtime.inputs import Feeder

_AHEAD = 3


def predicted(
    log: Log, grid: GridSpec, engine: Engine, threads: int, plan_from_log: bool = False
) -> Iterator[tuple[Frame, dict[str, Array], bool]]:
    """Yield each frame, the network's layers, and `Feeder.is_blind`."""
    feeder, driven = Feeder(engine.config, grid, threads), _driven(log) if plan_from_log else None

    def feed(frame: Frame) -> tuple[Frame, dict[str, Array], bool]:
        plan_xy_m = None if driven is None else _plan(driven, frame, engine.config.horizons_s)
        return frame, feeder(frame, plan_xy_m), feeder.is_blind

    fed = frames_ahead(map(feed, ahead(log, _AHEAD)), _AHEAD, grid)
    steps = ((frame, engine(inputs), is_blind) for frame, inputs, is_blind in fed)
    return frames_ahead(steps, _AHEAD, grid)


def _driven(log: Log) -> Trajectory:
    times_ns, poses = zip(*((f.timestamp_ns, f.world_from_ego) for f in log), strict=True)
    return Trajectory(times_ns, poses, log.name)


def _plan(driven: Trajectory, frame: Frame, horizons_s: Sequence[float]) -> F64:
    """Return (H, 2) where the ego went from this frame; NaN where the log does not tell."""
    plan_xy_m, ego_from_world = np.full((len(horizons_s), 2), np.nan), invert(frame.world_from_ego)
    for row, horizon_s in zip(plan_xy_m, horizons_s, strict=True):
        if driven.covers(time_ns := frame.timestamp_ns + round(horizon_s * 1e9)):
            row[:] = (ego_from_world @ driven.at(time_ns))[:2, 3]
    return plan_xy_m
