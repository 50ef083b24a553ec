"""What a planner assumes. `--help` shows it, so this imports nothing heavy."""

import math
from dataclasses import dataclass, fields
from numbers import Real

from voxtide.core.errors import VoxtideError


@dataclass(frozen=True, kw_only=True)
class Vehicle:
    """A box on wheels.

    Parameters
    ----------
    length_m
        From bumper to bumper, in metres.
    width_m
        In metres.
    height_m
        It drives under anything higher, in metres.
    front_m
        How far its front is ahead of the point that follows the path, in metres.
    step_m
        It drives over anything lower and through anything shallower, in metres.
    """

    length_m: float = 4.6
    width_m: float = 1.9
    height_m: float = 1.6
    front_m: float = 3.7
    step_m: float = 0.15

    def __post_init__(self) -> None:
        _require_numbers(self, may_be_zero=("front_m",))
        if self.front_m > self.length_m or self.step_m >= self.height_m:
            raise VoxtideError(
                f"{self} cannot be. Give a front_m of at most its length, and a step_m under its "
                "height."
            )

    @property
    def rear_m(self) -> float:
        """How far its back is behind the point that follows the path."""
        return self.length_m - self.front_m


@dataclass(frozen=True, kw_only=True)
class Caution:
    """What a speed limit allows for.

    Parameters
    ----------
    cap_mps
        The limit where nothing binds, in m/s.
    reaction_s
        Seconds until the brakes act.
    braking_mps2
        The deceleration, in m/s^2.
    person_width_m
        A narrower pocket of unobserved space hides nobody, in metres.
    person_height_m
        Nobody is hidden where beams passed lower than this, in metres.
    person_speed_mps
        How fast someone steps out, in m/s.
    creep_mps
        What lies beside the path never asks for less than this, in m/s.
    blind_m
        The sensor's blind disc reaches at most this far, in metres.
    """

    cap_mps: float = 13.9
    reaction_s: float = 0.5
    braking_mps2: float = 5.0
    person_width_m: float = 0.5
    person_height_m: float = 1.2
    person_speed_mps: float = 2.0
    creep_mps: float = 1.0
    blind_m: float = 6.0

    def __post_init__(self) -> None:
        _require_numbers(self, ("reaction_s", "person_width_m", "creep_mps", "blind_m"))

    def stopping_m(self, speed_mps: float) -> float:
        """Return the distance in which the vehicle stops."""
        return speed_mps * self.reaction_s + speed_mps**2 / (2 * self.braking_mps2)


def least_margin_m(voxel_size_m: float) -> float:
    """Return how far from its centre a voxel's obstacle may lie, seen from above."""
    return voxel_size_m / math.sqrt(2)


def margin_for(voxel_size_m: float, margin_m: float | None) -> float:
    """Return the distance to keep from voxels' centres: one voxel, or what the user gave."""
    if margin_m is None:
        return voxel_size_m
    if not least_margin_m(voxel_size_m) < margin_m <= _MOST:
        raise VoxtideError(
            f"The margin is {margin_m} m, but an obstacle may lie "
            f"{least_margin_m(voxel_size_m):.3f} m from the centre of a {voxel_size_m:g} m voxel. "
            f"Give a larger margin, of at most {_MOST:g} m, or use smaller voxels."
        )
    return float(margin_m)


_MOST = 200.0


def _require_numbers(settings: Vehicle | Caution, may_be_zero: tuple[str, ...]) -> None:
    for name in (field.name for field in fields(settings)):
        value, zero = getattr(settings, name), name in may_be_zero
        if not (isinstance(value, Real) and (0 < float(value) <= _MOST or (zero and value == 0))):
            least = "from 0" if zero else "above 0, up"
            raise VoxtideError(f"{name} is {value}. Give a number {least} to {_MOST:g}.")
        object.__setattr__(settings, name, float(value))
