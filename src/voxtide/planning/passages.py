"""The columns that a forecast's movers may pass from each horizon to the next.

A forecast names no objects. So each column is joined to the nearest one, at the next horizon, to
where its velocity would take it, and each of those to the one that would come nearest to it.
A place is x + iy, in cells.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array, Bool
from voxtide.core.future import DOUBT, THRESHOLD
from voxtide.core.grid import GridSpec
from voxtide.kernels.advection.carrying import mark_triangles

_SWERVE_MPS2 = 8.0
_CORNER = 0.5**0.5  # of its chord: how far straight on a right-angled turn has its corner


class Passage(NamedTuple):
    """Where movers may be at any time from `start_s` to `end_s`. Arrays are (X, Y)."""

    start_s: float
    end_s: float
    blocked: Bool
    doubtful: Bool
    """Where a mover is unlikely, but too likely to call the space free."""


class _Ways(NamedTuple):
    """Triangles: all between a chord, and going straight on to a corner to turn sharply there."""

    starts: Array
    shifts: Array
    """How far each would go straight on."""
    corners: Array
    ends: Array
    go_on: Bool


def passages(
    grid: GridSpec, movers: F64, horizons_s: F32, chances: F32, until_s: float
) -> Iterator[Passage]:
    """Yield the passages up to `until_s`, from (M, 4) present columns and velocities, in cells.

    The (H, X, Y) `chances` lose every mover past their last horizon.
    """
    places, velocities = (movers[:, :2] + 0.5) @ (1, 1j), movers[:, 2:] @ (1, 1j)
    turns_radps, was_doubtful = np.zeros(len(movers)), np.zeros(grid.shape[:2], np.bool_)
    start_s = last_step_s = 0.0
    beyond = until_s, np.zeros_like(chances[0])
    for end_s, chance in [*zip(horizons_s.tolist(), chances, strict=True), beyond]:
        step_s, is_doubtful = end_s - start_s, chance >= DOUBT
        slack = _SWERVE_MPS2 * step_s**2 / 2 / grid.voxel_size_m
        turns_rad = (turns_radps * (last_step_s + step_s) / 2).clip(-np.pi / 2, np.pi / 2)
        ways = _ways(places, velocities * step_s, turns_rad, chance >= THRESHOLD, slack)
        marks = np.zeros((*grid.shape[:2], 1), np.int32)
        mark_triangles(marks, *map(_xy, (ways.starts, ways.corners, ways.ends)))
        yield Passage(start_s, end_s, marks[..., 0] > 0, was_doubtful | is_doubtful)
        if end_s >= until_s:
            return
        places, chords = ways.ends[ways.go_on], (ways.ends - ways.starts)[ways.go_on]
        turns_radps = np.angle(chords * ways.shifts[ways.go_on].conj()) * 2 / (last_step_s + step_s)
        velocities, start_s, last_step_s, was_doubtful = chords / step_s, end_s, step_s, is_doubtful


def _ways(places: Array, shifts: Array, turns_rad: F64, likely: Bool, slack: float) -> _Ways:
    """Join the places to the `likely` columns.

    One that is aimed out of the grid, or has no column in reach, is lost: it may go straight on,
    or keep turning. A column that no place can reach is taken to have been filled all along.
    """
    found = (np.argwhere(likely) + 0.5) @ (1, 1j)
    aimed, reach = places + shifts, np.abs(shifts) + slack
    ends, is_lost = places + shifts * np.exp(1j * turns_rad), np.ones(len(places), np.bool_)
    sources, source_shifts = found.copy(), np.zeros_like(found)
    if len(places) and len(found):
        misses, nearest = _nearest(found, aimed)
        is_lost = (misses > reach) | ((_xy(aimed) < 0) | (_xy(aimed) >= likely.shape)).any(axis=1)
        ends[~is_lost] = found[nearest[~is_lost]]
        misses, nearest = _nearest(aimed, found)
        came = misses <= reach[nearest]
        sources[came], source_shifts[came] = places[nearest[came]], shifts[nearest[came]]
    starts, shifts, ends = np.r_[places, sources], np.r_[shifts, source_shifts], np.r_[ends, found]
    shares = _CORNER * np.minimum(np.abs(ends - starts) / np.maximum(np.abs(shifts), 1e-9), 1)
    shares[: len(places)][is_lost] = 1
    go_on = np.append(is_lost, np.ones(len(found), np.bool_))
    return _Ways(starts, shifts, starts + shares * shifts, ends, go_on)


def _nearest(places: Array, queries: Array) -> tuple[F64, I64]:
    from scipy.spatial import KDTree

    distances, rows = KDTree(_xy(places)).query(_xy(queries))
    return np.asarray(distances), np.asarray(rows)


def _xy(places: Array) -> F64:
    return np.column_stack([places.real, places.imag])
