"""`voxtide trace`: one place in one stored frame, followed from the log to the costmap."""

import math
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.vehicle import Vehicle
from voxtide.jobs.cameras import frame_at
from voxtide.jobs.options import from_record
from voxtide.jobs.progress import tell_nobody
from voxtide.jobs.selection import frame_index
from voxtide.planning.trace import Trace, trace
from voxtide.readers import open_log
from voxtide.store.meta import Meta
from voxtide.store.reader import open_output

_VEHICLE = Vehicle()


def trace_output(
    source: str | PathLike[str],
    frame: int,
    place_m: tuple[float, float],
    *,
    world: bool = False,
    radius_m: float = 0.5,
    vehicle: Vehicle = _VEHICLE,
    log: str | PathLike[str] | None = None,
    tell: Callable[[str], None] = tell_nobody,
) -> Trace:
    """Trace x, y in the grid's frame, or the `world`'s. `log` is where the log has moved to."""
    output = open_output(source)
    if not output:
        raise VoxtideError(f"{source} holds no frames. Give what `voxtide map LOG --out DIR` made.")
    index, meta = frame_index(output.numbers, frame, source), output.meta
    occupancy, place = output[index], np.asarray(place_m, np.float64)
    if world:
        pose = occupancy.world_from_grid
        place = np.linalg.pinv(pose[:2, :2]) @ (place - pose[:2, 3])
    sensed = None
    try:
        sensed = _frame(meta, log, output.numbers[index], occupancy.timestamp_ns)
    except (VoxtideError, OSError) as error:
        if log is not None:
            raise
        tell(f"Going on without the returns. {error}")
    if sensed and meta.command in ("map", "label", "predict"):  # on the ego, maybe corrected
        occupancy = replace(occupancy, world_from_grid=sensed.world_from_ego)
    return trace(
        occupancy,
        place,
        sensed,
        radius_m=radius_m,
        vehicle=vehicle,
        max_range_m=meta.options.get("max_range_m") or math.inf,
        class_names=meta.class_names,
    )


def _frame(meta: Meta, log: str | PathLike[str] | None, number: int, timestamp_ns: int) -> Frame:
    if log is None and not (meta.log_path and Path(meta.log_path).exists()):
        where = f"is no longer at {meta.log_path}" if meta.log_path else "is not named in meta.json"
        raise VoxtideError(f"The log {where}. Give it with --log.")
    opened = open_log(Path(log or meta.log_path), from_record(meta.read_options))
    return frame_at(opened, number, timestamp_ns)
