"""Where trajectories first come too near to marked cells, or to moving points."""

import math

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.collision.approach import (
    Body,
    Four,
    Pose,
    approach,
    heading,
    squared_gap,
    stretched,
    wrapped,
)
from voxtide.kernels.jit import inline, kernel, routine

FARTHEST_M = 1e5
_TO_CENTRE = 0.708  # from anywhere in a cell, with room for rounding


@inline
def _pose(poses: F64, t: int, p: int, frame: Pose) -> Pose:
    x, y, yaw = poses[at(t), at(p), 0], poses[at(t), at(p), 1], poses[at(t), at(p), 2]
    return (x - frame[0]) * frame[2], (y - frame[1]) * frame[2], yaw


@inline
def _move(start: Pose, end: Pose) -> Pose:
    return end[0] - start[0], end[1] - start[1], wrapped(end[2] - start[2])


@inline
def _extents(box: Four, pad: float) -> tuple[float, float]:
    """Return how far a padded box reaches from its centre along x and y."""
    cos, sin = abs(box[0]), abs(box[1])
    return box[2] * cos + box[3] * sin + pad, box[2] * sin + box[3] * cos + pad


@inline
def _room(field: F32, x: float, y: float, cos: float, sin: float, body: Body) -> float:
    """Return a lower bound on the distance from four points along the body's axis."""
    room = np.inf
    for k in range(4):
        along = body[0] + (0.5 * k - 0.75) * body[1]
        i = int(min(max(x + along * cos + 0.5, 0.0), field.shape[0] - 1.0))
        j = int(min(max(y + along * sin + 0.5, 0.0), field.shape[1] - 1.0))
        room = min(room, field[at(i), at(j)])
    return room


@routine
def _scan(
    before: Array,
    ys: Array,
    start: Pose,
    move: Pose,
    body: Body,
    least: float,
    stop: float,
    slop: float,
) -> float:
    """Return `approach` over the marked cells within the bounds of one move."""
    x, y = start[0] + 0.5 * move[0], start[1] + 0.5 * move[1]
    cos, sin = heading(start[2] + 0.5 * move[2])
    box = stretched(body, cos, sin, 0.5 * move[0], 0.5 * move[1])
    pad = 0.5 * abs(move[2]) * body[3] - slop
    cx, cy = x + body[0] * cos, y + body[0] * sin
    rx, ry = _extents(box, least + pad)
    nx, ny = before.shape[0], before.shape[1] - 1
    low, high = int(min(max(cy - ry + 1, 0.0), ny)), int(min(max(cy + ry + 1, 0.0), ny))
    for i in range(int(min(max(cx - rx + 1, 0.0), nx)), int(min(max(cx + rx + 1, 0.0), nx))):
        for k in range(before[at(i), at(low)], before[at(i), at(high)]):
            j = ys[at(k)]
            if squared_gap(i - x, j - y, box, body[0]) < (least + pad) ** 2:
                least = approach(
                    (start[0] - i, start[1] - j, start[2]), move, body, least, stop, slop
                )
                if least < stop:
                    return least
    return least


@kernel
def meet_cells(
    poses: F64, frame: Pose, body: Body, marked: Bool, field_m: F32, near: Pose
) -> tuple[I64, F64]:
    """Return each trajectory's first pose that is too near (or the count), and its least distance.

    `frame` is the first cell's centre and the cells in a metre. `near` is how far to look, what is
    too near, and the slop. The distance field tells how far the body may move before it needs
    another look; only where that is less than one move are single cells examined.
    """
    nx, ny = marked.shape
    before, ys, count = np.empty((nx, ny + 1), np.int32), np.empty(nx * ny + 1, np.int32), 0
    for i in range(nx):
        for j in range(ny):
            before[i, j], ys[at(count)] = count, j
            count += marked[i, j]
        before[i, ny] = count
    firsts, leasts = np.empty(len(poses), np.int64), np.empty(len(poses))
    radius, limit = math.hypot(0.25 * body[1], body[2]) + _TO_CENTRE, FARTHEST_M * frame[2]
    for t in range(len(poses)):
        first, least, room, end = poses.shape[1], near[0], 0.0, _pose(poses, t, 0, frame)
        for p in range(poses.shape[1]):
            start, end = end, _pose(poses, t, p, frame)
            if not abs(end[0]) + abs(end[1]) + abs(end[2]) < limit:
                first, least = p, 0.0
                break
            move = _move(start, end)
            travel = math.sqrt(move[0] ** 2 + move[1] ** 2) + abs(move[2]) * body[3]
            room -= travel
            if room > least:
                continue
            cos, sin = heading(end[2])
            last_room = room + travel
            room = _room(field_m, end[0], end[1], cos, sin, body) * frame[2] - radius
            if max(room - travel, 0.5 * (last_room + room - travel)) > least:
                continue
            least = _scan(before, ys, start, move, body, least, near[1], near[2])
            if least < near[1]:
                first = p
                break
        firsts[t], leasts[t] = first, least
    return firsts, leasts


@inline
def _apart(bounds: F64, g: int, axis: int, span: Four, reach: float) -> bool:
    """Return whether a group stays clear of the places span[:2] during the times span[2:]."""
    slowest, fastest = bounds[at(g), 0, axis + 2], bounds[at(g), 1, axis + 2]
    low = bounds[at(g), 0, axis] + min(slowest * span[2], slowest * span[3])
    high = bounds[at(g), 1, axis] + max(fastest * span[2], fastest * span[3])
    return bool(low - reach > max(span[0], span[1]) or high + reach < min(span[0], span[1]))


@routine
def meet_movers(
    poses: F64,
    times_s: F64,
    frame: Pose,
    body: Body,
    movers: tuple[F64, I64, F64],
    near: Pose,
    firsts: I64,
    leasts: F64,
) -> None:
    """Lower `firsts` and `leasts` for moving points, in whose own frame a move is still straight.

    `movers` are (M, 4) places and velocities, where each group starts, and its (G, 2, 4) bounds.
    """
    points, starts, bounds = movers
    for t in range(len(poses)):
        row, least, end = at(min(t, len(times_s) - 1)), near[0], _pose(poses, t, 0, frame)
        for p in range(firsts[t]):
            start, end = end, _pose(poses, t, p, frame)
            move, t0, t1 = _move(start, end), times_s[row, at(max(p - 1, 0))], times_s[row, at(p)]
            cos, sin = heading(start[2] + 0.5 * move[2])
            turn = 0.5 * abs(move[2]) * body[3]
            xs = start[0] + body[0] * cos, end[0] + body[0] * cos, t0, t1
            ys = start[1] + body[0] * sin, end[1] + body[0] * sin, t0, t1
            rx, ry = _extents((cos, sin, body[1], body[2]), least + turn)
            for g in range(len(bounds)):
                if _apart(bounds, g, 0, xs, rx) or _apart(bounds, g, 1, ys, ry):
                    continue
                for m in range(starts[g], starts[g + 1]):
                    vx, vy = points[at(m), 2], points[at(m), 3]
                    x, y = points[at(m), 0] + vx * t0, points[at(m), 1] + vy * t0
                    since = start[0] - x, start[1] - y, start[2]
                    by = move[0] - vx * (t1 - t0), move[1] - vy * (t1 - t0), move[2]
                    box = stretched(body, cos, sin, 0.5 * by[0], 0.5 * by[1])
                    x, y = -since[0] - 0.5 * by[0], -since[1] - 0.5 * by[1]
                    if squared_gap(x, y, box, body[0]) < (least + turn - near[2]) ** 2:
                        least = approach(since, by, body, least, near[1], near[2])
            if least < near[1]:
                firsts[t] = p
                break
        leasts[t] = min(leasts[t], least)
