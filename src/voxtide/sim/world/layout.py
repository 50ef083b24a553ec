"""A street's plan in road coordinates: s along the centre line, and d to the left of it.

A side is 1 for the left and -1 for the right. Traffic keeps to the right.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxtide.sim.world.chance import pick, spaced, stream
from voxtide.sim.world.shape import Span

SIDES = (-1, 1)
PARKING_M, STRIP_M = 2.3, 1.2
"""The widths of a parking lane, and of the strip behind the kerb where poles and trees stand."""
LEAST_RADIUS_M = 60.0
FIRST_M = -400.0
"""Where every plan begins, well behind the ego."""


class Junction(NamedTuple):
    """Side streets, with a zebra crossing before them."""

    s_m: float
    half_m: float
    sides: tuple[int, ...]

    @property
    def zebra_m(self) -> Span:
        """The crossing's span in s."""
        return self.s_m - self.half_m - 6.0, self.s_m - self.half_m - 3.0


class Patch(NamedTuple):
    """A pothole or a speed bump. `size_m` is the one's depth and the other's height."""

    s_m: float
    length_m: float
    size_m: float
    d_m: float = 0.0


@dataclass(frozen=True)
class Layout:
    """By default a straight, level road with a lane each way and parking on both sides."""

    lanes: int = 1
    lane_m: float = 3.4
    shoulder_m: float = 1.3
    parking: tuple[int, ...] = SIDES
    kerb_m: float = 0.12
    verge: bool = False
    walk_m: float = 2.6
    camber: float = 0.0
    hills_m: float = 0.3
    headings: tuple[Span, ...] = ((0.0, 0.0),)
    """(s, radians). They stay within 0.7 rad of their first, so the ground never folds."""
    heights: tuple[Span, ...] = ((0.0, 0.0),)
    """(s, z)"""
    junctions: tuple[Junction, ...] = ()
    potholes: tuple[Patch, ...] = ()
    bumps: tuple[Patch, ...] = ()

    @property
    def ego_d_m(self) -> float:
        """The middle of the rightmost lane."""
        return -(self.lanes - 0.5) * self.lane_m

    def edge_m(self, side: int) -> float:
        """Return how far the kerb is from the centre line."""
        return self.lanes * self.lane_m + self.shoulder_m + PARKING_M * (side in self.parking)

    def back_m(self, side: int) -> float:
        """Return how far the back of the pavement is from the centre line."""
        return self.edge_m(side) + STRIP_M + self.walk_m

    def blocks(self, side: int, span_m: Span, margin_m: float) -> list[Span]:
        """Return the stretches of one side that lie between junctions."""
        ends = [span_m[0]]
        for s_m, half_m, sides in self.junctions:
            if side in sides and span_m[0] - 20 < s_m < span_m[1] + 20:
                ends += [s_m - half_m - margin_m, s_m + half_m + margin_m]
        ends.append(span_m[1])
        return [(a, b) for a, b in zip(ends[::2], ends[1::2], strict=True) if a < b]


def random_layout(seed: int, last_m: float) -> Layout:
    """Return a varied street. A greater `last_m` only extends it."""
    rng, span_m = stream(seed, "layout"), (FIRST_M, last_m)
    lanes, lane_m = pick(rng, (1, 1, 2)), rng.uniform(3.1, 3.7)
    crossings, holes, bumps = (stream(seed, name) for name in ("junctions", "potholes", "bumps"))
    junctions = tuple(
        Junction(s_m, crossings.uniform(4, 5.5), pick(crossings, (SIDES, SIDES, (1,), (-1,))))
        for s_m in spaced(crossings, span_m, (60, 170))
    )
    mouths_m = np.array([junction.s_m for junction in junctions])
    return Layout(
        lanes=lanes,
        lane_m=lane_m,
        shoulder_m=pick(rng, (0.5, 1.3, 1.5)),
        parking=pick(rng, (SIDES, SIDES, (1,), (-1,), ())),
        kerb_m=rng.uniform(0.06, 0.17),
        verge=rng.random() < 0.45,
        walk_m=rng.uniform(1.8, 4.0),
        camber=rng.uniform(0, 0.025),
        hills_m=rng.uniform(0.15, 1.2),
        headings=_headings(seed, last_m, pick(rng, (0.0, 0.15, 0.7, 0.7))),
        heights=_heights(seed, last_m, pick(rng, (0.005, 0.02, 0.05, 0.09))),
        junctions=junctions,
        # Oncoming wheels straddle these.
        potholes=tuple(
            Patch(s_m, holes.uniform(0.6, 1.6), holes.uniform(0.06, 0.3), lane_m / 2)
            for s_m in spaced(holes, span_m, (30, 300))
            if np.abs(mouths_m - s_m).min() > 20
        ),
        bumps=tuple(
            Patch(s_m, bumps.uniform(2.5, 4), bumps.uniform(0.05, 0.09))
            for s_m in spaced(bumps, span_m, (100, 900))
            if np.abs(mouths_m - s_m).min() > 20
        ),
    )


def _headings(seed: int, last_m: float, swing_rad: float) -> tuple[Span, ...]:
    rng = stream(seed, "bends")
    knots = [(FIRST_M, rng.uniform(-np.pi, np.pi))]
    for s_m in spaced(rng, (FIRST_M, last_m + 90), (30, 90)):
        (before_m, heading), aim = knots[-1], knots[0][1] + rng.uniform(-swing_rad, swing_rad)
        most = (s_m - before_m) / LEAST_RADIUS_M
        knots.append((s_m, heading + min(max(aim - heading, -most), most)))
    return tuple(knots)


def _heights(seed: int, last_m: float, grade: float) -> tuple[Span, ...]:
    rng, s_m = stream(seed, "slopes"), np.arange(FIRST_M, last_m, 2.0)
    waves_m, phases = rng.uniform((25, 60), (50, 160)), rng.uniform(0, 2 * np.pi, 2)
    z_m = np.sin(s_m[:, None] / waves_m + phases) @ waves_m * grade / 2
    return tuple(zip(s_m.tolist(), z_m.tolist(), strict=True))
