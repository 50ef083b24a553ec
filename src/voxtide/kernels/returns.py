"""Pick a sweep's real returns and move them into another frame, in one pass."""

from voxtide.core.arrays import F32, F64, I64, Bool
from voxtide.kernels.bits import at
from voxtide.kernels.jit import routine
from voxtide.kernels.window import FARTHEST_M, NEAREST_M


@routine
def gather_returns(
    sweep: F32, on_body: Bool, target_from_sensor: F64, points: F32, rows: I64, count: int
) -> int:
    """Append (N, 3) returns to the first `count` of (3, M) `points`, and return the new count."""
    m = target_from_sensor
    for row in range(len(sweep)):
        x, y, z = sweep[row, 0], sweep[row, 1], sweep[row, 2]
        for axis in range(3):
            points[axis, at(count)] = m[axis, 0] * x + m[axis, 1] * y + m[axis, 2] * z + m[axis, 3]
        rows[at(count)], squared = row, x * x + y * y + z * z
        count += (squared >= NEAREST_M**2) & (squared <= FARTHEST_M**2) & (not on_body[row])
    return count
