"""Who stands where and when, so that nothing passes through anything else."""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, Bool
from voxtide.sim.world.shape import Span


def overlap(first: F64, second: F64) -> Bool:
    """Return which rectangles meet. Rows are x, y, yaw, half length and half width."""
    apart = np.zeros(np.broadcast_shapes(first.shape, second.shape)[:-1], bool)
    offset = (second[..., 0] - first[..., 0]) + 1j * (second[..., 1] - first[..., 1])
    turn = second[..., 2] - first[..., 2]
    cos, sin = abs(np.cos(turn)), abs(np.sin(turn))
    for own, other in ((first, second), (second, first)):
        local = offset * np.exp(-1j * own[..., 2])
        apart |= abs(local.real) > own[..., 3] + other[..., 3] * cos + other[..., 4] * sin
        apart |= abs(local.imag) > own[..., 4] + other[..., 3] * sin + other[..., 4] * cos
    return ~apart


class Footprint(NamedTuple):
    """A rectangle for each tick from `first_tick`. It stays put before and after them."""

    first_tick: int
    rectangles: F64
    s_m: Span
    d_m: Span
    """With `s_m`, bounds in road coordinates on all that it sweeps."""

    def meets(self, other: "Footprint") -> bool:
        """Return whether the two ever overlap."""
        moving = [one for one in (self, other) if len(one.rectangles) > 1] or [self]
        ticks = np.arange(
            min(one.first_tick for one in moving),
            max(one.first_tick + len(one.rectangles) for one in moving),
        )
        ours, theirs = (
            one.rectangles.take(ticks - one.first_tick, axis=0, mode="clip")
            for one in (self, other)
        )
        return bool(overlap(ours, theirs).any())


class Claims:
    """The footprints granted so far, and zones that are kept clear at all times."""

    def __init__(self) -> None:
        self._footprints: list[Footprint | None] = []
        self._bounds = np.empty((4, 256))

    def add(self, footprint: Footprint) -> None:
        """Grant a footprint."""
        self._add(footprint, footprint.s_m, footprint.d_m)

    def keep_clear(self, s_m: Span, d_m: Span) -> None:
        """Refuse whatever would enter a zone from now on."""
        self._add(None, s_m, d_m)

    def allow(self, footprint: Footprint) -> bool:
        """Return whether a footprint meets nothing."""
        s_from, s_to, d_from, d_to = self._bounds[:, : len(self._footprints)]
        near = (s_from < footprint.s_m[1]) & (s_to > footprint.s_m[0])
        near &= (d_from < footprint.d_m[1]) & (d_to > footprint.d_m[0])
        others = (self._footprints[index] for index in np.flatnonzero(near))
        return not any(other is None or footprint.meets(other) for other in others)

    def _add(self, footprint: Footprint | None, s_m: Span, d_m: Span) -> None:
        if len(self._footprints) == self._bounds.shape[1]:
            self._bounds = np.tile(self._bounds, 2)
        self._bounds[:, len(self._footprints)] = *s_m, *d_m
        self._footprints.append(footprint)
