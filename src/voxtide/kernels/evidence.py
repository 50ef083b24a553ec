"""The safe model's update: what one sweep does to each tile's free space and remembered returns."""

import math

import numpy as np

from voxtide.core.arrays import I64
from voxtide.kernels import records as r
from voxtide.kernels.bits import COLUMNS, PLACE_MASK, at, count_ones, is_set
from voxtide.kernels.desk import (
    REVIEWED,
    SUSPECT,
    Desk,
    find_reviewed,
    put_back,
    take_out,
    time_left,
)
from voxtide.kernels.floor import patch_of
from voxtide.kernels.jit import inline, kernel, routine
from voxtide.kernels.review import Evidence, review
from voxtide.kernels.rule import Rule
from voxtide.kernels.thinning import QUARTERS, Thinned
from voxtide.kernels.window import CROSSED, GUARDED, HIT, PLANES, Window, take_plane, tile_corner

UNMARKED = 1
"""Stands for any tile in which records only age. It is in the window's rim, which has no marks."""


@kernel
def count_arrivals(window: Window, thinned: Thinned, marked: I64) -> I64:
    """Return (tiles, 3): the ranks at which a tile's hits start and stop, and its new returns."""
    arrivals = np.zeros((len(marked), 3), np.int64)
    flat = thinned.highest.reshape(-1)
    for i in range(len(marked)):
        page = window.directory[0, marked[i] * PLANES + HIT]
        if page:
            start, count = thinned.first_rank[page, 0], 0
            stop = thinned.first_rank[page, -1] + count_ones(window.pages[0, page, -1])
            for k in range(start * QUARTERS, stop * QUARTERS):
                count += flat[at(k)] >= 0
            arrivals[i, 0], arrivals[i, 1], arrivals[i, 2] = start, stop, count
    return arrivals


@routine
def update_tiles(
    window: Window,
    sweep: Evidence,
    rule: Rule,
    tiles: r.Tiles,
    marked: I64,
    slots: I64,
    arrivals: I64,
    desk: Desk,
) -> None:
    """Apply the marks of the window's tiles `marked` to the map's tiles in `slots`."""
    marks, now = desk.marks, sweep.now
    for i in range(len(slots)):
        planes, entry = tiles.planes[slots[i]], tiles.ledger[slots[i]]
        records = tiles.arena[entry[r.START] : entry[r.START] + entry[r.ROOM]]
        first_rank = sweep.thinned.first_rank[window.directory[0, marked[i] * PLANES + HIT]]
        for plane in range(3):
            take_plane(window, marked[i], plane, marks[plane])
        corner, count = tile_corner(window, marked[i]), entry[r.COUNT]
        if count:
            aging = count if entry[r.DUE] <= now else 0
            find_reviewed(records, aging, planes, marks, now, rule, sweep.sparse)
            count, taken = take_out(records, count, desk)
            if marked[i] != UNMARKED:
                review(desk, taken, corner, first_rank, sweep, rule)
            count = put_back(records, count, desk, taken, now, rule, planes)
        if arrivals[i, 2]:
            old, count = count, _remember(records, count, sweep.thinned, arrivals[i], now)
            _flag(records[old:count], corner, sweep, rule, planes, desk)
        due = r.FOREVER
        for k in range(count):
            due = min(due, time_left(records[k], now, rule))
        entry[r.COUNT], entry[r.DUE] = count, now + due
        _free(planes, marks, sweep.epoch, count > 0)


@inline
def _remember(records: I64, count: int, thinned: Thinned, ranks: I64, now: int) -> int:
    """Append the sweep's returns, and return the tile's new count."""
    for rank in range(ranks[0], ranks[1]):
        place = thinned.addresses[at(rank)] & PLACE_MASK
        for quarter in range(QUARTERS):
            fine = thinned.highest[at(rank), quarter]
            records[at(count)] = r.new_record(place, fine, now)
            count += fine >= 0
    return count


@inline
def _flag(
    new: I64, corner: tuple[int, int, int], sweep: Evidence, rule: Rule, planes: I64, desk: Desk
) -> None:
    """Flag the new records that are low, and doubt those that probably move.

    One moves if it lands where space was free a moment ago. So does one just below that: the
    ground's layer is never free, so wheels and feet are known only this way. The lowest of its
    patch is taken for the ground, unless space was free under it too, as with dust near the sensor.
    """
    patches, floor, hit = desk.notes, sweep.floor, desk.marks[HIT]
    arrived, afloat = desk.marks[SUSPECT], desk.marks[REVIEWED]
    for column in range(COLUMNS):
        seen = r.seen_in(planes, column)
        arrived[column], afloat[column] = hit[column] & seen, seen & seen << 1
    for k in range(len(new)):
        x, y, _ = r.position_in_tile(new[k])
        patches[k] = patch_of(floor, corner[0] + x, corner[1] + y)
    highest_ground = sweep.origin[2] - rule.mount - corner[2]
    just_above = (2 << min(int(2 * rule.low), 60)) - 1
    for k in range(len(new)):
        place, z = r.place_in_tile(new[k]), r.position_in_tile(new[k])[2]
        lowest = floor.lowest[at(patches[k])] - corner[2]
        low = (z < lowest + rule.low) & (lowest < highest_ground) & (not is_set(afloat, place))
        ground = low & (z < lowest + rule.drop)
        level = min(math.ceil(lowest + rule.low), 63) if low else place & 63
        moves = (arrived[at(place >> 6)] >> level & just_above != 0) & (not ground)
        new[k] |= moves * r.DOUBTED | low * r.LOW


@inline
def _free(planes: I64, marks: I64, epoch: int, has_records: bool) -> None:
    """Free what was crossed, but nothing that holds a return or lies next to a new one."""
    crossed, hit, guarded = marks[CROSSED], marks[HIT], marks[GUARDED]
    free, occupied, held = planes[r.FREE], planes[r.OCCUPIED], planes[r.HELD]
    seen = planes[r.SEEN + epoch % r.SEEN_PLANES]
    for column in range(COLUMNS if has_records else 0):
        occupied[column] |= hit[column]
        held[column] |= hit[column]
        guarded[column] |= held[column]
    for column in range(COLUMNS):
        free[column] = (free[column] | crossed[column]) & ~guarded[column]
        seen[column] |= crossed[column] & ~guarded[column]
