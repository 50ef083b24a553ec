"""A mesh sorted into tiles, so that a frame reads only the faces around it."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Bool
from voxtide.sim.scene import I32, Mesh

_TILE_M = 8.0


@dataclass(frozen=True, eq=False)
class Tiles:
    """A row for each face, tile by tile. A body (a solid, or one loose face) is never split."""

    corners: F32
    """(F, 3, 3)"""
    opens_body: Bool
    solids: I32
    classes: U8
    instances: I32
    starts: I64
    """(T + 1,) each tile's first face."""
    bounds_m: F64
    """(T, 2, 2) the lowest and highest x and y of each tile's bodies."""
    radius_m: float
    """Of the whole mesh, about its origin."""

    def near(self, bounds_m: F64) -> list[slice]:
        """Return the runs of faces whose tiles reach into a (2, 2) rectangle."""
        meets = (self.bounds_m[:, 0] <= bounds_m[1]) & (self.bounds_m[:, 1] >= bounds_m[0])
        edges = np.flatnonzero(np.diff(meets.all(axis=1), prepend=False, append=False))
        return [slice(*run) for run in self.starts[edges].reshape(-1, 2).tolist()]


_SORTED: WeakKeyDictionary[Mesh, Tiles] = WeakKeyDictionary()


def tiles_of(mesh: Mesh) -> Tiles:
    """Return a mesh's tiles, which are made once and last as long as it does."""
    if mesh not in _SORTED:
        _SORTED[mesh] = _sort(mesh)
    return _SORTED[mesh]


def _sort(mesh: Mesh) -> Tiles:
    corners = np.asarray(mesh.vertices, np.float32)[mesh.faces]
    opens_body = (mesh.solids < 0) | (np.diff(mesh.solids, prepend=-1) != 0)
    firsts, body = np.flatnonzero(opens_body), np.cumsum(opens_body) - 1
    a, b, c = corners[:, :, :2].swapaxes(0, 1)
    low_m = np.minimum.reduceat(np.minimum(np.minimum(a, b), c), firsts)
    high_m = np.maximum.reduceat(np.maximum(np.maximum(a, b), c), firsts)
    # A large body gets a tile of its own size, so that it brings no small ones along from afar.
    level = np.ceil(np.log2(np.maximum((high_m - low_m).max(axis=1) / _TILE_M, 1)))
    x, y = np.floor(low_m.T / (_TILE_M * 2**level)).astype(np.int64)
    keys = ((level.astype(np.int64) << 56) + (x << 28) + y)[body]
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    bounds_m = (
        np.minimum.reduceat(low_m[body[order]], starts),
        np.maximum.reduceat(high_m[body[order]], starts),
    )
    return Tiles(
        corners[order],
        opens_body[order],
        mesh.solids[order],
        mesh.classes[order].astype(np.uint8),
        mesh.instances[order].astype(np.int32),
        np.append(starts, len(order)),
        np.stack(bounds_m, axis=1).astype(np.float64),
        float(np.linalg.norm(mesh.vertices, axis=1).max(initial=0)),
    )
