"""Where movers will be."""

from dataclasses import dataclass

from voxtide.core.arrays import F32, U8


@dataclass(frozen=True, eq=False)
class Forecast:
    """The futures of an `Occupancy`'s movers, by column of its grid. What stands stays there."""

    horizons_s: F32
    """(H,) rising."""
    marginal: F32
    """(H, X, Y) the probability that a mover is in a column, over all futures."""
    span: U8
    """(H, X, Y, 2) the first layer that such a mover fills, and the one after its last."""
    modes: F32
    """(K, H, X, Y) the same probability in each joint future. K may be 0."""
    mode_probabilities: F32
    """(K,) which sum to 1."""
