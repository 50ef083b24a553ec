"""Whether an object was found: the voxels to look in, and how high a surface must be there."""

from dataclasses import replace

import numpy as np

import voxtide as vt
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.poses import invert, transform
from voxtide.ground.terrain import surface_z_m
from voxtide.metrics.obstacles import FLAT_M
from voxtide.sim.scene import GROUND
from voxtide.sim.truth import Truth

NEAR_M = 20.0
AROUND_M = 0.8
BODY_M = (0.5, 1.7)
PROBE = np.dtype(
    [
        ("frame", "i4"),
        ("kind", "U32"),
        ("thing", "i4"),
        ("category", "u1"),
        ("cell", "i4"),
        ("least_z_m", "f4"),
    ]
)
"""One row for each voxel. The rows that share a frame, a kind and a thing are one sighting."""


class Prober:
    """Makes the probes of one simulated log."""

    def __init__(self, log, grid):
        self._log, self._grid, self._parts = log, grid, [np.empty(0, PROBE)]
        mesh = log.scene.static
        faces = mesh.solids == GROUND
        bare = {name: rows[faces] for name, rows in vars(mesh).items() if name != "vertices"}
        self._ground = Truth(replace(log.scene, static=replace(mesh, **bare), actors=()))
        self._road = None, None

    def probes(self):
        return np.concatenate(self._parts)

    def in_grid(self, index, point_m):
        """Return a point of the world in a frame's grid."""
        return transform(invert(self._pose(index)), np.reshape(point_m, (1, 3)))[0]

    def add(self, index, kind, thing, category, cells, clear_m=FLAT_M):
        """Look in flat `cells` for a surface at least `clear_m` above the true ground."""
        part = np.empty(len(cells), PROBE)
        part["frame"], part["kind"], part["thing"], part["cell"] = index, kind, thing, cells
        part["category"] = OCC3D_CLASSES.index(category)
        part["least_z_m"] = self._road_z_m(index).ravel()[cells // self._grid.shape[2]] + clear_m
        self._parts.append(part)

    def add_person(self, index, kind, thing, places_m):
        """Look at a body's height, within `AROUND_M` of any of some places in the world."""
        grid = self._grid
        x_m, y_m, z_m = (
            grid.lower_m[axis] + (np.arange(grid.shape[axis]) + 0.5) * grid.voxel_size_m
            for axis in range(3)
        )
        places = [self.in_grid(index, place_m) for place_m in places_m]
        near = np.any([np.hypot(x_m[:, None] - x, y_m - y) <= AROUND_M for x, y, _ in places], 0)
        height_m = z_m - self._road_z_m(index)[..., None]
        body = near[..., None] & (height_m >= BODY_M[0]) & (height_m <= BODY_M[1])
        self.add(index, kind, thing, "pedestrian", np.flatnonzero(body))

    def _pose(self, index):
        return self._log.scene.ego.at(self._log.time_s(index))

    def _road_z_m(self, index):
        if self._road[0] != index:
            ground = self._ground.at(self._log.time_s(index), self._grid, self._pose(index))
            self._road = index, np.fmax.reduce(ground.top_m, axis=2)
        return self._road[1]


def sightings(prediction, probes, table):
    """Yield each sighting's kind, whether it was found, and whether with its own class too.

    `probes` are one frame's, and `table` takes Occ3D's ids to the prediction's.
    """
    cells = probes["cell"].astype(np.int64)
    found = np.ravel(prediction.state)[cells] == vt.State.OCCUPIED.value
    found &= surface_z_m(prediction, cells) >= probes["least_z_m"]
    named = np.zeros_like(found)
    if prediction.semantics is not None:
        named = found & (np.ravel(prediction.semantics)[cells] == table[probes["category"]])
    for kind, thing in np.unique(probes[["kind", "thing"]]).tolist():
        own = (probes["kind"] == kind) & (probes["thing"] == thing)
        yield kind, found[own].any(), named[own].any()
