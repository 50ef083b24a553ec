"""The base of every score: counts that simply add."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.scoring import Sample


class Tally(ABC):
    """A streaming score, whose whole state is the arrays in `counts`.

    Every other attribute is a setting that never changes. So tallies of parts, from any process
    and in any order, sum to the tally of the whole.
    """

    def __init__(self, benchmark: Benchmark, counts: dict[str, Array]) -> None:
        self.benchmark = benchmark
        self.counts = counts

    @abstractmethod
    def add(self, sample: Sample) -> None:
        """Count one frame."""

    @abstractmethod
    def result(self) -> dict[str, Any]:
        """Return the scores so far, ready for JSON: percent, and None for not measured."""

    def merge(self, other: Self) -> Self:
        """Add the counts of `other` to this tally, and return this tally."""
        self._require_alike(other)
        self.counts = {name: mine + other.counts[name] for name, mine in self.counts.items()}
        return self

    def with_counts(self, counts: dict[str, Array]) -> Self:
        """Return a tally with these settings and other counts."""
        twin = copy.copy(self)
        twin.counts = counts
        return twin

    def empty(self) -> Self:
        """Return a tally with these settings that has counted nothing."""
        return self.with_counts({name: np.zeros_like(a) for name, a in self.counts.items()})

    def _rule(self) -> object:
        """Return the settings that two tallies must share to be merged."""
        return self.benchmark

    def _require_alike(self, other: Self) -> None:
        if type(other) is not type(self) or other._rule() != self._rule():
            raise VoxtideError(
                f"This {type(self).__name__} and the {type(other).__name__} to merge into it count "
                "by different rules. Build both with the same benchmark and options."
            )


def percent(part: float, whole: float) -> float | None:
    """Return `part` as a percentage of `whole`, or None if there is no whole."""
    return float(100 * part / whole) if whole else None


def mean_of_measured(values: Sequence[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None if there is none."""
    measured = [value for value in values if value is not None]
    return sum(measured) / len(measured) if measured else None
