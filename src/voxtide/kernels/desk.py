"""Taking a tile's records out for review, and putting back those that stay."""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import I64, Array
from voxtide.kernels import records as r
from voxtide.kernels.bits import COLUMNS, at, is_set, set_bit
from voxtide.kernels.jit import inline
from voxtide.kernels.rule import Rule
from voxtide.kernels.window import CROSSED, GUARDED, HIT

REVIEWED, SUSPECT, SWEEPS, LEFT, BOTTOMS, TOPS, NEAR = range(
    3, 10
)  # rows of a desk's marks, after the window's planes
GONE = -1  # all bits set, so that `record | -condition` drops a record without a branch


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
    marks = np.empty((10, COLUMNS), np.int64)
    return Desk(marks, np.empty(records, np.int64), *np.empty((2, records), np.int32))


@inline
def time_left(record: int, now: int, rule: Rule) -> int:
    fading = record & (r.DOUBTED | r.FADED) == r.DOUBTED
    return (rule.doubted_life if fading else rule.life) - r.age_of(record, now)


@inline
def block_of(column: int, block: int) -> int:
    """Return the first column of the square of `block` x `block` that holds one."""
    return column & ~(17 * (block - 1))


@inline
def _find_near(marks: I64, block: int) -> None:
    """Find what is as near to a beam as a crossed 0.4 m voxel is, and review it and its rim."""
    near, reviewed = marks[NEAR], marks[REVIEWED]
    for column in range(COLUMNS):
        near[column] = 0
    for column in range(COLUMNS):
        near[at(block_of(column, block))] |= marks[SUSPECT, column]
    for column in range(COLUMNS - 1, -1, -1):
        word = near[at(block_of(column, block))]
        for _ in range(block >> 1):
            word |= word << 1 | word >> 1
        near[column] = word & ~marks[HIT, column]
        for _ in range(block if block > 1 else 0):
            word |= word << 1 | word >> 1
        reviewed[column] |= word if block > 1 else 0


@inline
def find_reviewed(
    records: I64, count: int, planes: I64, marks: I64, now: int, rule: Rule, sparse: bool
) -> None:
    """Find the voxels that the sweep came near, or in which one of `count` records ages.

    Any neighbour of a crossed voxel counts as near: rays stop above the ground's layer, and the
    carver leaves out the voxels that they merely clip.
    """
    crossed, hit, guarded = marks[CROSSED], marks[HIT], marks[GUARDED]
    reviewed, suspect = marks[REVIEWED], marks[SUSPECT]
    for column in range(COLUMNS):
        # A ring of beams that slides up or down a wall says nothing against where it was.
        beside = guarded[column] & ~(hit[column] << 1 | hit[column] >> 1)
        suspect[column] = (crossed[column] | beside) & ~hit[column]
    for column in range(COLUMNS):
        near = crossed[column] | crossed[column] >> 1 | crossed[column] << 1
        reviewed[column] = near | guarded[column] | hit[column]
    for step in (1, 16):
        for column in range(COLUMNS - step):
            reviewed[column] |= crossed[at(column + step)]
        for column in range(COLUMNS - step):
            reviewed[at(column + step)] |= crossed[column]
    if sparse:
        _find_near(marks, rule.block)
    for k in range(count):
        if time_left(records[k], now, rule) <= 0:
            set_bit(reviewed, r.place_in_tile(records[k]))
    for plane in (planes[r.OCCUPIED], planes[r.HELD]):  # set again for the records that stay
        for column in range(COLUMNS):
            plane[column] &= ~reviewed[column]


@inline
def take_out(records: I64, count: int, desk: Desk) -> tuple[int, int]:
    """Move the reviewed voxels' records to the desk. Return how many are left and how many moved.

    Most of a long drive's records are out of sight, and cost only this test of one bit.
    """
    reviewed, out, taken = desk.marks[REVIEWED], desk.records, 0
    for k in range(count):
        record = records[k]
        out[at(taken)] = records[at(k - taken)] = record
        taken += is_set(reviewed, r.place_in_tile(record))
    return count - taken, taken


@inline
def put_back(
    records: I64, count: int, desk: Desk, taken: int, now: int, rule: Rule, planes: I64
) -> int:
    """Age the desk's records, return those that stay to their tile, and set their voxels' bits."""
    reviewed, held, occupied, first = desk.records, planes[r.HELD], planes[r.OCCUPIED], count
    for k in range(taken):
        record, age = reviewed[k], r.age_of(reviewed[k], now)
        record |= r.FADED if (record & r.DOUBTED != 0) & (age >= rule.doubted_life) else 0
        reviewed[k] = record if age < rule.life else GONE
    for k in range(taken):
        records[at(count)] = reviewed[k]
        count += reviewed[k] != GONE
    for k in range(first, count):
        record = records[at(k)]
        place = r.place_in_tile(record)
        held[at(place >> 6)] |= 1 << (place & 63)
        occupied[at(place >> 6)] |= int(record & r.FADED == 0) << (place & 63)
    return count
