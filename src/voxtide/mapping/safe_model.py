"""The default model: free only where beams went, occupied only where returns fell, and both age."""

import math
from collections import deque

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array
from voxtide.core.grid import GridSpec
from voxtide.kernels import carver, depth_image, readout, returns, thinning
from voxtide.kernels.bits import COLUMNS
from voxtide.kernels.returns import COUNT, DUE, EPOCHS, ROOM, START
from voxtide.kernels.threads import in_parallel, share
from voxtide.kernels.window import Window, mark_hits
from voxtide.mapping.scratch import Rays, Scratch
from voxtide.mapping.tiles import TileIndex, with_rows

P = dict(short=0.2, beside=0.1, above=0.05, graze=0.05, upright=0.3, patch=0.8, mount=0.25,
         beyond=0.3, near=0.05, drop=0.07, arrived=0.3, near2=0.1, mode=0, same=0.05)
_TICK_NS = 10_000_000


class SafeModel:
    def __init__(self, voxel_size_m, range_m, threads, free_ttl_s, occupied_ttl_s):
        v = self._size_m = voxel_size_m
        self._index = TileIndex()
        self._planes = np.zeros((1, returns.TILE_PLANES, COLUMNS), np.int64)
        self._ledger = np.zeros((1, 4), np.int64)
        self._arena, self._arena_used = np.empty(0, np.int64), 0
        self.scratch = Scratch(voxel_size_m, range_m, threads, self._planes.nbytes)
        self._margins = carver.Margins(range_m / v, P["short"] / v, min(P["beside"] / v, 1.), min(P["above"] / v, 1.), *(P[k] / v for k in "graze upright patch mount".split()))
        self._clearing = depth_image.Clearing(P["beyond"] / v, P["near"] / v, P["drop"] / v)
        self._image = np.full(depth_image.WIDTH * depth_image.HEIGHT, depth_image.EMPTY, np.int32)
        self._rows = np.zeros(2, np.int64)
        self._epoch_ns = free_ttl_s * 1e9 / EPOCHS
        self._life = int(occupied_ttl_s * 100)
        self._first = None
        self._epoch = 0

    def insert(self, rays, timestamp_ns):
        if self._first is None: self._first = timestamp_ns
        t = timestamp_ns - self._first
        epoch = int(t // self._epoch_ns)
        for e in range(self._epoch + 1, min(epoch, self._epoch + EPOCHS) + 1):
            self._planes[: self._index.size, e % EPOCHS] = 0
        self._epoch = epoch
        clock = returns.Clock(t // _TICK_NS, epoch % EPOCHS, self._life, int(P["arrived"] * 100), int(P["same"] / self._size_m * 512), P["near2"] / self._size_m, int(P["mode"]))
        self._latest = rays
        thinned = self.scratch.fill(lambda window: self._mark(window, rays))
        window = self.scratch.window
        tiles, keys = self.scratch.marked_tiles(rays.corner)
        slots = self._index.add(keys)
        self._planes = with_rows(self._planes, self._index.size)
        self._ledger = ledger = with_rows(self._ledger, self._index.size)
        due = (ledger[:, DUE] <= clock.now) & (ledger[:, COUNT] > 0)
        due[slots] = False
        due = np.flatnonzero(due)
        tiles = np.concatenate([tiles, np.ones_like(due)]); slots = np.concatenate([slots, due])
        arrivals = returns.count_arrivals(window, thinned, tiles)
        need = ledger[slots, COUNT] + arrivals[:, 2] + (arrivals[:, 2] > 0)
        short = need > ledger[slots, ROOM]
        moved, rooms = slots[short], 2 * need[short]
        ledger[moved, ROOM] = rooms
        arena = self._arena
        if self._arena_used + rooms.sum() > len(arena):
            moved = self._index.slots; rooms = ledger[moved, ROOM]
            arena, self._arena_used = np.empty(2 * rooms.sum(), np.int64), 0
        returns.move_returns(ledger, moved, self._arena_used + np.cumsum(rooms) - rooms, self._arena, arena)
        self._arena = arena; self._arena_used += rooms.sum()
        threads = self.scratch.threads
        work = np.cumsum(np.concatenate([[0], need + 100]))
        cuts = np.searchsorted(work, np.arange(threads + 1) * work[-1] // threads)
        in_parallel(threads, lambda t: returns.update_tiles(window, rays.origin, thinned, self._image, self._clearing, clock, tiles, slots, arrivals, self._planes, ledger, arena, cuts[t], cuts[t + 1]))
        self.scratch.release()

    def _mark(self, window, rays):
        threads = self.scratch.threads
        out = []
        def prepare(thread):
            if thread == min(1, threads - 1):
                depth_image.draw_beams(rays.origin, rays.ends, rays.kinds, self._image, self._rows)
            if thread == 0:
                addresses = mark_hits(window, rays.ends, rays.kinds)
                if self.scratch.overflowed: return
                thinned = thinning.thin(window, rays.ends, addresses, self.scratch.entries())
                ends, count = thinning.list_rays(window, thinned, rays.ends, rays.kinds)
                out.extend([thinned, ends, count, *carver.plan_rays(rays.origin, ends, count, self._margins)])
        in_parallel(min(threads, 2), prepare)
        if not out: return None
        thinned, ends, count, plans, work = out
        cuts = np.searchsorted(work, np.arange(threads + 1) * work[-1] // threads)
        def carve(t):
            carver.carve(window, t, plans, cuts[t], cuts[t + 1])
            carver.guard(window, t, ends, self._margins, min(cuts[t], count), min(cuts[t + 1], count))
        in_parallel(threads, carve)
        return thinned

    def states_at(self, voxels):
        return readout.states_at(self._index.keys, self._index.slots, self._planes, voxels)

    def resample(self, grid, map_from_cell):
        state, threads = np.zeros(grid.shape, np.uint8), self.scratch.threads
        top = np.full(grid.shape, np.nan, np.float32)
        keys, slots = self._index.keys, self._index.slots
        in_parallel(threads, lambda t: readout.resample_free(keys, slots, self._planes, map_from_cell, state, *share(len(state), t, threads)))
        cell_from_map = np.linalg.inv(map_from_cell)
        readout.place_remembered(keys, slots, self._ledger, self._arena, cell_from_map, state, top, grid.lower_m[2], grid.voxel_size_m)
        if self._first is not None:
            rays = self._latest
            m = cell_from_map.copy(); m[:3, 3] += m[:3, :3] @ rays.corner
            readout.place_returns(rays.ends, rays.kinds, m, state, top, grid.lower_m[2], grid.voxel_size_m)
        return {"state": state, "top_m": top}
