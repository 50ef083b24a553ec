"""What tracking says about one frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxtide.core.arrays import F64
from voxtide.tracking.scan import Scan

STATIC, PASSING, AIRBORNE = 0, -1, -2
"""Owners that are no track. A passing return is on something that moves but that no track holds.
An airborne one is dust, spray or rain."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One object at one frame's time."""

    track: int
    """The same in every frame: odd for a given box, even for a found mover, and above zero."""
    world_from_object: F64
    """A frame fixed to the object, z about up: its returns from all frames line up in it."""
    lower_m: tuple[float, float, float]
    """The box that it fills as far as is known, in that frame, down to the ground under it."""
    upper_m: tuple[float, float, float]
    velocity_mps: F64
    """(3,) of the frame's origin, along the world's axes. Zero if it stands, NaN if unknown."""
    yaw_rate_radps: float = 0.0
    category: str = ""
    """A given box's."""
    name: str = ""
    """A given box's `track_id`."""

    @property
    def given(self) -> bool:
        """Whether it comes from the log's boxes."""
        return self.track % 2 == 1


@dataclass(frozen=True, eq=False)
class Motion:
    """A scan, the objects around it, and whom each return belongs to."""

    scan: Scan
    owners: NDArray[np.int32]
    """(N,) the `track` of one of `sightings`, or `STATIC`, `PASSING` or `AIRBORNE`."""
    sightings: tuple[Sighting, ...] = ()
    """They may include objects that have no return in this frame."""

    @classmethod
    def still(cls, scan: Scan) -> "Motion":
        """Return a scan in which nothing is known to move."""
        return cls(scan, np.zeros(len(scan), np.int32))
