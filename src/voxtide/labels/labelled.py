"""One frame's labels, with what the quality report and the list of tracks are made from."""

from dataclasses import dataclass

from voxtide.core.arrays import U8
from voxtide.core.occupancy import Occupancy
from voxtide.tracking.motion import Motion


@dataclass(frozen=True, eq=False)
class Labelled:
    occupancy: Occupancy
    """Its `instance` holds the `track` of the sightings."""
    motion: Motion
    held_out: U8
    """(X, Y, Z) the states that the labels would have without this frame's own returns."""
