"""Velocities for a live map, from the labels' tracking with no look-ahead."""

import math

import numpy as np

from voxtide.core.arrays import F64, U8, Array, Bool
from voxtide.core.frame import Frame, Sweep
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import State
from voxtide.core.poses import invert, make_pose
from voxtide.kernels.objects import standing
from voxtide.kernels.objects.standing import GROUND, HELD, MOVED, NEW
from voxtide.kernels.tracking import clearance
from voxtide.mapping.clock import Clock
from voxtide.tracking.evidence import Evidence
from voxtide.tracking.flow import flow_of
from voxtide.tracking.motion import PASSING, STATIC, Motion
from voxtide.tracking.movers import MoverFinder
from voxtide.tracking.scan import Scan

_INSTANT_NS = 20_000_000
_BREAK_NS = 100 * 10**9  # what tracking is told of a clock's reset: every track ends
_PROOF_S = 0.75  # in less, a slow walker has not left its own place
_LEAST_CELL_M = 0.2
_OVERHEAD_M = 4.0  # above the sensor's or the ego's origin
_SMALL_CELLS, _HELD_SHARE, _EXPOSED_SHARE = 100, 0.7, 0.15


class LiveFlow:
    """Gathers each instant's sweeps into a scan, and tracks it once it is asked for or over."""

    def __init__(self, voxel_size_m: float, range_m: float) -> None:
        self._cell_m = max(voxel_size_m, _LEAST_CELL_M, 2.05 * range_m / standing.SIDE)
        self._table = np.zeros(standing.LAYERS * standing.SIDE**2, np.int32)
        self._clock, self._finder = Clock(math.inf, math.inf), MoverFinder(look_ahead_s=0.0)
        self._instant_ns: int | None = None
        self._offset_ns = self._scans = 0
        self._world_from_ego = np.eye(4)
        self._waiting: list[Sweep] | None = None
        """The present instant's sweeps, until they have been tracked."""
        self._present: tuple[Motion, Array] | None = None
        """Its motion, and for each return a verdict, or its track's number above the verdicts."""

    def add(self, sweeps: list[Sweep], world_from_ego: F64, timestamp_ns: int) -> None:
        """Take sweeps. Those that are late, or whose instant has been tracked, are left out."""
        before_ns = self._clock.latest_ns
        self._clock.advance(timestamp_ns)
        is_reset = before_ns is not None and (self._clock.latest_ns or 0) < before_ns
        if self._instant_ns is None or is_reset or timestamp_ns - self._instant_ns >= _INSTANT_NS:
            self._track()
            if is_reset:
                self._offset_ns += (before_ns or 0) - timestamp_ns + _BREAK_NS
            self._instant_ns, self._world_from_ego = timestamp_ns, world_from_ego.copy()
            self._waiting, self._present = [], None
        if self._waiting is not None and (is_reset or not self._clock.late):
            self._waiting += sweeps

    def layers(self, state: U8, grid: GridSpec, world_from_grid: F64) -> dict[str, Array]:
        """Return `flow_mps` and `instance` for the map's states on a grid."""
        self._track()
        world_from_cell = world_from_grid @ grid.grid_from_cell
        cells = np.flatnonzero(state.ravel() == State.OCCUPIED.value)
        instance = np.zeros(grid.shape, np.int32)
        if self._present:
            scan = self._present[0].scan
            cell_from_scan = np.linalg.inv(grid.grid_from_cell) @ invert(world_from_grid)
            cell_from_scan = cell_from_scan @ make_pose(scan.centre_m)
            standing.paint(scan.points, self._present[1], cell_from_scan, instance)
        marks = instance.take(cells)
        unseen = np.flatnonzero(marks == 0)
        marks[unseen] = standing.recall(
            self._table, cells[unseen], *grid.shape[1:], world_from_cell / self._cell_m
        )
        owners = np.where((marks == GROUND) | (marks == HELD), STATIC, PASSING)
        owners = np.where(marks > MOVED, marks - MOVED, owners)
        instance.fill(0)
        instance.flat[cells] = owners.clip(0)
        flow_mps = np.full((*grid.shape, 2), np.nan, np.float32)
        sightings = self._present[0].sightings if self._present else ()
        flow_mps.reshape(-1, 2)[cells] = flow_of(cells, owners, sightings, grid, world_from_grid)
        return {"flow_mps": flow_mps, "instance": instance}

    def _track(self) -> None:
        sweeps, self._waiting = self._waiting, None
        if not sweeps or self._instant_ns is None:
            return
        time_ns = self._instant_ns + self._offset_ns
        scan = Scan.of(Frame(time_ns, self._world_from_ego, tuple(sweeps)))
        if not len(scan):
            return
        (motion,) = self._finder.push(Motion.still(scan))
        verdicts = _verdicts(motion, self._finder.evidence)
        self._scans += 1
        per_m = 1 / self._cell_m
        standing.remember(self._table, scan.points, scan.centre_m, per_m, verdicts, self._scans)
        self._present = motion, np.where(motion.owners > 0, motion.owners + MOVED, verdicts)


def _held(evidence: Evidence) -> Bool:
    """Return the cells that the oldest witness saw too, where it saw nothing move."""
    sight, oldest = evidence.sight, next(iter(evidence.farthest), evidence.sight)
    if sight.time_s - oldest.time_s < _PROOF_S:
        return np.zeros_like(evidence.loose)
    points, found = oldest.cells.points.copy(), np.zeros(len(sight.owners), np.uint8)
    points[oldest.owners != STATIC, 2] = np.inf
    still, shift = oldest.cells._replace(points=points), oldest.shift_from(sight)
    blur_m = oldest.blur_m(sight)
    clearance.look_for(still, sight.cells.points, shift, blur_m, ~evidence.loose, found)
    return np.asarray(found == clearance.HELD)


def _verdicts(motion: Motion, evidence: Evidence) -> U8:
    """Return what is known of each return: it stands only if it was in its place a while ago."""
    sight, clusters, sizes = evidence.sight, evidence.clusters, evidence.sizes
    held = _held(evidence)
    exposed = evidence.exposed
    helds, exposeds = (np.bincount(clusters[m], minlength=len(sizes)) for m in (held, exposed))
    held |= ((sizes < _SMALL_CELLS) & (helds >= _HELD_SHARE * sizes))[clusters]
    # A long vehicle's side slides along itself, and only its ends give it away.
    held &= (exposeds < np.maximum(_EXPOSED_SHARE * sizes, 3))[clusters]
    by_cell = np.where(exposed, MOVED, np.where(held, HELD, NEW)).astype(np.uint8)
    verdicts: U8 = sight.by_point(by_cell)
    rest = np.flatnonzero(verdicts == 0)
    is_scenery = sight.low[rest] | (motion.scan.points[2, rest] > _OVERHEAD_M)
    verdicts[rest] = np.where(is_scenery, GROUND, NEW)
    verdicts[motion.owners != STATIC] = MOVED
    return verdicts
