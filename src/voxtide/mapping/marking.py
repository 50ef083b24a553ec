"""Marking one sweep in the window: its returns, the space around them, and what it crossed."""

from collections.abc import Callable

from voxtide.core.arrays import F32
from voxtide.ground.smear import patch_columns
from voxtide.kernels.carver import carve
from voxtide.kernels.crests import find_crests, stop_at_crests
from voxtide.kernels.floor import Floor, find_floor
from voxtide.kernels.margins import guard_and_aim, list_beyond
from voxtide.kernels.rule import Rule
from voxtide.kernels.thinning import Thinned, thin
from voxtide.kernels.threads import both, in_parallel, part, share
from voxtide.kernels.window import mark_hits
from voxtide.mapping.clock import ticks
from voxtide.mapping.scratch import Rays, Scratch

_PATCH_M = 2.4  # wide enough to find the road beside a car, narrow enough for a slope


def safe_rule(voxel_size_m: float, range_m: float, occupied_ttl_s: float) -> Rule:
    """Return the safe model's margins and times."""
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
        block=min(1 << patch_columns(voxel_size_m).bit_length() - 1, 4),
        life=ticks(occupied_ttl_s),
        doubted_life=ticks(min(0.28, occupied_ttl_s)),
        patience=ticks(1.5),
    )


def mark_sweep(
    scratch: Scratch,
    rays: Rays,
    rule: Rule,
    voxel_size_m: float,
    *,
    late: bool = False,
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[Thinned, Floor] | None:
    """Mark a sweep, or return None if the window overflowed. A late one crosses nothing."""
    window, threads = scratch.window, scratch.threads
    _, origin, ends, kinds = rays

    def thin_returns() -> Thinned | None:
        addresses = mark_hits(window, ends, kinds)
        if scratch.overflowed:
            return None
        return thin(window, origin, ends, addresses, scratch.entries(threads=1))

    def survey() -> tuple[Floor, F32, F32]:
        meanwhile()
        floor = find_floor(origin, ends, kinds, rule.reach, max(_PATCH_M / voxel_size_m, 1.0))
        return floor, find_crests(origin, floor, rule), list_beyond(ends, kinds)

    thinned, surveyed = both(threads, thin_returns, survey)
    floor, crests, beyond = surveyed
    if thinned is None:
        return None
    parts, aim = share(thinned.work, threads), rule._replace(reach=0.0) if late else rule

    def carve_part(thread: int) -> None:
        mine = parts[thread], part(beyond.shape[1], thread, threads)
        aimed = guard_and_aim(window, thread, origin, thinned, beyond, floor, aim, *mine)
        stop_at_crests(crests, aimed)
        carve(window, thread, origin, aimed)

    in_parallel(threads, carve_part)
    return thinned, floor
