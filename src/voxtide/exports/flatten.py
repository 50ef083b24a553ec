"""An occupancy as a level 2D map in the world."""

import math

import numpy as np

from voxtide.core.arrays import F64, U8
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert, make_pose, transform
from voxtide.exports.columns import Band, column_states
from voxtide.exports.raster import FREE, OCCUPIED, UNKNOWN, Raster
from voxtide.exports.resample import resample, worst_states
from voxtide.ground.road import without_interior
from voxtide.ground.terrain import Terrain, surface_z_m, survey, under_origin
from voxtide.planning.costmap import Costmap

Flat = Occupancy | Costmap | Raster
"""What the ROS writers take."""
_VALUES = np.array([UNKNOWN, FREE, OCCUPIED], np.int8)
_STEEPEST_RAD = math.radians(20)  # past this it is the sensor that leans, not the road


def flatten(occupancy: Occupancy, band: Band | None = None) -> Raster:
    """Return the map of what lies in a vehicle's height band over the local road."""
    band, world_from_ego = band or Band(), occupancy.world_from_grid
    occupancy = upright(without_interior(occupancy))
    terrain = survey(occupancy, band.road_z_m)
    return _level(occupancy, column_states(occupancy, terrain, band), terrain, world_from_ego)


def _level(occupancy: Occupancy, state: U8, terrain: Terrain, world_from_ego: F64) -> Raster:
    """Return the (X, Y) states of an occupancy's columns as a level map."""
    grid, pose = occupancy.grid, occupancy.world_from_grid
    yaw_rad = _yaw_rad(pose)
    level_from_grid = make_pose(yaw_rad=-yaw_rad)[:2, :2] @ pose[:2, :2]
    state = _foreshortened(state, level_from_grid)
    # A tilted map is pinned at its middle, so that it strays least.
    middle_xy_m = np.add(grid.lower_m, grid.upper_m)[:2] / 2
    middle_m = transform(pose, np.array([[*middle_xy_m, under_origin(grid, terrain.road_z_m)]]))
    corner_m = np.array([[*np.multiply(state.shape, -grid.voxel_size_m / 2), 0]])
    x, y, z = transform(make_pose(middle_m[0], yaw_rad=yaw_rad), corner_m)[0].tolist()
    values, timestamp_ns = _VALUES[state], occupancy.timestamp_ns
    return Raster(values, grid.voxel_size_m, (x, y, z), yaw_rad, timestamp_ns, world_from_ego)


def upright(occupancy: Occupancy) -> Occupancy:
    """Return the occupancy, on a level grid if its own leans as a hand-held sensor's may."""
    pose = occupancy.world_from_grid
    if pose[2, 2] >= math.cos(_STEEPEST_RAD):
        return occupancy
    world_from_level = make_pose(pose[:3, 3], yaw_rad=_yaw_rad(pose))
    level_from_grid = invert(world_from_level) @ pose
    grid, state = resample(occupancy, level_from_grid)
    # Surfaces go where they lie, since a thickened floor would be an obstacle everywhere.
    state[state == State.OCCUPIED.value] = State.UNOBSERVED
    cells = np.flatnonzero(occupancy.state == State.OCCUPIED.value)
    points_m = occupancy.grid.centres_m(np.transpose(np.unravel_index(cells, occupancy.grid.shape)))
    points_m[:, 2] = surface_z_m(occupancy, cells)
    points_m = transform(level_from_grid, points_m)
    places, inside = grid.locate(points_m)
    state[tuple(places.T)] = State.OCCUPIED
    top_m = np.full(grid.shape, np.nan, np.float32)
    np.fmax.at(top_m, tuple(places.T), points_m[inside, 2].astype(np.float32))
    return Occupancy(grid, state, world_from_level, occupancy.timestamp_ns, top_m=top_m)


def _yaw_rad(pose: F64) -> float:
    """Return the turn about z that comes nearest to the pose's."""
    return math.atan2(pose[1, 0] - pose[0, 1], pose[0, 0] + pose[1, 1])


def _foreshortened(state: U8, level_from_grid: F64) -> U8:
    """Return (X, Y) states as seen from above, if the tilt moves any by over half a cell."""
    middle = np.divide(state.shape, 2)
    if (np.abs(level_from_grid - np.eye(2)) @ middle).max() <= 0.5:
        return state
    grid_from_level = np.eye(4)
    grid_from_level[:2, :2] = np.linalg.inv(level_from_grid)
    grid_from_level[:2, 3] = middle - grid_from_level[:2, :2] @ middle
    return worst_states(state[..., None], grid_from_level, (*state.shape, 1))[..., 0]


def as_raster(source: Flat, band: Band | None) -> Raster:
    """Return a raster as it is, an occupancy flattened, and a costmap with its drops occupied."""
    if isinstance(source, Costmap):
        state, occupancy = np.minimum(source.cells, State.OCCUPIED.value), source.occupancy
        return _level(occupancy, state, source.terrain, occupancy.world_from_grid)
    return source if isinstance(source, Raster) else flatten(source, band)
