"""Trajectories against each of a forecast's joint futures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.planning.collision import Collisions, check_trajectories
from voxtide.planning.costmap import Costmap, costmap


@dataclass(frozen=True, eq=False)
class ModeCollisions:
    """What each trajectory meets in each of K joint futures."""

    modes: tuple[Collisions, ...]
    probabilities: F64
    """(K,) which sum to 1."""

    @property
    def collision_probability(self) -> F64:
        """(T,) the probability of the futures in which each trajectory collides."""
        return self.probabilities @ np.array([mode.collides for mode in self.modes], np.float64)

    @property
    def clear_probability(self) -> F64:
        """(T,) that of those in which it meets neither an obstacle nor unobserved space."""
        return self.probabilities @ np.array([mode.clear for mode in self.modes], np.float64)


def check_modes(
    occupancy: Occupancy | Costmap,
    trajectories: ArrayLike,
    times_s: ArrayLike,
    *,
    margin_m: float | None = None,
    unobserved: ArrayLike | None = None,
    clearance_up_to_m: float = 0.0,
) -> ModeCollisions:
    """Do what `check_trajectories` does, once for each mode of the occupancy's forecast."""
    costs = occupancy if isinstance(occupancy, Costmap) else costmap(occupancy)
    if (forecast := costs.occupancy.forecast) is None or not len(forecast.modes):
        raise VoxtideError(
            "This occupancy has no joint futures. Use a model that has modes, or call "
            "check_trajectories."
        )
    modes = tuple(
        check_trajectories(
            costs,
            trajectories,
            times_s,
            future=mode,
            margin_m=margin_m,
            unobserved=unobserved,
            clearance_up_to_m=clearance_up_to_m,
        )
        for mode in range(len(forecast.modes))
    )
    shares = forecast.mode_probabilities.astype(np.float64)
    return ModeCollisions(modes, shares / shares.sum())
