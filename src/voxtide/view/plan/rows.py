"""A plan's frames, and how their limits compare with the driver."""

from collections.abc import Sequence
from typing import NamedTuple

from voxtide.core.arrays import F64
from voxtide.planning.speed import SpeedLimit

MOVING_MPS = 0.5
ENOUGH = 0.7
"""Of the driver's speed."""
_WORST, _APART_S = 6, 1.0


class Row(NamedTuple):
    """One line of `limits.csv`."""

    frame: int
    timestamp_ns: int
    time_s: float
    speed_mps: float
    driver_mps: float
    reason: str
    clear_m: float
    x_m: float
    y_m: float
    age_s: float
    reversing: bool
    why: str

    @property
    def moving(self) -> bool:
        return self.driver_mps > MOVING_MPS

    def ratio(self, cap_mps: float) -> float:
        """Return a moving frame's limit over the lesser of the driver's speed and the cap."""
        return self.speed_mps / min(self.driver_mps, cap_mps)

    def describe(self) -> str:
        """Return the limit beside the driver's speed."""
        driver = f", driver {self.driver_mps:.1f} m/s" if self.driver_mps >= 0 else ""
        late = f", {self.age_s:.1f} s stale" if self.age_s else ""
        return f"limit {self.speed_mps:.1f} m/s{driver}{', reversing' * self.reversing}{late}"


class Moment(NamedTuple):
    """All that is known of one frame."""

    row: Row
    limit: SpeedLimit
    path_m: F64


def kept_share(rows: Sequence[Row], cap_mps: float) -> float | None:
    """Return the share of the moving frames whose limit is enough; None if none moves."""
    kept = [row.ratio(cap_mps) >= ENOUGH for row in rows if row.moving]
    return sum(kept) / len(kept) if kept else None


def worst_frames(rows: Sequence[Row], cap_mps: float) -> list[int]:
    """Return the indices of the lowest limits against the driver, a second or more apart."""
    bound = (index for index, row in enumerate(rows) if row.moving and row.reason != "cap")
    worst: list[int] = []
    for index in sorted(bound, key=lambda index: rows[index].ratio(cap_mps)):
        if all(abs(rows[index].time_s - rows[other].time_s) >= _APART_S for other in worst):
            worst.append(index)
        if len(worst) == _WORST:
            break
    return worst
