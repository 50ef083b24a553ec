"""Which frame each stream of a batch sees next."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError


class Symmetry(NamedTuple):
    """A mirror of y if `flip`, and then `turns` quarter turns to the left."""

    turns: int = 0
    flip: bool = False

    @property
    def new_from_old(self) -> F64:
        """The 4x4 matrix, in the grid's frame."""
        turn = np.eye(4)
        turn[:2, :2] = np.linalg.matrix_power([[0, -1], [1, 0]], self.turns)
        return turn @ np.diag([1.0, -1.0 if self.flip else 1.0, 1.0, 1.0])


SYMMETRIES = [Symmetry(turns, flip) for turns in range(4) for flip in (False, True)]


class Pick(NamedTuple):
    """An index into an `OccupancyDataset`."""

    clip: int
    frame: int
    starts: bool = False
    """The stream has no memory of the frame before."""
    symmetry: Symmetry = Symmetry()


class SequenceSampler:
    """A `batch_sampler` without end, in which each of `batch` streams walks through clips.

    `lengths` are the clips' frame counts. Batch number `start` and those after it depend on
    `seed` alone. Process `rank` of `processes` gets its share of `batch * processes` streams.
    """

    def __init__(
        self,
        lengths: Sequence[int],
        batch: int,
        *,
        seed: int = 0,
        augment: bool = True,
        start: int = 0,
        rank: int = 0,
        processes: int = 1,
    ) -> None:
        if min(lengths, default=0) < 1 or batch < 1 or not 0 <= rank < processes:
            raise VoxtideError(
                "A sampler needs clips that have frames, a batch of 1 or more, and a rank below "
                "the number of processes."
            )
        self._lengths, self._seed, self._augment, self._start = lengths, seed, augment, start
        self._streams, self._all = range(rank * batch, (rank + 1) * batch), batch * processes

    def __iter__(self) -> Iterator[list[Pick]]:
        return map(list, zip(*map(self._stream, self._streams), strict=True))

    def _stream(self, stream: int) -> Iterator[Pick]:
        rng, skip = np.random.default_rng([self._seed, 0, stream]), self._start
        for turn in count(stream, self._all):
            epoch, place = divmod(turn, len(self._lengths))
            clip = int(_order(self._seed, epoch, len(self._lengths))[place])
            # Streams join their first clips part way, so that they do not all start anew at once.
            first = int(rng.integers(self._lengths[clip])) if turn == stream else 0
            symmetry = SYMMETRIES[int(rng.integers(8)) * self._augment]
            frames = range(first, self._lengths[clip])
            for frame in frames[skip:]:
                yield Pick(clip, frame, frame == first, symmetry)
            skip = max(0, skip - len(frames))


@lru_cache(maxsize=8)
def _order(seed: int, epoch: int, clips: int) -> I64:
    return np.random.default_rng([seed, 1, epoch]).permutation(clips)
