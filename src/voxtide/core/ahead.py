"""Overlap the stages of a job."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar("_T")
_END: Any = object()


def ahead(items: Iterable[_T], depth: int) -> Iterator[_T]:
    """Yield `items` while one other thread makes up to `depth` of the next, in order.

    An error is raised in its item's turn, so everything before it still arrives.
    """
    iterator = iter(items)
    pool = ThreadPoolExecutor(1, thread_name_prefix="voxtide")
    try:
        pending = deque(pool.submit(next, iterator, _END) for _ in range(depth))
        while (item := pending.popleft().result()) is not _END:
            pending.append(pool.submit(next, iterator, _END))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a compilation
