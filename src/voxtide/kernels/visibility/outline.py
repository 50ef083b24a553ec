"""Which slopes of each upright fan of rays lie inside a picture.

Fan `i` of `n` has the azimuth `(i + 0.5) * 2 pi / n`. A picture's outline is a closed curve of
directions, so going up a fan, each crossing of it enters or leaves the picture, whatever the lens.
"""

import math

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.kernels.jit import inline, kernel

STEEPEST = 1e6
_MOST_EDGES = 12


@inline
def _slope(outline: F64, edge: int, dx: float, dy: float) -> float:
    """Return where the fan along (dx, dy) crosses an edge of the outline; NaN if it does not."""
    a, b = outline[edge - 1], outline[edge]
    left_a, left_b = dx * a[1] - dy * a[0], dx * b[1] - dy * b[0]
    if (left_a > 0) == (left_b > 0):
        return math.nan
    share = left_a / (left_a - left_b)
    ahead = dx * (a[0] + share * (b[0] - a[0])) + dy * (a[1] + share * (b[1] - a[1]))
    rise = a[2] + share * (b[2] - a[2])
    return float(min(max(rise / ahead, -STEEPEST), STEEPEST)) if ahead > 0 else math.nan


@inline
def _sees_straight_down(outline: F64, inside: F64) -> bool:
    azimuth, aside = math.atan2(inside[1], inside[0]), math.hypot(inside[0], inside[1])
    below = 0
    for edge in range(len(outline)):
        below += _slope(outline, edge, math.cos(azimuth), math.sin(azimuth)) < inside[2] / aside
    return below % 2 == 0


@kernel
def open_slopes(outline: F64, inside: F64, fans: int) -> tuple[F64, F64, I64]:
    """Return each fan's (2,) heading, the sorted ends of its spans of slopes, and their number.

    `outline` is (N, 3) directions along the grid's axes, and `inside` is one within it.
    """
    gap = 2 * math.pi / fans
    headings, ends = np.empty((fans, 2)), np.empty((fans, _MOST_EDGES + 1))
    counts = np.full(fans, int(_sees_straight_down(outline, inside)))
    for fan in range(fans):
        headings[fan, 0], headings[fan, 1] = (
            math.cos((fan + 0.5) * gap),
            math.sin((fan + 0.5) * gap),
        )
        ends[fan, 0] = -STEEPEST
    for edge in range(len(outline)):
        start = math.atan2(outline[edge - 1, 1], outline[edge - 1, 0])
        turn = math.atan2(outline[edge, 1], outline[edge, 0]) - start
        stop = start + (turn + math.pi) % (2 * math.pi) - math.pi
        for near in range(math.floor(min(start, stop) / gap) - 1, int(max(start, stop) / gap) + 1):
            fan = near % fans
            slope = _slope(outline, edge, headings[fan, 0], headings[fan, 1])
            if not math.isnan(slope) and counts[fan] < _MOST_EDGES:
                place = counts[fan]
                while place > 0 and ends[fan, place - 1] > slope:
                    ends[fan, place] = ends[fan, place - 1]
                    place -= 1
                ends[fan, place] = slope
                counts[fan] += 1
    for fan in range(fans):
        ends[fan, counts[fan]] = STEEPEST
        counts[fan] += counts[fan] % 2
    return headings, ends, counts
