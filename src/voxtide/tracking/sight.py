"""One scan, made ready to be compared with others."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array, Bool
from voxtide.core.poses import invert, make_pose
from voxtide.ground.points import heights_above_ground
from voxtide.kernels.tracking.cells import LOWEST_M, cells_around, make_cells
from voxtide.kernels.tracking.clearance import (
    UNSEEN,
    count_smooth,
    draw_clearance,
    look_for,
    look_through,
    measure_gaps,
)
from voxtide.tracking.motion import STATIC, Motion

_LEAST_BLUR_M = 0.17


class Sight:
    """A scan's returns above the ground as cells, how far its beams went, and who owns each."""

    def __init__(self, motion: Motion, time_s: float) -> None:
        scan = motion.scan
        self.motion, self.time_s, self.centre_m = motion, time_s, scan.centre_m
        heights_m = heights_above_ground(scan.points)
        self.cells, self.cell_of = make_cells(scan.points, heights_m, motion.owners == STATIC)
        self.owners = np.zeros(len(self.cells.points), np.int32)
        """(M,) by cell."""
        self._level_m = scan.centre_m * (1, 1, 0)
        self.freed = False
        self.cloudy = False
        """Whether it seemed to have a cloud."""
        self.low = heights_m < LOWEST_M
        """(N,) the returns that are ground, or feet and wheels."""
        self.flagged = scan.moving()
        self._sweeps = []
        for sweep, start, stop in zip(
            scan.frame.sweeps, scan.starts, scan.starts[1:], strict=False
        ):
            if stop > start:
                pose = invert(make_pose(-scan.centre_m) @ sweep.world_from_sensor)
                view = draw_clearance(scan.points, start, stop, pose.astype(np.float32))
                self._sweeps.append((slice(start, stop), view))

    def places(self, cells: I64) -> F64:
        """Return the cells' (K, 3) x and y in the world, and heights above the ground."""
        return np.asarray(self.cells.points.take(cells, 0).take((0, 1, 3), 1) + self._level_m)

    def around(self, place_m: F64, reach_m: float) -> I64:
        """Return the cells with no owner near a place in the world."""
        x, y = place_m[:2] - self.centre_m[:2]
        return cells_around(self.cells, x, y, float(reach_m), self.owners)

    def free(self, track: int) -> None:
        """Take a track's cells from it."""
        self.owners[self.owners == track] = STATIC
        self.freed = True

    def shift_from(self, other: "Sight") -> F32:
        """Return what to add to another scan's points to compare them with these."""
        return (other.centre_m - self.centre_m).astype(np.float32)

    def blur_m(self, other: "Sight") -> float:
        """Return how far the poses' errors may put a static thing from itself in another scan."""
        sample = other.cells.points[:: 1 + len(other.owners) // 200].copy()
        gaps_m = np.sort(measure_gaps(self.cells, sample, self.shift_from(other), 0.8))
        gaps_m = gaps_m[gaps_m < 0.79]
        return max(_LEAST_BLUR_M, 2.5 * float(gaps_m[len(gaps_m) // 2]) if len(gaps_m) else 0.0)

    def judge(self, points: F32, shift: F32, blur_m: float, asked: Bool | None = None) -> U8:
        """Return a verdict on each of (K, 4) points. HELD is sure only of those that are asked."""
        verdicts = np.zeros(len(points), np.uint8)
        for _, view in self._sweeps:
            look_through(view, points, shift, verdicts)
        asked = verdicts != UNSEEN if asked is None else asked | (verdicts != UNSEEN)
        look_for(self.cells, points, shift, blur_m, asked, verdicts)
        return verdicts

    def count_smooth(self, cells: I64) -> F64:
        """Return (M, 2) how many returns of these cells lie on a surface, and how many in all."""
        asked = np.zeros(len(self.owners), np.bool_)
        asked[cells] = True
        counts, points = np.zeros((len(asked), 2)), self.motion.scan.points
        for run, view in self._sweeps:
            count_smooth(
                view, np.ascontiguousarray(points[:, run]), self.cell_of[run], asked, counts
            )
        return counts

    def by_point(self, by_cell: Array) -> Array:
        """Return each return's cell's value, or zero."""
        return np.append(by_cell, np.zeros(1, by_cell.dtype)).take(self.cell_of)
