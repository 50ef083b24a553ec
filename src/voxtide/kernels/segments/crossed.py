"""The cells that rays pass through on the way to their returns."""

from voxtide.core.arrays import F64, Bool
from voxtide.kernels.jit import routine
from voxtide.kernels.traversal import clip, is_inside, step_on, walk_from

_TOUCH = 1e-12  # of the way so far: a ray that only touches an edge has not seen the cell


@routine
def mark_crossed(crossed: Bool, origins: F64, ends: F64) -> None:
    """Set the cells of an (X, Y, Z) grid that lie between (N, 3) origins and ends.

    Both are finite, in cells from the grid's corner, and may be outside.
    """
    shape = crossed.shape
    for ray in range(len(ends)):
        origin = origins[ray, 0], origins[ray, 1], origins[ray, 2]
        direction = ends[ray, 0] - origin[0], ends[ray, 1] - origin[1], ends[ray, 2] - origin[2]
        t, leave, _ = clip(origin, direction, shape)
        stop = min(leave, 1.0)
        if t >= stop:
            continue
        walk = walk_from(origin, direction, t, shape)
        while t < stop and is_inside(walk.cell, shape):
            crossed[walk.cell] |= min(min(walk.crossings), stop) - t > _TOUCH * stop
            walk, t, _ = step_on(walk)
