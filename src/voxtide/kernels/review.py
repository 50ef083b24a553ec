"""What one sweep says about remembered returns: it replaces, doubts or drops them."""

from typing import NamedTuple

from voxtide.core.arrays import I64, Array
from voxtide.kernels import records as r
from voxtide.kernels.bits import at, is_set
from voxtide.kernels.depth_image import (
    EMPTY,
    GRAZED,
    PIERCED,
    SKIMMED,
    DepthImage,
    as_beam,
    judge_pass,
    pixel_at,
    project,
)
from voxtide.kernels.desk import GONE, SUSPECT, Desk
from voxtide.kernels.floor import Floor
from voxtide.kernels.jit import f32, inline
from voxtide.kernels.rule import Rule
from voxtide.kernels.thinning import FINE_BITS, Thinned, rank_of
from voxtide.kernels.vacating import vacate
from voxtide.kernels.window import HIT


class Evidence(NamedTuple):
    """One sweep, once it has been marked in the window."""

    origin: tuple[float, float, float]
    thinned: Thinned
    image: DepthImage
    floor: Floor
    sparse: bool
    """Whether its rings are so far apart that most returns have no beam near them."""
    now: int
    epoch: int


@inline
def review(
    desk: Desk,
    taken: int,
    corner: tuple[int, int, int],
    first_rank: Array,
    sweep: Evidence,
    rule: Rule,
) -> None:
    """Weigh the first `taken` records on the desk, which are of the tile at `corner`."""
    _weigh_hits(desk, taken, sweep.thinned.highest, rule, first_rank)
    _look(desk, taken, corner, sweep)
    _weigh_misses(desk, taken, sweep.now, rule)
    if sweep.sparse:
        vacate(desk, taken, corner, sweep.origin, sweep.image.beams, sweep.floor, sweep.now, rule)
    _weigh_passes(desk, taken, corner, sweep, rule)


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

    That takes a long wait if no beam looked at it or above it, which an odd gap means, or if the
    beams went on past it, which `_weigh_passes` judges better.
    """
    records, gaps, missed, suspect = desk.records, desk.gaps, desk.notes, desk.marks[SUSPECT]
    hidden, beyond = -as_beam(rule.hidden), as_beam(rule.beyond)
    for k in range(taken):
        missed[k] = is_set(suspect, r.place_in_tile(records[k]))
    for k in range(taken):
        record, gap = records[k], gaps[k]
        weak = (gap & 1 != 0) | (gap >= beyond)
        waited = r.age_of(record, now) >= (rule.patience if weak else 1)
        doubt = (missed[k] != 0) & waited & (gap > hidden) & (record & r.LOW == 0)
        records[k] = record | (r.DOUBTED if doubt else 0)


@inline
def _weigh_passes(
    desk: Desk, taken: int, corner: tuple[int, int, int], sweep: Evidence, rule: Rule
) -> None:
    """Doubt a record that the beams around it passed. Drop a doubted one that they pierced.

    A beam on one side only may have slipped past a pole, so it drops only what is due to fade.
    """
    records, gaps, listed = desk.records, desk.gaps, desk.notes
    beyond, count = as_beam(rule.beyond), 0
    for k in range(taken):
        old = (records[k] != GONE) & (r.age_of(records[k], sweep.now) > 0)
        gaps[k] = old & (gaps[k] >= beyond) & (gaps[k] != EMPTY)
    for k in range(taken):
        listed[at(count)] = k
        count += gaps[k]
    for k in range(count):
        record = records[at(listed[k])]
        x, y, z = _offset(record, corner, sweep.origin)
        around, passed = judge_pass(sweep.image.beams, x, y, z, rule.drop, rule.near)
        enough = GRAZED if r.age_of(record, sweep.now) >= rule.doubted_life else PIERCED
        doubt = (passed >= GRAZED) | around & ((passed != SKIMMED) | (record & r.LOW == 0))
        gone = (passed >= enough) & (record & r.DOUBTED != 0)
        records[at(listed[k])] = record | doubt * r.DOUBTED | -int(gone)
