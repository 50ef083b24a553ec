"""All of a scene's actors, posed at once."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, I64, Bool
from voxtide.sim.motion import Motion
from voxtide.sim.scene import Actor

_MOVING_MPS = 0.1


class Crowd:
    """The actors' motions laid end to end on one clock, so that one call looks all of them up."""

    def __init__(self, actors: tuple[Actor, ...]) -> None:
        self.actors = actors
        motions = [actor.motion for actor in actors]
        self._first_s = np.array([motion.times_s[0] for motion in motions])
        self._last_s = np.array([motion.times_s[-1] for motion in motions])
        self._shifts_s = np.cumsum(self._last_s - self._first_s + 1) - self._last_s
        times_s = [m.times_s + shift for m, shift in zip(motions, self._shifts_s, strict=True)]
        states = np.concatenate([np.zeros((1, 6)), *(motion.states for motion in motions)])
        # Column by column in memory, or each look-up would copy them.
        self._all = Motion(np.concatenate([[0.0], *times_s]), np.asfortranarray(states))

    def near(self, time_s: float, place_m: F64, within_m: float) -> I64:
        """Return the indices of the actors within a level distance of a place."""
        clock_s = np.clip(time_s, self._first_s, self._last_s) + self._shifts_s
        x, y = (np.interp(clock_s, self._all.times_s, self._all.states[:, i]) for i in (0, 1))
        return np.flatnonzero(np.hypot(x - place_m[0], y - place_m[1]) < within_m)

    def poses(self, which: I64, times_s: ArrayLike) -> F64:
        """Return some actors' (A, K, 4, 4) `world_from_actor` at K times."""
        held_s = np.clip(times_s, self._first_s[which, None], self._last_s[which, None])
        return self._all.at(held_s + self._shifts_s[which, None])

    def moving(self, which: I64, time_s: float) -> Bool:
        """Return which of some actors are under way."""
        places_m = self.poses(which, [time_s - 0.05, time_s + 0.05])[:, :, :3, 3]
        return np.asarray(
            np.linalg.norm(np.diff(places_m, axis=1)[:, 0], axis=1) > _MOVING_MPS / 10
        )
