"""How good a frame's labels are, judged by a sweep that they were not made from."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Bool
from voxtide.core.occupancy import State
from voxtide.core.poses import invert, make_pose
from voxtide.ground.smear import patch_columns
from voxtide.kernels.quality.beams import PIERCED, far_from, sample, walk_beams
from voxtide.kernels.quality.returns import land, thicknesses
from voxtide.labels.cameras import Views
from voxtide.labels.classes import ClassScheme
from voxtide.labels.labelled import Labelled
from voxtide.tracking.motion import AIRBORNE

BEAMS = 3000
"""About how many of a frame's beams are walked."""
MAX_DEPTH_ERROR_M = 2.0
"""One beam counts for no more, or the few that slip past an edge would outweigh the rest."""


class Mean(NamedTuple):
    """A mean kept as its sum, so that frames can be pooled."""

    total: float
    judged: int

    @property
    def value(self) -> float | None:
        """None if there was nothing to judge."""
        return self.total / self.judged if self.judged else None


@dataclass(frozen=True, eq=False)
class FrameQuality:
    means: dict[str, Mean]
    """By the names in `MEASURES`."""
    false_free_cells: I64
    """Flat indices of the voxels that are free without this frame, yet hold one of its returns."""
    trail_cells: I64


MEASURES = (
    "depth_error_m",
    "false_free_percent",
    "thickness_voxels",
    "trails_percent",
    "image_agreement_percent",
)


def measure(labelled: Labelled, scheme: ClassScheme, views: Views) -> FrameQuality:
    """Test the labels that a frame would have without its own returns against those returns."""
    scan, held_out = labelled.motion.scan, labelled.held_out
    real, cell_from_scan = labelled.motion.owners != AIRBORNE, _cell_from_scan(labelled)
    struck, cells = land(scan.points, real, cell_from_scan, held_out)
    _, free, occupied = np.bincount(held_out.take(cells), minlength=3).tolist()
    thickness = thicknesses(held_out, _obstacles(cells, labelled, scheme))
    errors_m, marks = _walk(labelled, real, cell_from_scan)
    met = _obstacles(np.flatnonzero(marks.ravel() > 0), labelled, scheme)
    pierced = met[marks.take(met) >= PIERCED]
    # Beams also pass through the voxels of poles, leaves and edges, but others return from them.
    trails = pierced[far_from(struck, pierced, patch_columns(labelled.occupancy.grid.voxel_size_m))]
    agreeing, pixels = views.agreement(labelled.occupancy, scan.frame.cameras, scheme)
    means = (
        Mean(math.fsum(errors_m.tolist()), len(errors_m)),  # an exact sum, whatever the order
        Mean(100.0 * free, free + occupied),
        Mean(float(thickness.sum()), len(thickness)),
        Mean(100.0 * len(trails), len(met)),
        Mean(100.0 * agreeing, int(pixels)),
    )
    false_free = np.sort(cells[held_out.take(cells) == State.FREE.value])
    return FrameQuality(dict(zip(MEASURES, means, strict=True)), false_free, trails)


def _cell_from_scan(labelled: Labelled) -> F64:
    occupancy, centre_m = labelled.occupancy, labelled.motion.scan.centre_m
    grid_from_scan = invert(make_pose(-centre_m) @ occupancy.world_from_grid)
    return np.asarray(np.linalg.inv(occupancy.grid.grid_from_cell) @ grid_from_scan)


def _obstacles(cells: I64, labelled: Labelled, scheme: ClassScheme) -> I64:
    """Return those flat voxels that are occupied, with and without this frame, and no ground."""
    occupancy = labelled.occupancy
    kept = labelled.held_out.take(cells) == State.OCCUPIED.value
    kept &= occupancy.state.take(cells) == State.OCCUPIED.value
    if occupancy.semantics is not None:
        kept &= ~scheme.is_ground[occupancy.semantics.take(cells)]
    return np.asarray(cells[kept])


def _walk(labelled: Labelled, real: Bool, cell_from_scan: F64) -> tuple[F64, U8]:
    """Return the depth errors of a sample of the beams, and the marks that they leave."""
    scan, grid, top_m = labelled.motion.scan, labelled.occupancy.grid, labelled.occupancy.top_m
    chosen = np.flatnonzero(sample(scan.points, math.ceil(len(scan) / BEAMS)) & real)
    errors, marks = walk_beams(
        scan.origins[np.searchsorted(scan.starts, chosen, "right") - 1],
        np.ascontiguousarray(scan.points[:, chosen].T),
        cell_from_scan,
        labelled.held_out,
        np.full(grid.shape, np.nan, np.float32) if top_m is None else top_m,
        (1 / grid.voxel_size_m, -grid.lower_m[2] / grid.voxel_size_m),
        MAX_DEPTH_ERROR_M / grid.voxel_size_m,
    )
    return errors[~np.isnan(errors)] * grid.voxel_size_m, marks
