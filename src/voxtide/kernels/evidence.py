"""The safe model's update: what one sweep does to each tile's free space and remembered returns."""

import math
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import I64, Array
from voxtide.kernels import records as r
from voxtide.kernels.bits import COLUMNS, PLACE_MASK, at, count_ones, is_set, set_bit
from voxtide.kernels.depth_image import EMPTY, DepthImage, as_beam, closest_pass, pixel_at, project
from voxtide.kernels.floor import Floor, patch_of
from voxtide.kernels.jit import f32, inline, kernel, routine
from voxtide.kernels.rule import Rule
from voxtide.kernels.thinning import FINE_BITS, QUARTERS, Thinned, rank_of
from voxtide.kernels.window import CROSSED, GUARDED, HIT, PLANES, Window, take_plane, tile_corner

_REVIEWED, _SUSPECT = 3, 4  # rows of a desk's marks, after the window's planes
_GONE = -1  # all bits set, so that `record | -condition` drops a record without a branch


class Desk(NamedTuple):
    """One thread's scratch space. The records under review lie side by side here, so that most
    of the review vectorises."""

    marks: I64
    records: I64
    gaps: Array
    """How far behind each record the nearest beam around it ends, as `as_beam` counts."""
    notes: Array


def new_desk(records: int) -> Desk:
    """Return a desk for tiles of fewer than this many records."""
    marks = np.empty((5, COLUMNS), np.int64)
    return Desk(marks, np.empty(records, np.int64), *np.empty((2, records), np.int32))


class Evidence(NamedTuple):
    """One sweep, once it has been marked in the window."""

    origin: tuple[float, float, float]
    thinned: Thinned
    image: DepthImage
    floor: Floor
    now: int
    epoch: int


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
            _find_reviewed(records, count if entry[r.DUE] <= now else 0, planes, marks, now, rule)
            count, taken = _take_out(records, count, desk)
            _weigh_hits(desk, taken, sweep.thinned.highest, rule, first_rank)
            _look(desk, taken, corner, sweep)
            _weigh_misses(desk, taken, now, rule)
            _weigh_passes(desk, taken, corner, sweep, rule)
            count = _put_back(records, count, desk, taken, now, rule, planes)
        count = _remember(records, count, corner, sweep, rule, planes, arrivals[i], desk)
        due = r.FOREVER
        for k in range(count):
            due = min(due, _time_left(records[k], now, rule))
        entry[r.COUNT], entry[r.DUE] = count, now + due
        _free(planes, marks, sweep.epoch, count > 0)


@inline
def _time_left(record: int, now: int, rule: Rule) -> int:
    fading = record & (r.DOUBTED | r.FADED) == r.DOUBTED
    return (rule.doubted_life if fading else rule.life) - r.age_of(record, now)


@inline
def _find_reviewed(records: I64, count: int, planes: I64, marks: I64, now: int, rule: Rule) -> None:
    """Find the voxels that the sweep came near, or in which one of `count` records ages.

    Rays stop above the ground's layer, so a voxel under a crossed one counts as near.
    """
    crossed, hit, guarded = marks[CROSSED], marks[HIT], marks[GUARDED]
    reviewed, suspect = marks[_REVIEWED], marks[_SUSPECT]
    for column in range(COLUMNS):
        suspect[column] = (crossed[column] | guarded[column]) & ~hit[column]
    for column in range(COLUMNS):
        reviewed[column] = suspect[column] | hit[column] | crossed[column] >> 1
    for k in range(count):
        if _time_left(records[k], now, rule) <= 0:
            set_bit(reviewed, r.place_in_tile(records[k]))
    for plane in (planes[r.OCCUPIED], planes[r.HELD]):  # set again for the records that stay
        for column in range(COLUMNS):
            plane[column] &= ~reviewed[column]


@inline
def _take_out(records: I64, count: int, desk: Desk) -> tuple[int, int]:
    """Move the reviewed voxels' records to the desk. Return how many are left and how many moved.

    Most of a long drive's records are out of sight, and cost only this test of one bit.
    """
    reviewed, out, taken = desk.marks[_REVIEWED], desk.records, 0
    for k in range(count):
        record = records[k]
        out[at(taken)] = records[at(k - taken)] = record
        taken += is_set(reviewed, r.place_in_tile(record))
    return count - taken, taken


@inline
def _weigh_hits(desk: Desk, taken: int, highest: I64, rule: Rule, first_rank: Array) -> None:
    """Drop each record whose quarter has a new return that is about as high, or higher.

    The higher of the two places is remembered anew, so that the top of a block does not sink
    with a beam that slides down its face.
    """
    records, listed, hit, count = desk.records, desk.notes, desk.marks[HIT], 0
    for k in range(taken):
        listed[at(count)] = k
        count += is_set(hit, r.place_in_tile(records[k]))
    same = int(rule.same * (1 << 3 * FINE_BITS))
    for k in range(count):
        record = records[at(listed[k])]
        place = r.place_in_tile(record)
        rank = rank_of(first_rank[at(place >> 6)], hit[at(place >> 6)], place & 63)
        quarter = at(rank), at(r.quarter_of(record))
        new, old = highest[quarter], r.fine_of(record)
        replaced = -int((new >= 0) & (old <= new + same))
        highest[quarter] = max(new, old | ~replaced)
        records[at(listed[k])] = record | replaced


@inline
def _offset(
    record: int, corner: tuple[int, int, int], origin: tuple[float, float, float]
) -> tuple[float, float, float]:
    x, y, z = r.position_in_tile(record)
    return (
        x + f32(corner[0] - origin[0]),
        y + f32(corner[1] - origin[1]),
        z + f32(corner[2] - origin[2]),
    )


@inline
def _look(desk: Desk, taken: int, corner: tuple[int, int, int], sweep: Evidence) -> None:
    """Find each record's gap. It is `EMPTY` where no beam is near."""
    records, gaps, pixels, origin = desk.records, desk.gaps, desk.notes, sweep.origin
    for k in range(taken):
        x, y, z = _offset(records[k], corner, origin)
        row, column, depth = project(x, y, z)
        pixels[k], gaps[k] = pixel_at(row, column), as_beam(depth)
    for k in range(taken):
        pixels[k] = sweep.image.nearest[at(pixels[k])]
    for k in range(taken):
        gaps[k] = pixels[k] - gaps[k] if pixels[k] != EMPTY else EMPTY


@inline
def _weigh_misses(desk: Desk, taken: int, now: int, rule: Rule) -> None:
    """Doubt a record in plain sight if beams crossed its voxel, or hit beside it, but not in it.

    An odd gap means that no beam looked at it or above it. Then only a long wait counts.
    """
    records, gaps, missed, suspect = desk.records, desk.gaps, desk.notes, desk.marks[_SUSPECT]
    hidden = -as_beam(rule.hidden)
    for k in range(taken):
        missed[k] = is_set(suspect, r.place_in_tile(records[k]))
    for k in range(taken):
        record, gap = records[k], gaps[k]
        waited = r.age_of(record, now) >= (rule.patience if gap & 1 else 1)
        doubt = (missed[k] != 0) & waited & (gap > hidden) & (record & r.LOW == 0)
        records[k] = record | (r.DOUBTED if doubt else 0)


@inline
def _weigh_passes(
    desk: Desk, taken: int, corner: tuple[int, int, int], sweep: Evidence, rule: Rule
) -> None:
    """Doubt a record that all the beams around it passed. Drop a doubted one that one pierced."""
    records, gaps, listed, count, beyond = (
        desk.records,
        desk.gaps,
        desk.notes,
        0,
        as_beam(rule.beyond),
    )
    for k in range(taken):
        old = (records[k] != _GONE) & (r.age_of(records[k], sweep.now) > 0)
        gaps[k] = old & (gaps[k] >= beyond) & (gaps[k] != EMPTY)
    for k in range(taken):
        listed[at(count)] = k
        count += gaps[k]
    for k in range(count):
        record = records[at(listed[k])]
        x, y, z = _offset(record, corner, sweep.origin)
        closest = closest_pass(sweep.image.beams, x, y, z, rule.drop)
        pierced = (closest <= rule.near) & (record & r.DOUBTED != 0)
        records[at(listed[k])] = record | (closest < np.inf) * r.DOUBTED | -int(pierced)


@inline
def _put_back(
    records: I64, count: int, desk: Desk, taken: int, now: int, rule: Rule, planes: I64
) -> int:
    """Age the desk's records, return those that stay to their tile, and set their voxels' bits."""
    reviewed, held, occupied, first = desk.records, planes[r.HELD], planes[r.OCCUPIED], count
    for k in range(taken):
        record, age = reviewed[k], r.age_of(reviewed[k], now)
        record |= r.FADED if (record & r.DOUBTED != 0) & (age >= rule.doubted_life) else 0
        reviewed[k] = record if age < rule.life else _GONE
    for k in range(taken):
        records[at(count)] = reviewed[k]
        count += reviewed[k] != _GONE
    for k in range(first, count):
        record = records[at(k)]
        place = r.place_in_tile(record)
        held[at(place >> 6)] |= 1 << (place & 63)
        occupied[at(place >> 6)] |= int(record & r.FADED == 0) << (place & 63)
    return count


@inline
def _remember(
    records: I64,
    count: int,
    corner: tuple[int, int, int],
    sweep: Evidence,
    rule: Rule,
    planes: I64,
    ranks: I64,
    desk: Desk,
) -> int:
    """Append the sweep's returns.

    One that lands where space was free a moment ago probably moves, and is doubted. So is one
    just below it: the ground's layer is never free, so wheels and feet are known only this way.
    """
    first, thinned, patches, floor = count, sweep.thinned, desk.notes, sweep.floor
    for rank in range(ranks[0], ranks[1]):
        place = thinned.addresses[at(rank)] & PLACE_MASK
        for quarter in range(QUARTERS):
            fine = thinned.highest[at(rank), quarter]
            records[at(count)] = r.new_record(place, fine, sweep.now)
            count += fine >= 0
    new, hit, arrived = records[first:count], desk.marks[HIT], desk.marks[_SUSPECT]
    for column in range(COLUMNS if len(new) else 0):
        arrived[column] = hit[column] & r.seen_in(planes, column)
    for k in range(len(new)):
        x, y, _ = r.position_in_tile(new[k])
        patches[k] = patch_of(floor, corner[0] + x, corner[1] + y)
    highest_ground, just_above = (
        sweep.origin[2] - rule.mount - corner[2],
        (2 << min(int(2 * rule.low), 60)) - 1,
    )
    for k in range(len(new)):
        place, z = r.place_in_tile(new[k]), r.position_in_tile(new[k])[2]
        lowest = floor.lowest[at(patches[k])] - corner[2]
        low = (z < lowest + rule.low) & (lowest < highest_ground)
        level = min(math.ceil(lowest + rule.low), 63) if low else place & 63
        moves = (arrived[at(place >> 6)] >> level & just_above != 0) & (
            not (low & (z < lowest + rule.drop))
        )
        new[k] |= moves * r.DOUBTED | low * r.LOW
    return count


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
