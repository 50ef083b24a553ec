"""Clear the columns that something large has left.

Sparse rings seldom meet one given return, so a car ahead would leave a trail for seconds. But it
was tall, unlike a railing, so the rings around it could not all miss it. What was narrow too, like
a pole, counts as gone only where the beams of a ring are close together.
"""

import math

from voxtide.core.arrays import I64, Array
from voxtide.kernels import records as r
from voxtide.kernels.bits import COLUMNS, at, is_set
from voxtide.kernels.depth_image import as_beam, rings_pass
from voxtide.kernels.desk import BOTTOMS, GONE, LEFT, NEAR, SWEEPS, TOPS, Desk, block_of
from voxtide.kernels.floor import Floor, patch_of
from voxtide.kernels.jit import f32, inline, routine
from voxtide.kernels.rule import Rule

_FINE = 64  # steps of a voxel


@inline
def _sweep_bit(record: int, now: int) -> int:
    return 1 << r.age_of(record, now) % 61


@inline
def _around(words: I64, column: int, bit: int, reach: int) -> int:
    """Count the tile's columns within `reach` of one, itself included, whose words have a bit."""
    count = 0
    for x in range(max((column >> 4) - reach, 0), min((column >> 4) + reach + 1, 16)):
        for y in range(max((column & 15) - reach, 0), min((column & 15) + reach + 1, 16)):
            count += words[at(x << 4 | y)] & bit != 0
    return count


@inline
def _height(record: int, corner: tuple[int, int, int], floor: Floor, reach: float) -> float:
    """Return a record's height over the floor that this sweep sees; below zero if it sees none."""
    x, y, z = r.position_in_tile(record)
    x, y, middle = corner[0] + x, corner[1] + y, floor.side / floor.per_voxel / 2
    if max(abs(x - floor.x - middle), abs(y - floor.y - middle)) >= reach:
        return -1.0
    return float(corner[2] + z - floor.lowest[at(patch_of(floor, x, y))])


@routine
def vacate(
    desk: Desk,
    taken: int,
    corner: tuple[int, int, int],
    origin: tuple[float, float, float],
    beams: Array,
    floor: Floor,
    now: int,
    rule: Rule,
) -> None:
    """Drop the records on the desk that rings show to have left with their object."""
    records, gaps, raised, marks = desk.records, desk.gaps, desk.notes, desk.marks
    sweeps, left, bottoms, tops = marks[SWEEPS], marks[LEFT], marks[BOTTOMS], marks[TOPS]
    any_left = False
    for column in range(COLUMNS):
        sweeps[column], left[column], bottoms[column], tops[column] = 0, 0, 64 * _FINE, 0
    for k in range(taken):
        record, place = records[k], r.place_in_tile(records[k])
        high = not record & r.LOW or _height(record, corner, floor, rule.reach) > rule.low
        raised[k] = high and record != GONE
        if raised[k]:
            mine, height = (
                at(block_of(place >> 6, rule.block)),
                int(r.position_in_tile(record)[2] * _FINE),
            )
            sweeps[mine] |= _sweep_bit(record, now)
            bottoms[mine], tops[mine] = min(bottoms[mine], height), max(tops[mine], height)
    for k in range(taken):
        record, place = records[k], r.place_in_tile(records[k])
        if not (raised[k] and gaps[k] >= as_beam(rule.beyond) and is_set(marks[NEAR], place)):
            continue
        column, bit = block_of(place >> 6, rule.block), _sweep_bit(record, now)
        if r.age_of(record, now) == 0 or left[at(column)] & bit:
            continue
        tall = tops[at(column)] - bottoms[at(column)] > 0.7 * rule.low * _FINE
        if tall:  # or else it may be a railing, between two rings
            x, y, z = r.position_in_tile(record)
            x, y = x + f32(corner[0] - origin[0]), y + f32(corner[1] - origin[1])
            z += f32(corner[2] - origin[2])
            gap = rings_pass(beams, x, y, z, rule.beyond, rule.beside)
            narrow_gone = gap < 1.6 * rule.near and record & r.DOUBTED != 0
            wide = _around(sweeps, column, bit, rule.block) > 2
            if narrow_gone or (gap < math.inf and wide):
                left[at(column)], any_left = left[at(column)] | bit, True
    for k in range(taken if any_left else 0):
        record, place = records[k], r.place_in_tile(records[k])
        column, bit = block_of(place >> 6, rule.block), _sweep_bit(record, now)
        if record == GONE or not _around(left, column, bit, 2 * rule.block):
            continue
        if raised[k]:
            gone = gaps[k] > 0 and (is_set(marks[NEAR], place) or left[at(column)] & bit != 0)
        else:  # wheels and sills, but not the road
            gone = _height(record, corner, floor, rule.reach) > rule.above
        records[k] = GONE if gone else record
