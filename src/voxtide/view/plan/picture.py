"""One frame's costmap from above, with the vehicle, its path and what binds it."""

import numpy as np
from PIL import Image, ImageDraw

from voxtide.core.arrays import F64
from voxtide.planning.costmap import Cell
from voxtide.planning.path import Path
from voxtide.view import palette
from voxtide.view.plan.rows import Moment
from voxtide.view.scene import Floor

LEGEND = (
    ("Free", (38, 92, 104)),
    ("Obstacle", (214, 220, 230)),
    ("Drop", (56, 146, 255)),
    ("Could hide a person", (84, 62, 140)),
    ("Binds the limit", (255, 84, 40)),
    ("Vehicle and path", (255, 200, 72)),
)
_HIDING, _BINDING, _EGO = 4, 5, 6  # after the values of `Cell`
_COLOURS = np.array([(0, 0, 0), *(colour for _, colour in LEGEND)], np.uint8)
_SIZE_PX, _RING_PX = 600, 22
_AROUND_M = 8.0


def draw(moment: Moment) -> Image.Image:
    """Return the square around the path. x is up and y is left."""
    limit, costs = moment.limit, moment.limit.costmap
    grid, vehicle, path = costs.grid, costs.vehicle, Path.of(moment.path_m)
    far_m = np.abs(grid.corners_m[:, :2]).max()
    line_m = path.at(np.linspace(0, far_m, 80))
    bound_m = grid.centres_m(limit.voxels[:1])[:, :2]
    shown_m = np.vstack([line_m, bound_m])
    side_m = np.ptp(shown_m, axis=0).max() + 2 * min(_AROUND_M, far_m / 4)
    corner_m = (shown_m.min(axis=0) + shown_m.max(axis=0) + side_m) / 2

    codes = np.where(limit.hiding & ~costs.blocked, _HIDING, costs.cells).astype(np.uint8)
    codes[limit.voxels[:, 0], limit.voxels[:, 1]] = _BINDING
    at_m = corner_m[:, None] - (np.arange(_SIZE_PX) + 0.5) * side_m / _SIZE_PX
    cells = np.floor((at_m - np.array(grid.lower_m[:2])[:, None]) / grid.voxel_size_m).astype(int)
    rows, columns = (cells[axis].clip(-1, grid.shape[axis]) + 1 for axis in (0, 1))
    codes = np.pad(codes, 1)[rows][:, columns]
    hatching = palette.hatch(np.full(codes.shape, Floor.UNOBSERVED.value, np.uint8))
    unseen = codes[..., None] == Cell.UNOBSERVED.value
    picture = Image.fromarray(np.where(unseen, hatching, _COLOURS.take(codes, axis=0)))

    def pixels(points_m: F64) -> list[float]:
        return list(((corner_m - points_m)[:, ::-1] * _SIZE_PX / side_m).ravel().tolist())

    pen, ego = ImageDraw.Draw(picture), LEGEND[_EGO - 1][1]
    pen.line(pixels(line_m), ego, 2)
    cos, sin = path.poses(0.25, 0.0)[0, 2:]
    front, rear, half = vehicle.front_m, -vehicle.rear_m, vehicle.width_m / 2
    box_m = np.array([(front, half), (front, -half), (rear, -half), (rear, half)])
    pen.polygon(pixels(box_m @ [[cos, sin], [-sin, cos]]), outline=ego, width=2)
    if len(bound_m):
        x, y = pixels(bound_m)
        ring = x - _RING_PX, y - _RING_PX, x + _RING_PX, y + _RING_PX
        pen.ellipse(ring, outline=LEGEND[_BINDING - 1][1], width=2)
    pen.line((12, _SIZE_PX - 12, 12 + 5 * _SIZE_PX / side_m, _SIZE_PX - 12), "white", 2)
    pen.text((12, _SIZE_PX - 28), "5 m", "white")
    return picture.quantize(64, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
