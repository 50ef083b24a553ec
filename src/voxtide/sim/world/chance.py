"""Random choices."""

import zlib
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from voxtide.sim.world.shape import Colour, Look, Span

Rng = np.random.Generator
T = TypeVar("T")


def stream(seed: int, purpose: str) -> Rng:
    """Return a generator for one purpose, so that drawing more for it changes nothing else."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def pick(rng: Rng, choices: Sequence[T]) -> T:
    """Return one of the choices."""
    return choices[int(rng.random() * len(choices))]


def shade(rng: Rng, material: str, colours: Sequence[Colour]) -> Look:
    """Return one of the colours, a little lighter or darker."""
    gain = rng.uniform(0.85, 1.12)
    red, green, blue = (min(int(channel * gain), 255) for channel in pick(rng, colours))
    return Look(material, (red, green, blue))


def spaced(rng: Rng, span_m: Span, gap_m: Span) -> Iterator[float]:
    """Yield places along a span, at random gaps."""
    s_m = span_m[0] + rng.uniform(0, gap_m[1])
    while s_m < span_m[1]:
        yield s_m
        s_m += rng.uniform(*gap_m)
