"""Small hand-built occupancies, and ways to read the pictures made from them."""

import numpy as np

from voxtide import GridSpec, Occupancy, State
from voxtide.view import palette
from voxtide.view.scene import Floor

ODD_GRID = GridSpec((-1.0, -4.0, -0.5), 0.5, (7, 11, 5))
STREET_GRID = GridSpec.around_ego(0.4, ground_z_m=-1.7, half_width_m=16)


def odd(*occupied, unobserved=()):
    """A free 7 x 11 x 5 off-centre grid with these voxels occupied and these columns unobserved."""
    state = np.full(ODD_GRID.shape, State.FREE, np.uint8)
    for cell in occupied:
        state[cell] = State.OCCUPIED
    for column in unobserved:
        state[column] = State.UNOBSERVED
    return Occupancy(ODD_GRID, state)


def street(grid=STREET_GRID, *, road_z_m=-1.7, rise=0.0, boxes=(), hidden=(), tops=True):
    """Free space over a road that climbs by `rise` along x.

    `boxes` stand on it and `hidden` is unobserved; each is (x0, x1, y0, y1, height) in metres.
    """
    x, y, z = np.moveaxis(grid.centres_m(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    half, road = grid.voxel_size_m / 2, road_z_m + rise * x
    surface = road.copy()
    for x0, x1, y0, y1, height in boxes:
        surface += height * ((x0 < x) & (x < x1) & (y0 < y) & (y < y1))
    state = np.where(z - half > surface, State.FREE, State.OCCUPIED).astype(np.uint8)
    state[z + half <= road] = State.UNOBSERVED
    for x0, x1, y0, y1, height in hidden:
        state[(x0 < x) & (x < x1) & (y0 < y) & (y < y1) & (z < road + height)] = State.UNOBSERVED
    top_m = np.where(state == State.OCCUPIED, np.minimum(surface, z + half), np.nan)
    return Occupancy(grid, state, top_m=top_m.astype(np.float32) if tops else None)


def noise(grid, seed, timestamp_ns=0):
    state = np.random.default_rng(seed).integers(0, 3, grid.shape, np.uint8)
    return Occupancy(grid, state, timestamp_ns=timestamp_ns)


def kind(pixel):
    """Name what a pixel shows. Obstacles are the only warm colours."""
    red, green, blue = map(int, pixel[:3])
    if (red, green, blue) == palette.BACKGROUND:
        return "background"
    for floor in Floor:
        if [red, green, blue] in palette.FLOOR[floor].tolist():
            return "free" if floor >= Floor.FREE else floor.name.lower()
    return "obstacle" if red > green and red > 90 else "other"


def obstacle_mask(image):
    red, green, _ = np.moveaxis(np.asarray(image.convert("RGB")).astype(int), -1, 0)
    return (red > green) & (red > 90)


def centroid(mask):
    """The (column, row) at the middle of a mask."""
    return np.argwhere(mask).mean(axis=0)[::-1]
