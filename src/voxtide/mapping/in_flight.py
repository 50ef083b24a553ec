"""How many frames a job holds at once. On a large grid it is one, as each may take a gigabyte."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

from voxtide.core.ahead import ahead
from voxtide.core.grid import GridSpec

_T = TypeVar("_T")
_LARGE_VOXELS = 16_000_000


def is_large(grid: GridSpec) -> bool:
    """Return whether frames on this grid are to be handled one at a time."""
    return math.prod(grid.shape) > _LARGE_VOXELS


def frames_ahead(frames: Iterable[_T], depth: int, grid: GridSpec) -> Iterator[_T]:
    """Do what `ahead` does, unless the frames are on a large grid."""
    return iter(frames) if is_large(grid) else ahead(frames, depth)
