"""The ground that a vehicle sweeps along a path, and what can get there. Lengths are in cells."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import kernel

NEVER = np.inf


@kernel
def sweep(
    poses: F64,
    step: float,
    shape: tuple[int, int],
    rear: float,
    front: float,
    half: float,
    margin: float,
) -> tuple[F64, float]:
    """Return how far the vehicle gets before it is within `margin` of each cell's centre, and
    before it leaves the grid. `poses` are (N, 4) x, y, cos and sin, a `step` apart.

    A cell that is beside or behind it at the start counts only once it comes closer than half of
    the margin, and one under its rear never does. Those are marked -1.
    """
    entry, edge = np.full(shape, NEVER), NEVER
    middle, long, wide = (front - rear) / 2, (front + rear) / 2 + margin, half + margin
    for n in range(len(poses)):
        x, y, cos, sin = poses[n, 0], poses[n, 1], poses[n, 2], poses[n, 3]
        cx, cy = x + middle * cos, y + middle * sin
        ex, ey = long * abs(cos) + wide * abs(sin), long * abs(sin) + wide * abs(cos)
        nose_x, nose_y = x + front * cos, y + front * sin
        out_x = abs(nose_x - shape[0] / 2) + half * abs(sin) > shape[0] / 2
        if out_x or abs(nose_y - shape[1] / 2) + half * abs(cos) > shape[1] / 2:
            edge = min(edge, max(n - 1, 0) * step)
        for i in range(max(int(cx - ex), 0), min(int(cx + ex) + 1, shape[0])):
            for j in range(max(int(cy - ey), 0), min(int(cy + ey) + 1, shape[1])):
                if 0 <= entry[at(i), at(j)] < NEVER:
                    continue
                dx, dy = i + 0.5 - x, j + 0.5 - y
                ahead, aside = dx * cos + dy * sin, abs(dy * cos - dx * sin)
                if abs(ahead - middle) > long or aside > wide:
                    continue
                close = ahead > 0 and aside < half + margin / 2
                if n == 0:
                    entry[at(i), at(j)] = 0 if close or ahead > front else -1
                elif close or entry[at(i), at(j)] > 0:
                    entry[at(i), at(j)] = n * step - min(front + margin - ahead, step)
    return entry, edge


@kernel
def walk_out(entry: F64, passable: Bool, most: float) -> tuple[F32, Array]:
    """Return how far each cell is from the corridor on foot, and the flat cell where that ends.

    Cells that are not passable are reached, but lead nowhere. Past `most` it is infinite.
    """
    nx, ny = entry.shape
    walk, door = np.full((nx, ny), np.inf, np.float32), np.empty((nx, ny), np.int32)
    queue, waiting = np.empty(nx * ny + 1, np.int32), np.zeros(nx * ny, np.bool_)
    first = count = 0
    for i in range(nx):
        for j in range(ny):
            if entry[i, j] < NEVER:
                walk[i, j], door[i, j] = 0, i * ny + j
                queue[count], count = i * ny + j, count + 1
    while first != count:
        cell, first = queue[at(first)], first + 1 if first < nx * ny else 0
        i, j = divmod(cell, ny)
        waiting[at(cell)] = False
        for u in range(max(i - 1, 0), min(i + 2, nx)):
            for v in range(max(j - 1, 0), min(j + 2, ny)):
                slant = (u != i) & (v != j)
                length = walk[at(i), at(j)] + np.float32(1.4142135 if slant else 1.0)
                if length >= walk[at(u), at(v)] or length > most:
                    continue
                if slant and not (passable[at(u), at(j)] or passable[at(i), at(v)]):
                    continue
                walk[at(u), at(v)], door[at(u), at(v)] = length, door[at(i), at(j)]
                if passable[at(u), at(v)] and not waiting[at(u * ny + v)]:
                    waiting[at(u * ny + v)], queue[at(count)] = True, u * ny + v
                    count = count + 1 if count < nx * ny else 0
    return walk, door


@kernel
def cross_into(entry: F64, cells: I64, velocities: F64, most_s: float) -> tuple[F64, F64]:
    """Return where along the path, and when, each of (N, 2) moving cells enters the corridor."""
    places, times = np.full(len(cells), NEVER), np.full(len(cells), NEVER)
    for n in range(len(cells)):
        vx, vy = velocities[n, 0], velocities[n, 1]
        tick = 0.5 / np.hypot(vx, vy)
        for steps in range(int(most_s / tick) + 1):
            u, v = cells[n, 0] + 0.5 + steps * tick * vx, cells[n, 1] + 0.5 + steps * tick * vy
            if not (0 <= u < entry.shape[0] and 0 <= v < entry.shape[1]):
                break
            if entry[int(u), int(v)] < NEVER:
                places[n], times[n] = entry[int(u), int(v)], steps * tick
                break
    return places, times


@kernel
def limits(
    along: F64,
    places: F64,
    counts_above: F64,
    floors: F64,
    reaction: float,
    braking: float,
    cap: float,
) -> tuple[F64, I64]:
    """Return the limit at each distance `along` the path, and which hazard binds (-1 for none).

    Hazard k is at `places[k]`. It counts while the speed that stops there is at least
    `counts_above[k]`, and asks for no less than `floors[k]`. One with no floor is never passed.
    These are in metres and seconds.
    """
    speeds, binding = np.full(len(along), cap), np.full(len(along), -1)
    for n in range(len(along)):
        for k in range(len(places)):
            clear = places[k] - along[n]
            if clear < 0 < floors[k]:
                continue
            lost = braking * reaction
            speed = max(np.sqrt(lost * lost + 2 * braking * max(clear, 0.0)) - lost, 0.0)
            if max(speed, floors[k]) < speeds[n] and speed >= counts_above[k]:
                speeds[n], binding[n] = max(speed, floors[k]), k
    return speeds, binding
