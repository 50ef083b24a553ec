"""How a job tells its caller how far it is."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")

Progress = Callable[[int, int], None]
"""Called with the number of frames done and their total."""


def no_progress(done: int, total: int) -> None:
    """Tell no one."""


def reported(items: Iterable[_T], total: int, progress: Progress) -> Iterator[_T]:
    """Yield `items`, and count each as done when the next is asked for."""
    progress(0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(done, total)


def tell_nobody(line: str) -> None:
    """Ignore a note or a warning."""
