"""Stages of a stream that see their neighbours, in memory that does not grow with the stream."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, islice, product
from typing import TypeVar

from voxtide.kernels.threads import in_parallel

_A = TypeVar("_A")
_B = TypeVar("_B")


def with_neighbours(items: Iterable[_A], reach: int) -> Iterator[Mapping[int, _A]]:
    """Yield each item under the key 0, with those up to `reach` from it under their offsets."""
    numbered = enumerate(items)
    held = dict(islice(numbered, reach))
    for index in count():
        held.update(islice(numbered, 1))
        if index not in held:
            return
        yield {number - index: item for number, item in held.items()}
        held.pop(index - reach, None)


def nearest_at(by_time_ns: Mapping[int, _A], now_ns: int, offsets_s: Iterable[float]) -> list[_A]:
    """Return, each once and in order, the items nearest to these times before and after now."""
    chosen = set()
    for offset_s, sign in product(offsets_s, (-1, 1)):
        side = [time_ns for time_ns in by_time_ns if (time_ns - now_ns) * sign > 0]
        if side:
            chosen.add(min((abs(abs(t - now_ns) / 1e9 - offset_s), t) for t in side)[1])
    return [by_time_ns[time_ns] for time_ns in sorted(chosen)]


def mapped(function: Callable[[_A], _B], items: Iterable[_A], threads: int) -> Iterator[_B]:
    """Yield each item's result in order, working on `threads` of them at a time."""
    iterator = iter(items)
    while batch := list(islice(iterator, threads)):
        yield from _all_at_once(function, batch)


def _all_at_once(function: Callable[[_A], _B], batch: list[_A]) -> list[_B]:
    results: dict[int, _B] = {}
    in_parallel(len(batch), lambda index: results.update({index: function(batch[index])}))
    return [results[index] for index in range(len(batch))]
