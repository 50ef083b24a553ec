"""Which scans have poses, and which of them make a frame."""

from dataclasses import replace

import numpy as np

from voxtide.core.arrays import I64
from voxtide.core.errors import VoxtideError
from voxtide.readers.bag.sensors import Sensor
from voxtide.readers.bag.survey import Stream
from voxtide.readers.bag.tf import Chain
from voxtide.readers.nearest import nearest_each
from voxtide.readers.trajectory import DEFAULT_PERIOD_NS


def with_poses(sensor: Sensor, notes: list[str]) -> Sensor:
    """Return the sensor without the scans before the first pose or after the last."""
    stream, name = sensor.stream, sensor.stream.topic.name
    chain = sensor.world_from_sensor.then(sensor.sensor_from_cloud)
    covered = np.flatnonzero([chain.covers(time_ns) for time_ns in stream.stamps_ns.tolist()])
    if len(covered) == 0:
        raise VoxtideError(_why_uncovered(sensor, chain))
    kept = slice(covered[0], covered[-1] + 1)
    for index in covered[:-1][np.diff(covered) > 1][:1]:
        try:
            chain.at(int(stream.stamps_ns[index + 1]))
        except VoxtideError as gap:
            raise VoxtideError(f"{gap} Or give --poses estimate.") from None
    for count, what in (
        (kept.start, "before the first pose, and left out"),
        (len(stream.rows) - kept.stop, "after the last pose, and left out"),
        (stream.repeats, "with an earlier one's stamp, and left out"),
        (stream.unstamped, "without a stamp, and timed by receipt"),
    ):
        if count:
            notes.append(f"{name} has {count} cloud{'s' * int(count != 1)} {what}.")
    stream = replace(stream, stamps_ns=stream.stamps_ns[kept], rows=stream.rows[kept])
    return replace(sensor, stream=stream)


def posed_ns(stream: Stream, world_from_ego: Chain, notes: list[str]) -> I64:
    """Return the stamps of those pictures that have a pose."""
    covered = np.array([world_from_ego.covers(time_ns) for time_ns in stream.stamps_ns.tolist()])
    if not covered.any():
        raise VoxtideError(
            f"No picture of {stream} is stamped within the poses. Put the camera's driver on "
            "ROS's clock."
        )
    if not covered.all():
        notes.append(f"Left out, for want of a pose: {(~covered).sum()} of {stream}.")
    return np.asarray(stream.stamps_ns[covered])


def group(stamps: list[I64]) -> tuple[I64, I64]:
    """Return the frames' times, and (frames, sensors) indices of their scans, -1 for none.

    The first sensor sets the pace. Another's scan joins the nearest frame within half a period,
    or else gets a frame of its own.
    """
    times_ns, table = np.empty(0, np.int64), np.empty((0, len(stamps)), np.int64)
    for sensor, stamps_ns in enumerate(stamps):
        alone = np.arange(len(stamps_ns))
        if len(times_ns):
            scans = nearest_each(stamps_ns, times_ns, period_ns(stamps[0]) // 2)
            frames = nearest_each(times_ns, stamps_ns, period_ns(stamps[0]) // 2)
            mutual = (scans >= 0) & (frames[scans] == np.arange(len(times_ns)))
            table[mutual, sensor] = scans[mutual]
            alone = np.setdiff1d(alone, scans[mutual])
        added = np.full((len(alone), len(stamps)), -1)
        added[:, sensor] = alone
        times_ns = np.concatenate([times_ns, stamps_ns[alone]])
        order = np.argsort(times_ns)
        times_ns, table = times_ns[order], np.concatenate([table, added])[order]
    return times_ns, table


def period_ns(stamps_ns: I64) -> int:
    """Return the usual time between stamps."""
    return int(np.median(np.diff(stamps_ns))) if len(stamps_ns) > 1 else DEFAULT_PERIOD_NS


def _why_uncovered(sensor: Sensor, chain: Chain) -> str:
    first_ns, last_ns = sensor.stream.stamps_ns[[0, -1]]
    poses = next(each for each in chain.trajectories if not each.covers(first_ns))
    return (
        f"{poses.name} covers {poses.times_ns[0] / 1e9:.3f} to {poses.times_ns[-1] / 1e9:.3f} s "
        f"and has no pose for the clouds of {sensor.stream.topic.name}, which are stamped "
        f"{first_ns / 1e9:.3f} to {last_ns / 1e9:.3f} s. Put the sensor's driver on ROS's clock, "
        "or give --poses estimate."
    )
