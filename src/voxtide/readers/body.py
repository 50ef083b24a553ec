"""Learn where the ego's own body is, from scans and poses alone.

The body keeps its place in the sensor's frame while the sensor travels. So do the road, a wall
or a rail alongside, and a ceiling. A patch that keeps its place is therefore the body only if it
is above the road, ends within reach, has ends that do not slide, and either lies in the strip
that the sensor drives through or is not there when its place in the world is seen from elsewhere.
An edge that returns only now and then is a speck, which must pass that last test.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Body
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, transform
from voxtide.ground import GroundPlane, fit_ground_plane

_CELL_M = 0.15
_NEAR = GridSpec((-3.45,) * 3, _CELL_M, (46,) * 3)
_AROUND = GridSpec((-7.5,) * 3, _CELL_M, (100,) * 3)
_PLACES = 8  # each gives two scans
_MIN_TRAVEL_M = 0.9
_SECOND_LOOK_M = 3.0
_ROAD_CLEARANCE_M = 0.2
_STRIP_HALF_WIDTH_M, _STRIP_TOP_M = 0.4, 0.15
_MAX_SLIDE_M = 0.4
_SPECK_CELLS = 3  # across


@dataclass(frozen=True)
class LearnedBody:
    """The cells around the sensor that its carrier fills."""

    cells: Bool
    road: GroundPlane | None = None

    @cached_property
    def _box(self) -> Body | None:
        """A box around the cells, which rules out most points cheaply."""
        centres_m = _NEAR.centres_m(np.argwhere(self.cells))
        if not len(centres_m):
            return None
        lower_m, upper_m = centres_m.min(axis=0) - _CELL_M, centres_m.max(axis=0) + _CELL_M
        return Body(tuple(lower_m.tolist()), tuple(upper_m.tolist()))

    def contains(self, points: Array) -> Bool:
        """Return which (N, 3) points, in the sensor's frame, came from the body."""
        on_body = np.zeros(len(points), np.bool_)
        if self._box is not None:
            aside_m = max(-self._box.lower_m[1], self._box.upper_m[1])
            rows = np.flatnonzero(np.abs(points[:, 1]) <= aside_m)  # one axis leaves few
            rows = rows[self._box.contains(points.take(rows, axis=0))]
            inside, cells = _locate(_NEAR, points.take(rows, axis=0))
            rows = rows[inside]
            on_body[rows] = self.cells.ravel()[cells]
            if self.road is not None:  # a cell at the body's foot may hold road too
                on_body[rows] &= self.road.height_m(points[rows]) > _ROAD_CLEARANCE_M / 2
        return on_body


class LazyBody:
    """One LiDAR's view of the body, learned at first use. Safe to use from several threads.

    It takes the (N, 4, 4) `world_from_sensor` of a log's scans (or what makes them), and a reader
    of scan i's points in the sensor's frame.
    """

    def __init__(
        self, world_from_sensor: F64 | Callable[[], F64], read_points: Callable[[int], F32]
    ) -> None:
        self._world_from_sensor, self._read_points = world_from_sensor, read_points
        self._lock = Lock()
        self._body: LearnedBody | None = None

    def contains(self, points: Array) -> Bool:
        """Return which (N, 3) points, in the sensor's frame, came from the body."""
        with self._lock:
            if self._body is None:
                poses = self._world_from_sensor
                poses = poses() if callable(poses) else poses
                self._body = learn_body(poses, self._points_if_sound)
        return self._body.contains(points)

    def _points_if_sound(self, index: int) -> F32:
        try:
            return self._read_points(index)
        except VoxtideError:  # reported when its own frame is read
            return np.empty((0, 3), np.float32)


@dataclass(frozen=True)
class _Scan:
    world_from_sensor: F64
    heading: F64
    """(3,) the direction of travel, in the sensor's frame."""
    points: F32
    """(N, 3) returns near the sensor and above the road, one for each cell."""
    cells: I64
    """(N,) their flat cells in `_NEAR`."""
    surroundings: Bool
    """The cells of `_AROUND` at or next to any return."""


def learn_body(world_from_sensor: F64, read_points: Callable[[int], F32]) -> LearnedBody:
    """Return the body that a log shows, given its (N, 4, 4) poses and a reader of its scans."""
    body = np.zeros(_NEAR.shape, np.bool_)
    clouds = {i: p for i in _choose_scans(world_from_sensor) if len(p := read_points(i))}
    if len(clouds) < 3 or _span_m(world_from_sensor[list(clouds), :3, 3]) < _MIN_TRAVEL_M:
        return LearnedBody(body)
    road = _fit_road(list(clouds.values()))
    scans = [_prepare(world_from_sensor, i, points, road) for i, points in clouds.items()]
    hits = np.array([_fill(_NEAR, scan.cells) for scan in scans])
    share = np.mean([_grow(hit) for hit in hits], axis=0)
    lasting = hits.any(axis=0) & (share >= 0.35)
    if not (lasting & (share >= 0.6)).any():
        return LearnedBody(body)

    from scipy.ndimage import label  # slow to import, and most logs have nothing this near

    patches = label(lasting, np.ones((3, 3, 3)))[0]
    rim = np.pad(np.zeros(np.subtract(_NEAR.shape, 2), np.bool_), 1, constant_values=True)
    for patch in np.setdiff1d(patches[lasting & (share >= 0.6)], patches[rim]):
        cells = patches == patch
        seen = _sightings(cells, scans)
        if _ends_stay(seen) and ((road and _in_strip(seen)) or _absent_from_world(seen, scans)):
            body |= cells
    body |= _specks(hits.any(axis=0) & ~body, share * len(scans) > 1.5, body, scans)
    return LearnedBody(body | (_grow(body) & ~_grow(lasting & ~body)), road)


def _choose_scans(world_from_sensor: F64) -> list[int]:
    """Return a few scans spread over the distance travelled, each with one a little further on."""
    positions_m = world_from_sensor[:, :3, 3].tolist()
    moved, travelled_m = [0], [0.0]
    for index, position_m in enumerate(positions_m):  # standing, however long, counts once
        if (step_m := math.dist(position_m, positions_m[moved[-1]])) >= _CELL_M:
            moved.append(index)
            travelled_m.append(travelled_m[-1] + step_m)
    if len(moved) <= 2 * _PLACES:
        return moved if _span_m(world_from_sensor[moved, :3, 3]) >= _MIN_TRAVEL_M else []
    gap_m = min(_SECOND_LOOK_M, travelled_m[-1] / 2)
    firsts_m = np.linspace(0, travelled_m[-1] - gap_m, _PLACES)
    chosen = np.searchsorted(travelled_m[:-1], [firsts_m, firsts_m + gap_m])
    return [moved[i] for i in np.unique(chosen)]


def _span_m(positions_m: F64) -> float:
    return float(np.linalg.norm(np.ptp(positions_m, axis=0)))


def _fit_road(clouds: list[F32]) -> GroundPlane | None:
    """Return the road's plane, from returns too far away to be a bonnet or a roof."""
    points = np.concatenate([cloud[:: 1 + len(cloud) // 4000] for cloud in clouds])
    return fit_ground_plane(points[np.abs(points[:, :2]).max(axis=1) > 2.5])


def _prepare(world_from_sensor: F64, index: int, points: F32, road: GroundPlane | None) -> _Scan:
    rows, around = _locate(_AROUND, points)
    near = points.take(rows, axis=0)
    rows, cells = _locate(_NEAR, near)
    if road is not None:
        is_above = road.height_m(near.take(rows, axis=0)) > _ROAD_CLEARANCE_M
        rows, cells = rows[is_above], cells[is_above]
    cells, first = np.unique(cells, return_index=True)
    heading, surroundings = _heading(world_from_sensor, index), _grow(_fill(_AROUND, around))
    return _Scan(world_from_sensor[index], heading, near[rows[first]], cells, surroundings)


def _heading(world_from_sensor: F64, index: int) -> F64:
    """Return the direction to the nearest pose, in time, that is clearly somewhere else."""
    steps_m = world_from_sensor[:, :3, 3] - world_from_sensor[index, :3, 3]
    elsewhere = np.flatnonzero(np.linalg.norm(steps_m, axis=1) >= _MIN_TRAVEL_M / 4)
    step_m = steps_m[elsewhere[np.abs(elsewhere - index).argmin()]]
    return np.asarray(step_m @ world_from_sensor[index, :3, :3] / np.linalg.norm(step_m))


def _specks(hit: Bool, twice: Bool, body: Bool, scans: list[_Scan]) -> Bool:
    """Return the tiny patches that recur from place to place, but are not in the world."""
    from scipy.ndimage import find_objects, label

    apart = ~np.pad(_grow(body), (_AROUND.shape[0] - _NEAR.shape[0]) // 2)
    world = [replace(scan, surroundings=scan.surroundings & apart) for scan in scans]
    patches, specks = label(hit, np.ones((3, 3, 3)))[0], np.zeros_like(hit)
    for patch, box in enumerate(find_objects(patches), 1):
        if max(patches[box].shape) <= _SPECK_CELLS and twice[box].any():
            seen = _sightings(cells := patches == patch, world)
            places_m = np.array([scan.world_from_sensor[:3, 3] for scan, _ in seen])
            if _span_m(places_m) >= _MIN_TRAVEL_M and _absent_from_world(seen, world):
                specks |= cells
    return specks


def _sightings(cells: Bool, scans: list[_Scan]) -> list[tuple[_Scan, F32]]:
    """Return the scans that hit these cells of `_NEAR`, each with its points in them."""
    return [(s, points) for s in scans if len(points := s.points[cells.ravel()[s.cells]])]


def _ends_stay(seen: list[tuple[_Scan, F32]]) -> bool:
    """Return whether a patch's ends do not slide, as those of a car being passed would."""
    axis = seen[0][0].heading
    axis_world = seen[0][0].world_from_sensor[:3, :3] @ axis
    seen = sorted(seen, key=lambda pair: pair[0].world_from_sensor[:3, 3] @ axis_world)
    ends_m = np.array([((points @ axis).min(), (points @ axis).max()) for _, points in seen])
    half = max(len(seen) // 2, 1)
    slide_m = np.median(ends_m[:half], axis=0) - np.median(ends_m[-half:], axis=0)
    return bool(np.abs(slide_m).max() < _MAX_SLIDE_M)


def _in_strip(seen: list[tuple[_Scan, F32]]) -> bool:
    """Return whether the sensor's line of travel mostly runs through or over a patch."""
    crossed = []
    for scan, points in seen:
        off_line = points - np.outer(points @ scan.heading, scan.heading)
        aside_m, up_m = np.hypot(off_line[:, 0], off_line[:, 1]), off_line[:, 2]
        crossed.append(((aside_m < _STRIP_HALF_WIDTH_M) & (up_m < _STRIP_TOP_M)).any())
    return bool(np.mean(crossed) > 0.5)


def _absent_from_world(seen: list[tuple[_Scan, F32]], scans: list[_Scan]) -> bool:
    """Return whether scans from a few metres away find nothing where a patch was."""
    found = []
    for scan, points in seen:
        looks = []
        for other in scans:
            apart_m = math.dist(scan.world_from_sensor[:3, 3], other.world_from_sensor[:3, 3])
            if _MIN_TRAVEL_M <= apart_m <= 1.5 * _SECOND_LOOK_M:
                other_from_scan = invert(other.world_from_sensor) @ scan.world_from_sensor
                rows, cells = _locate(_AROUND, transform(other_from_scan, points))
                looks.append(rows[other.surroundings.ravel()[cells]])
        if looks:  # one look in many may land on another part of the body
            times_found = np.bincount(np.concatenate(looks), minlength=len(points))
            found.append(np.mean(times_found >= len(looks) / 3))
    return bool(found and np.mean(found) < 0.25)


def _locate(grid: GridSpec, points: Array) -> tuple[I64, I64]:
    """Return the rows of the real returns in a cube centred on the sensor, and their flat cells."""
    x, y, z = (np.abs(column) for column in points.T)
    size_m = np.maximum(np.maximum(x, y), z)
    rows = np.flatnonzero((size_m > 0) & (size_m < grid.upper_m[0]))
    side, cells = grid.shape[0], np.zeros(len(rows), np.int64)
    for column in points.take(rows, axis=0).T:  # several times faster than rows of three
        steps = (column.astype(np.float64) - grid.lower_m[0]) / grid.voxel_size_m
        cells = cells * side + steps.astype(np.int64).clip(0, side - 1)
    return rows, cells


def _fill(grid: GridSpec, cells: I64) -> Bool:
    filled = np.zeros(grid.shape, np.bool_)
    filled.ravel()[cells] = True
    return filled


def _grow(cells: Bool) -> Bool:
    """Return the cells and their 26 neighbours."""
    grown = cells.copy()
    for axis in range(3):
        view = grown.swapaxes(0, axis)
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    return grown
