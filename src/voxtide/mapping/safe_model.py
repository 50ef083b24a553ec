"""The default model: free only where beams went, occupied only where returns fell, and both age."""

from collections import deque

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, make_pose
from voxtide.kernels import readout
from voxtide.kernels.carver import carve
from voxtide.kernels.depth_image import blank_image, draw_beams
from voxtide.kernels.desk import new_desk
from voxtide.kernels.evidence import UNMARKED, count_arrivals, update_tiles
from voxtide.kernels.floor import Floor, find_floor
from voxtide.kernels.footprint import as_affine
from voxtide.kernels.margins import guard_and_aim, list_beyond
from voxtide.kernels.review import Evidence
from voxtide.kernels.rule import Rule
from voxtide.kernels.thinning import Thinned, thin
from voxtide.kernels.threads import both, in_parallel, part, share
from voxtide.kernels.window import Window, mark_hits
from voxtide.mapping.clock import Clock, ticks
from voxtide.mapping.record_store import TILE_BYTES, RecordStore
from voxtide.mapping.scratch import Rays, Scratch

_PATCH_M = 2.4  # wide enough to find the road beside a car, narrow enough for a slope
_TILE_WORK = 400  # what a tile costs to update, in records
_MOST_LIDARS = 16


def _rule(voxel_size_m: float, range_m: float, occupied_ttl_s: float) -> Rule:
    return Rule(
        reach=range_m / voxel_size_m,
        short=0.2 / voxel_size_m,
        beside=min(0.15 / voxel_size_m, 0.5),
        above=min(0.07 / voxel_size_m, 0.5),
        low=0.35 / voxel_size_m,
        mount=0.25 / voxel_size_m,
        same=0.05 / voxel_size_m,
        beyond=0.3 / voxel_size_m,
        drop=0.07 / voxel_size_m,
        near=0.05 / voxel_size_m,
        hidden=1.0 / voxel_size_m,
        life=ticks(occupied_ttl_s),
        doubted_life=ticks(min(0.28, occupied_ttl_s)),
        patience=ticks(1.5),
    )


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
        self._rule = _rule(voxel_size_m, range_m, occupied_ttl_s)
        self._patch = max(_PATCH_M / voxel_size_m, 1.0)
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
        evidence = self.scratch.fill(lambda window: self._mark(window, rays, self._clock.late))
        assert evidence is not None
        self._apply(evidence, rays.corner)
        self.scratch.release()

    def _mark(self, window: Window, rays: Rays, late: bool) -> Evidence | None:
        """Mark the sweep in the window, or return None if that overflowed."""
        origin, ends, kinds, threads = rays.origin, rays.ends, rays.kinds, self.scratch.threads
        rule = self._rule._replace(reach=0.0) if late else self._rule

        def thin_returns() -> Thinned | None:
            addresses = mark_hits(window, ends, kinds)
            if self.scratch.overflowed:
                return None
            return thin(window, origin, ends, addresses, self.scratch.entries(threads=1))

        def survey() -> tuple[Floor, F32]:
            draw_beams(origin, ends, kinds[: 0 if late else None], self._image)
            floor = find_floor(origin, ends, kinds, self._rule.reach, self._patch)
            return floor, list_beyond(ends, kinds)

        thinned, surveyed = both(threads, thin_returns, survey)
        if thinned is None:
            return None
        floor, beyond = surveyed
        parts = share(thinned.work, threads)

        def carve_part(thread: int) -> None:
            mine = parts[thread], part(beyond.shape[1], thread, threads)
            aimed = guard_and_aim(window, thread, origin, thinned, beyond, floor, rule, *mine)
            carve(window, thread, origin, aimed)

        in_parallel(threads, carve_part)
        return Evidence(
            tuple(origin.tolist()), thinned, self._image, floor, self._clock.now, self._clock.epoch
        )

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
        state, top_m = np.zeros(grid.shape, np.uint8), np.full(grid.shape, np.nan, np.float32)
        threads = self.scratch.threads
        source = keys, slots, tiles.planes, as_affine(map_from_cell)
        in_parallel(
            threads, lambda i: readout.resample_free(*source, state, *part(len(state), i, threads))
        )
        canvas, cell_from_map = readout.canvas_for(grid, state, top_m), invert(map_from_cell)
        readout.place_records(keys, slots, tiles, as_affine(cell_from_map), canvas)
        for rays in self._latest:
            cell_from_window = as_affine(cell_from_map @ make_pose(rays.corner))
            readout.place_returns(rays.ends, rays.kinds, cell_from_window, canvas)
        return {"state": state, "top_m": top_m}
