"""Run kernels side by side.

Kernels release the GIL, so plain threads do. Unlike Numba's own thread pools they may be used
from several threads at once and after a fork, and they do not spin while files are being read.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numba
import numpy as np

from voxtide.core.arrays import I64
from voxtide.core.errors import VoxtideError

MAX_THREADS = 64
_A = TypeVar("_A")
_B = TypeVar("_B")


def default_threads() -> int:
    """Return the cores that this process may use (or `NUMBA_NUM_THREADS`), up to eight."""
    return min(int(numba.config.NUMBA_NUM_THREADS), 8)


def thread_count(wanted: int | None, name: str = "threads") -> int:
    """Return the number that a user asked for under `name`, or else the default."""
    count = default_threads() if wanted is None else wanted
    if not 1 <= count <= MAX_THREADS:
        raise VoxtideError(f"{name} is {count}. Give a number from 1 to {MAX_THREADS}.")
    return count


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "voxtide-kernel")


def in_parallel(threads: int, task: Callable[[int], object]) -> None:
    """Call `task(0)` to `task(threads - 1)` at once, and return when all have ended."""
    others = [_pool(os.getpid()).submit(task, thread) for thread in range(1, threads)]
    try:
        task(0)
    finally:
        wait(others)
    for other in others:
        other.result()


def both(threads: int, first: Callable[[], _A], second: Callable[[], _B]) -> tuple[_A, _B]:
    """Return the results of two different tasks, run at once if there are two threads."""
    if threads == 1:
        return first(), second()
    other = _pool(os.getpid()).submit(second)
    try:
        return first(), other.result()
    finally:
        wait([other])


def share(work: I64, threads: int) -> list[tuple[int, int]]:
    """Cut N items into a (start, stop) for each thread, given what each item costs."""
    total = np.cumsum(work)
    cuts = np.searchsorted(total, np.arange(1, threads) * work.sum() / threads).tolist()
    return list(pairwise([0, *cuts, len(work)]))


def part(count: int, thread: int, threads: int) -> tuple[int, int]:
    """Return the start and stop of one thread's part of `count` equal items."""
    return count * thread // threads, count * (thread + 1) // threads
