"""One thing that is wrong with a log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fault:
    """An error means that a map of the log would be wrong. A warning stops nothing."""

    severity: Literal["error", "warning"]
    kind: str
    """A stable name for programs, such as `inverted-poses`."""
    cause: str
    evidence: str
    remedy: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.cause, self.evidence, self.remedy)))


@dataclass(frozen=True)
class Mistake:
    """A cause, in the words of a report."""

    kind: str
    cause: str
    """A clause that can follow "if"."""
    remedy: str

    def fault(self, evidence: str, is_error: bool) -> Fault:
        """Return this mistake with its evidence."""
        cause = f"{self.cause[0].upper()}{self.cause[1:]}."
        return Fault("error" if is_error else "warning", self.kind, cause, evidence, self.remedy)


def frames_named(indices: Sequence[int]) -> str:
    """Return `frame 3`, `frames 3, 4` or `40 frames (3, 4, 5, ...)`."""
    if len(indices) <= 4:
        return f"frame{'s' * (len(indices) > 1)} {', '.join(map(str, indices))}"
    return f"{len(indices):,} frames ({', '.join(map(str, indices[:3]))}, ...)"
