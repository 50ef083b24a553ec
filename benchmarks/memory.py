"""Megabytes of resident memory, each figure from a process of its own."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import voxtide as vt
from benchmarks.data import KITTI_DRIVE, labelled_clips
from benchmarks.mappers import DufoMap, OctoMap, Voxtide, filled
from benchmarks.measure import alone, status_mb
from voxtide.core.poses import make_pose


class Laps(vt.Log):
    """The KITTI drive again and again, each time farther on, so that no place is seen twice."""

    name, format = "laps", "benchmark"

    def __init__(self, frames):
        self._log, self._frames = vt.open_log(KITTI_DRIVE), frames
        self.ground_z_m = self._log.ground_z_m
        self._lap_m = (self._log[-1].world_from_ego - self._log[0].world_from_ego)[:3, 3] * (
            2,
            2,
            0,
        )

    def __len__(self):
        return self._frames

    def _read(self, index):
        lap, step = divmod(index, len(self._log))
        frame, onwards = self._log[step], make_pose(lap * self._lap_m)
        sweep = replace(
            frame.sweeps[0], world_from_sensor=onwards @ frame.sweeps[0].world_from_sensor
        )
        return vt.Frame(index * 10**8, onwards @ frame.world_from_ego, (sweep,))


def growth_mb(mapper):
    """Return how far six sweeps at 0.1 m raise the peak, once the mapper's code is loaded."""
    clip = next(iter(labelled_clips().values()))[:6]
    filled(mapper(1.0), [clip[0]._replace(points=clip[0].points[:100].copy())])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before_mb = status_mb("VmRSS")
    filled(mapper(0.1), clip)
    return status_mb("VmHWM") - before_mb


def peak_mb(frames):
    with TemporaryDirectory() as folder:
        vt.map_log(Laps(frames), folder, check=False)
    return status_mb("VmHWM")


def rows():
    for mapper in (Voxtide, DufoMap, OctoMap):
        what = f"{mapper.__name__}: growth over six sweeps at 0.1 m"
        yield {"What": what, "MB": f"{alone(growth_mb, mapper):.0f}"}
    for frames in (300, 3000):
        what = f"`map_log`: the process's peak over {frames:,} frames"
        yield {"What": what, "MB": f"{alone(peak_mb, frames):.0f}"}
