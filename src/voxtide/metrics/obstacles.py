"""The truth's obstacles: what a vehicle could hit, and which of them are thin or low."""

import math
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Bool
from voxtide.core.benchmarks import Benchmark
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.scoring import Sample
from voxtide.ground.smear import patch_columns
from voxtide.ground.terrain import surface_z_m, survey
from voxtide.kernels.safety import mark_thin, sort_surfaces, spread

VEHICLE_HEIGHT_M = 2.0
LOW_M = 0.5
"""A low obstacle stands no higher above the ground."""
FLAT_M = 0.1
"""Whatever its class, a surface known to be lower is driven over."""
THIN_M = 0.3
"""A pole or a railing is no wider, though it may straddle one more voxel."""
POLE_M = 1.2
"""A pole is at least this tall, and a railing at most."""
_SLACK_M = 1e-3  # heights of whole voxels meet the limits exactly


@dataclass(frozen=True, eq=False)
class Obstacles:
    """The (N,) obstacle voxels in the vehicle's height band."""

    cells: I64
    """Flat indices, in order."""
    columns: I64
    ground_z_m: F64
    height_m: F64
    """Of the surface above the ground."""
    in_road: Bool
    """Whether the ground's surface is in the same voxel, or above it."""
    thin: Bool
    low: Bool


def find_obstacles(truth: Occupancy, outcome: U8, benchmark: Benchmark) -> Obstacles:
    """Return what stands on the ground, found by class if the truth has any ground class."""
    grid = truth.grid
    cells, under_m = _by_class(truth, outcome, benchmark) or _by_shape(truth)
    columns, layers = np.divmod(cells, grid.shape[2])
    floor_m = grid.lower_m[2] + layers * grid.voxel_size_m - under_m[columns]
    height_m = surface_z_m(truth, cells) - under_m[columns]
    least_m = -grid.voxel_size_m if truth.top_m is None else FLAT_M
    kept = np.flatnonzero((height_m > least_m - _SLACK_M) & (floor_m < VEHICLE_HEIGHT_M - _SLACK_M))
    poles, railings = _thin(truth, cells, cells[kept], benchmark)
    cells, columns, height_m = cells[kept], columns[kept], height_m[kept]
    low = _low(grid, columns, height_m)
    thin = poles | (railings & ~low)
    return Obstacles(cells, columns, under_m[columns], height_m, floor_m[kept] <= 0, thin, low)


def judge(obstacles: Obstacles, sample: Sample, benchmark: Benchmark) -> tuple[Bool, Bool]:
    """Return which obstacle voxels the prediction can be judged on, and which it found.

    The road alone makes its voxel occupied, so there the prediction must tell the obstacle from
    the road by height or class. If it has neither, its "occupied" says nothing either way.
    """
    prediction = sample.prediction
    occupied = np.ravel(prediction.state)[obstacles.cells] == State.OCCUPIED.value
    told, as_road = np.zeros_like(occupied), np.zeros_like(occupied)
    if prediction.semantics is not None and benchmark.ground_classes:
        told[:] = True
        as_road = _chosen(benchmark.ground_classes)[np.ravel(prediction.semantics)[obstacles.cells]]
    if prediction.top_m is not None and sample.truth.top_m is not None:
        height_m = np.ravel(prediction.top_m)[obstacles.cells] - obstacles.ground_z_m
        told |= np.isfinite(height_m)
        as_road |= height_m < obstacles.height_m / 2
    judged = told | ~(occupied & obstacles.in_road)
    return judged, judged & occupied & ~(as_road & obstacles.in_road)


def _chosen(class_ids: tuple[int, ...]) -> Bool:
    table = np.zeros(256, np.bool_)
    table[list(class_ids)] = True
    return table


def _by_class(truth: Occupancy, outcome: U8, benchmark: Benchmark) -> tuple[I64, F64] | None:
    """Return the surfaces of no ground class, and the z of the ground nearest to each column."""
    if truth.semantics is None:
        return None
    nx, ny, nz = truth.grid.shape
    layers, others = np.empty(nx * ny, np.int64), np.empty(outcome.size, np.int64)
    classes = np.ascontiguousarray(truth.semantics, np.uint8).reshape(-1, nz)
    is_ground = _chosen(benchmark.ground_classes)
    count = sort_surfaces(outcome.reshape(-1, nz), classes, is_ground, layers, others)
    columns = np.flatnonzero(layers >= 0)
    if not len(columns):
        return None
    under_m = np.full(nx * ny, np.nan)
    under_m[columns] = surface_z_m(truth, columns * nz + layers[columns])
    spread(under_m.reshape(nx, ny))
    return others[:count], under_m


def _by_shape(truth: Occupancy) -> tuple[I64, F64]:
    """Return the surfaces that stand clear of the fitted road, and its z under each column."""
    state = truth.state if truth.interior is None else truth.state * ~truth.interior
    terrain = survey(Occupancy(truth.grid, state, top_m=truth.top_m))
    return terrain.cells[~terrain.is_road()], terrain.road_z_m.ravel()


def _thin(truth: Occupancy, surfaces: I64, cells: I64, benchmark: Benchmark) -> tuple[Bool, Bool]:
    """Return which `cells` are poles or of a thin class, and which have a railing's shape."""
    size_m = truth.grid.voxel_size_m
    solid = np.zeros(truth.grid.shape, np.bool_)
    solid.ravel()[surfaces] = True
    wide, tall = math.ceil(THIN_M / size_m - 1e-6) + 1, math.ceil(POLE_M / size_m - 1e-6)
    poles, railings = np.zeros((2, len(cells)), np.bool_)
    mark_thin(solid, np.ascontiguousarray(truth.state), cells, wide, tall, poles, railings)
    if truth.semantics is not None:
        classes = np.ravel(truth.semantics)[cells]
        poles |= _chosen(benchmark.thin_classes)[classes]
        if "vegetation" in benchmark.class_names:  # rows of leaves have a railing's shape
            railings &= classes != benchmark.class_names.index("vegetation")
    return poles, railings


def _low(grid: GridSpec, columns: I64, height_m: F64) -> Bool:
    """Return which voxels have nothing tall in or beside their column: a car's sill is not low."""
    tall = np.zeros(grid.shape[:2], np.bool_)
    tall.ravel()[columns[height_m > LOW_M + _SLACK_M]] = True
    for _ in range(patch_columns(grid.voxel_size_m)):
        tall = np.pad(tall, 1)
        tall = tall[:-2] | tall[1:-1] | tall[2:]
        tall = tall[:, :-2] | tall[:, 1:-1] | tall[:, 2:]
    return ~tall.ravel()[columns]
