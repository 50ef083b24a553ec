"""Where movers will be."""

from dataclasses import dataclass, fields

import numpy as np

from voxtide.core.arrays import F32, U8
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec

_SAME_S, _ROUNDING = 1e-3, 1e-2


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

    def __post_init__(self) -> None:
        span = np.asarray(self.span)
        if span.dtype.kind not in "iu" or span.min(initial=0) < 0 or span.max(initial=0) > 255:
            raise VoxtideError("A forecast's span must hold layers: whole numbers from 0 to 255.")
        for name in (field.name for field in fields(self)):
            kind = np.uint8 if name == "span" else np.float32
            object.__setattr__(self, name, np.asarray(getattr(self, name), kind))
        times_s, shares = self.horizons_s, self.mode_probabilities
        if not (times_s.ndim == 1 and times_s.size and (np.diff(times_s, prepend=0) > 0).all()):
            raise VoxtideError(f"horizons_s is {times_s}. Give rising seconds above 0.")
        for name in ("marginal", "modes", "mode_probabilities"):
            values = getattr(self, name)
            if not (values.min(initial=0) >= 0 and values.max(initial=0) <= 1):
                raise VoxtideError(f"A forecast's {name} must hold probabilities, from 0 to 1.")
        if shares.ndim != 1 or (shares.size and abs(shares.sum() - 1) > _ROUNDING):
            raise VoxtideError(f"mode_probabilities is {shares}. Give a row that sums to 1.")

    def require_on(self, grid: GridSpec) -> None:
        """Raise unless every array has the grid's columns, at each horizon and in each mode."""
        columns = len(self.horizons_s), *grid.shape[:2]
        modes = len(self.mode_probabilities), *columns
        for name, shape in {"marginal": columns, "span": (*columns, 2), "modes": modes}.items():
            if (found := getattr(self, name).shape) != shape:
                raise VoxtideError(f"The forecast's {name} has shape {found}. Give {shape}.")

    def index(self, horizon_s: float) -> int:
        """Return which of the horizons this is."""
        if not (matches := np.abs(self.horizons_s - horizon_s) < _SAME_S).any():
            known = ", ".join(f"{each:g}" for each in self.horizons_s)
            raise VoxtideError(f"There is no forecast for {horizon_s:g} s. Choose from {known}.")
        return int(matches.argmax())

    def chances(self, mode: int | None = None) -> F32:
        """Return the (H, X, Y) probabilities in one joint future, or else the marginal."""
        if mode is not None and mode not in range(len(self.modes)):
            raise VoxtideError(
                f"There is no mode {mode}: the forecast has {len(self.modes)}, counted from 0. "
                "Give one of them, or none for the marginal."
            )
        return self.marginal if mode is None else self.modes[int(mode)]
