"""Everything that stands, accumulated in the world."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Bool
from voxtide.core.poses import make_pose, transform
from voxtide.labels.canvas import Canvas
from voxtide.labels.hulls import bounds, world_from_unit
from voxtide.labels.point_set import PointSet, groups
from voxtide.tracking.motion import STATIC, Sighting
from voxtide.tracking.scan import Scan

_TILE_CUBES = 200
_IDLE_FRAMES = 15
_BELOW_M, _ABOVE_M = (0.1, 0.1, -0.2), (0.1, 0.1, 0.1)  # the road under a mover stays


@dataclass(eq=False)
class _Tile:
    world_from_tile: F64
    returns: PointSet
    last_hit: int = 0
    movers: list[tuple[F64, int]] = field(default_factory=list)
    """Boxes that were over it, and their frames, which have not yet limited its returns."""


class StaticMap:
    """Square tiles of returns. Where a mover has been, what was there before it has left, and
    what is there after it has arrived: that is how a car parks or drives off."""

    def __init__(self, cube_m: float, range_m: float) -> None:
        self._cube_m, self._range_m, self._edge_m = cube_m, range_m, cube_m * _TILE_CUBES
        self._anchor_m: F64 | None = None
        self._tiles: dict[tuple[int, int], _Tile] = {}

    def add(self, scan: Scan, classes: U8, static: Bool, now: int) -> None:
        """Add the `static` returns of frame `now` that are in range."""
        if self._anchor_m is None:
            self._anchor_m = scan.centre_m
        side = int(2 * self._range_m / self._edge_m) + 3
        first = self._keys(scan.centre_m - self._range_m)
        corner_m = (self._anchor_m - scan.centre_m)[:2] + first * self._edge_m
        x, y, _ = scan.points
        static = static & (x * x + y * y < self._range_m**2)
        u, v = (
            (along - np.float32(start_m)) * np.float32(1 / self._edge_m)
            for along, start_m in zip((x, y), corner_m, strict=True)
        )
        tiles = np.where(static, np.trunc(u) * side + np.trunc(v), -1).astype(np.int16)
        for number, chosen in groups(tiles):
            if number >= 0:
                i, j = (first + divmod(number, side)).tolist()
                tile = self._tile(i, j, scan.centre_m[2])
                tile_from_scan = make_pose(scan.centre_m - tile.world_from_tile[:3, 3])
                tile.returns.add(scan.points, classes, chosen, tile_from_scan, now)
                tile.last_hit = now
        for tile in self._tiles.values():
            if tile.last_hit == now - _IDLE_FRAMES:
                tile.returns.settle()

    def add_mover(self, sighting: Sighting, now: int) -> None:
        """Note where a mover was at frame `now`."""
        box = world_from_unit(sighting, _BELOW_M, _ABOVE_M)
        for key in self._keys_between(*bounds(box)):
            self._tile(*key, box[2, 3]).movers.append((box, now))

    def draw(self, canvas: Canvas, world_from_grid: F64) -> None:
        """Draw the tiles that the grid touches."""
        corners_m = transform(world_from_grid, canvas.grid.corners_m)
        keys = np.array(self._keys_between(corners_m.min(axis=0), corners_m.max(axis=0)))
        assert self._anchor_m is not None
        axes = world_from_grid[:2, :2]  # of a turned grid, whose bounds hold twice its area
        middles_m = (self._anchor_m[:2] + (keys + 0.5) * self._edge_m) @ axes
        spans_m, half_m = corners_m[:, :2] @ axes, np.abs(axes).sum(axis=0) * self._edge_m / 2
        touched = (middles_m > spans_m.min(0) - half_m) & (middles_m < spans_m.max(0) + half_m)
        for tile in filter(None, map(self._tiles.get, map(tuple, keys[touched.all(1)].tolist()))):
            if tile.movers:
                boxes, frames = map(np.array, zip(*tile.movers, strict=True))
                boxes[:, :3, 3] -= tile.world_from_tile[:3, 3]
                tile.returns.limit(np.linalg.inv(boxes), frames)
                tile.movers.clear()
            canvas.draw_set(tile.returns, tile.world_from_tile, STATIC)

    def forget(self, is_far: Callable[[F64, float], Bool]) -> None:
        """Drop the tiles for whose (N, 2) centres and edge `is_far` says so."""
        corners = np.reshape([t.world_from_tile[:2, 3] for t in self._tiles.values()], (-1, 2))
        far = is_far(corners + self._edge_m / 2, self._edge_m)
        self._tiles = {k: t for (k, t), f in zip(self._tiles.items(), far, strict=True) if not f}

    def _keys(self, point_m: F64) -> I64:
        assert self._anchor_m is not None
        return np.floor((point_m - self._anchor_m)[:2] / self._edge_m).astype(np.int64)

    def _keys_between(self, lower_m: F64, upper_m: F64) -> list[tuple[int, int]]:
        (i, j), (k, m) = self._keys(lower_m).tolist(), self._keys(upper_m).tolist()
        return list(product(range(i, k + 1), range(j, m + 1)))

    def _tile(self, i: int, j: int, z_m: float) -> _Tile:
        if (i, j) not in self._tiles:
            assert self._anchor_m is not None
            x_m, y_m = self._anchor_m[:2] + np.multiply((i, j), self._edge_m)
            self._tiles[i, j] = _Tile(make_pose((x_m, y_m, z_m)), PointSet(self._cube_m))
        return self._tiles[i, j]
