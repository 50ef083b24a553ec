"""The safe model's settings, in the units that its kernels work in."""

from typing import NamedTuple


class Rule(NamedTuple):
    """Lengths in voxels and times in ticks. `mapping.safe_model` gives them their values."""

    reach: float
    """The range limit."""
    short: float
    """A ray stops this far before its return."""
    beside: float
    """No voxel this near to a return is free, along x or y. At most half a voxel."""
    above: float
    """The same along z, and how far the ground may rise above a return that a ray comes down to."""
    low: float
    """Up to this height over its floor, a return may be the ground or debris on it."""
    mount: float
    """The ground is at least this far below the sensor."""
    same: float
    """Heights this close are one surface."""
    beyond: float
    """Beams have passed a return if they all end this far behind it..."""
    drop: float
    """...and one ends this much lower."""
    near: float
    """A beam went through it if it came this close, beside or below it."""
    hidden: float
    """A return is out of sight if a beam ends this far in front of it."""
    block: int
    """A power of two. Between sparse rings, squares of this many columns are judged as one."""
    life: int
    """How long a return is remembered."""
    doubted_life: int
    """How long after it was last seen a doubted return still counts as an obstacle."""
    patience: int
    """How long a return that no beam looks at outlasts the beams that cross its voxel."""
