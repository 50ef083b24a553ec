"""What a format's module is given, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass

from voxtide.core.log import Log


@dataclass(frozen=True)
class ReadOptions:
    """The user's choices. Each format takes those that apply to it."""

    deskew: bool = True


@dataclass(frozen=True)
class Source:
    """A log that was found but not yet opened."""

    address: str
    """What to give to open this log and no other."""
    open: Callable[[], Log]
    doubtful: bool = False
    """It may be only stray files, so any other log that is found comes first."""
