"""The default model: free only where beams went, occupied only where returns fell, and both age."""

from collections import deque

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, make_pose
from voxtide.kernels import readout
from voxtide.kernels.depth_image import blank_image, draw_beams, is_sparse
from voxtide.kernels.desk import new_desk
from voxtide.kernels.evidence import UNMARKED, count_arrivals, update_tiles
from voxtide.kernels.footprint import as_affine
from voxtide.kernels.review import Evidence
from voxtide.kernels.threads import in_parallel, part, share
from voxtide.mapping.clock import Clock
from voxtide.mapping.marking import mark_sweep, safe_rule
from voxtide.mapping.record_store import TILE_BYTES, RecordStore
from voxtide.mapping.scratch import Rays, Scratch

_TILE_WORK = 400  # what a tile costs to update, in records
_MOST_LIDARS = 16


class SafeModel:
    """Thins each sweep, carves along its rays, and reviews the returns that it remembers."""

    def __init__(
        self,
        voxel_size_m: float,
        range_m: float,
        threads: int,
        free_ttl_s: float,
        occupied_ttl_s: float,
    ) -> None:
        self._clock = Clock(free_ttl_s, occupied_ttl_s)
        self.scratch = Scratch(voxel_size_m, range_m, threads, TILE_BYTES)
        self._rule = safe_rule(voxel_size_m, range_m, occupied_ttl_s)
        self._voxel_size_m = voxel_size_m
        self._store = RecordStore()
        self._image = blank_image()
        self._latest: deque[Rays] = deque(maxlen=_MOST_LIDARS)
        """The sweeps of the present instant, all of whose returns go into a grid."""

    @property
    def timestamp_ns(self) -> int | None:
        """The map's time, or None before the first sweep."""
        return self._clock.latest_ns

    def insert(self, rays: Rays, timestamp_ns: int) -> None:
        """Add one sweep's evidence. A late sweep adds obstacles, but frees and clears nothing."""
        before = self._clock.now
        for epoch in self._clock.advance(timestamp_ns):
            self._store.start_epoch(epoch)
        if self._clock.now > before:
            self._latest.clear()
        self._latest.append(rays)
        late, origin = self._clock.late, rays.origin

        def draw() -> None:
            draw_beams(origin, rays.ends, rays.kinds[: 0 if late else None], self._image)

        sweep = self.scratch, rays, self._rule, self._voxel_size_m
        marked = self.scratch.fill(lambda _: mark_sweep(*sweep, late=late, meanwhile=draw))
        assert marked is not None
        thinned, floor = marked
        time = self._clock.now, self._clock.epoch
        self._apply(
            Evidence(
                tuple(origin.tolist()), thinned, self._image, floor, is_sparse(self._image), *time
            ),
            rays.corner,
        )
        self.scratch.release()

    def _apply(self, evidence: Evidence, corner: I64) -> None:
        """Update the tiles that the sweep marked, and those in which something ages."""
        window, store = self.scratch.window, self._store
        marked, keys = self.scratch.marked_tiles(corner)
        slots = store.add(keys)
        due = store.due(evidence.now, besides=slots)
        marked = np.concatenate([marked, np.full_like(due, UNMARKED)])
        slots = np.concatenate([slots, due])
        arrivals = count_arrivals(window, evidence.thinned, marked)
        sizes = store.make_room(slots, arrivals[:, 2])
        work = sizes + 8 * arrivals[:, 2] + _TILE_WORK
        parts, most = share(work, self.scratch.threads), sizes.max(initial=0) + 1

        def update(thread: int) -> None:
            rows = slice(*parts[thread])
            mine = marked[rows], slots[rows], arrivals[rows]
            update_tiles(window, evidence, self._rule, store.tiles, *mine, new_desk(most))

        in_parallel(self.scratch.threads, update)

    def states_at(self, voxels: I64) -> U8:
        """Return the states of (N, 3) voxels."""
        index = self._store.index
        return readout.states_at(index.keys, index.slots, self._store.tiles.planes, voxels)

    def resample(self, grid: GridSpec, map_from_cell: F64) -> dict[str, Array]:
        """Return `state` and `top_m`. Obstacles go where their returns lie, not their voxels."""
        keys, slots, tiles = self._store.index.keys, self._store.index.slots, self._store.tiles
        state, top_m = np.zeros(grid.shape, np.uint8), np.empty(grid.shape, np.float32)
        threads = self.scratch.threads
        source = keys, slots, tiles.planes, as_affine(map_from_cell)

        def begin(thread: int) -> None:
            start, stop = part(len(state), thread, threads)
            top_m[start:stop] = np.nan
            readout.resample_free(*source, state, start, stop)

        in_parallel(threads, begin)
        canvas, cell_from_map = readout.canvas_for(grid, state, top_m), invert(map_from_cell)
        readout.place_records(keys, slots, tiles, as_affine(cell_from_map), canvas)
        for rays in self._latest:
            cell_from_window = as_affine(cell_from_map @ make_pose(rays.corner))
            readout.place_returns(rays.ends, rays.kinds, cell_from_window, canvas)
        return {"state": state, "top_m": top_m}
