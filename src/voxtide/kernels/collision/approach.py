"""How near one point comes to a rectangle that moves from one pose to the next."""

import math

from voxtide.kernels.jit import inline, routine

Four = tuple[float, float, float, float]
Body = Four
"""Its centre's lead over the pose, its half length and half width, and its farthest corner."""
Pose = tuple[float, float, float]


@inline
def wrapped(angle: float) -> float:
    """Return the same direction, within half a turn of zero."""
    return angle if abs(angle) <= math.pi else angle - math.tau * math.floor(angle / math.tau + 0.5)


@inline
def heading(yaw: float) -> tuple[float, float]:
    """Return the cosine and sine to 2e-7, by the half angle's series: quicker than libm's."""
    x = 0.5 * wrapped(yaw)
    q = x * x
    s = 1 / 120 + q * (-1 / 5040 + q * (1 / 362880 - q * (1 / 39916800)))
    c = 1 / 24 + q * (-1 / 720 + q * (1 / 40320 + q * (-1 / 3628800 + q * (1 / 479001600))))
    s, c = x * (1 + q * (-1 / 6 + q * s)), 1 + q * (-1 / 2 + q * c)
    return c * c - s * s, 2 * s * c


@inline
def squared_gap(x: float, y: float, box: Four, lead: float) -> float:
    """Return that of a point from a box (cosine, sine, half length, half width) `lead` ahead."""
    cos, sin, half_length, half_width = box
    along = max(abs(x * cos + y * sin - lead) - half_length, 0.0)
    across = max(abs(y * cos - x * sin) - half_width, 0.0)
    return along * along + across * across


@inline
def stretched(body: Body, cos: float, sin: float, dx: float, dy: float) -> Four:
    """Return the box that holds the body as it shifts by up to (dx, dy) either way."""
    return cos, sin, body[1] + abs(dx * cos + dy * sin), body[2] + abs(dy * cos - dx * sin)


@routine
def approach(start: Pose, move: Pose, body: Body, least: float, stop: float, slop: float) -> float:
    """Return the least distance from the origin, if under `least`, and at most `slop` too large.

    A stretch of the move lies within the middle pose's box, stretched by the shift and rounded by
    the turn. It is passed if that is far enough, and halved otherwise. It ends under `stop`.
    """
    done, half = 0.0, 0.5
    while done < 1:
        half = min(half, 0.5 * (1 - done))
        middle = done + half
        x, y = -start[0] - middle * move[0], -start[1] - middle * move[1]
        cos, sin = heading(start[2] + middle * move[2])
        least = min(least, math.sqrt(squared_gap(x, y, (cos, sin, body[1], body[2]), body[0])))
        if least < stop:
            break
        box = stretched(body, cos, sin, half * move[0], half * move[1])
        if squared_gap(x, y, box, body[0]) >= (least - slop + half * abs(move[2]) * body[3]) ** 2:
            done, half = done + 2 * half, 1.5 * half
        else:
            half *= 0.5
    return least
