"""Fill the cache, on every core. Nothing here imports PyTorch."""

import gc
import math
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

from voxtide.core.errors import VoxtideError
from voxtide.core.memory import machine_bytes
from voxtide.learn.data.cache import Clip, Source, is_cached, open_clip, write_clip
from voxtide.learn.data.config import DataConfig
from voxtide.learn.data.examples import Example
from voxtide.learn.data.scenes import HELD_OUT
from voxtide.learn.data.sources import sources_of
from voxtide.runtime.config import ModelConfig

_ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_WORKER_BYTES = 1.5e9
_IDLE_S = 30  # after which a worker ends, as it must if its parent was killed
_NEWS_EVERY_S = 10
_START_S = 1  # in less, no worker could even start
_LONGEST = 100  # frames


class Prepared(NamedTuple):
    model: ModelConfig
    """With the labels' classes, if those were asked for."""
    train: list[Clip]
    val: list[Clip]


def prepare(
    model: ModelConfig, data: DataConfig, tell: Callable[[str], None] = lambda line: None
) -> Prepared:
    """Make the clips that `data.cache` lacks, and return all that it then has."""
    if not data.cache:
        raise VoxtideError("data.cache is not set. Give the folder to keep examples in.")
    cache, (model, train, val) = Path(data.cache), sources_of(model, data, tell)
    cache.mkdir(parents=True, exist_ok=True)
    deadline_s = time.time() + (60 * data.prepare_minutes or math.inf)
    needed = [(source, math.inf) for source in (train[0], *val[:1])]  # however short the time
    jobs = [*needed, *((source, deadline_s) for source in (*val[1:], *train[1:]))]
    soon_s = time.time() + _START_S
    if missing := [job for job in jobs if job[1] > soon_s and not is_cached(cache / job[0].name)]:
        fitting = min(cpu_count(), int(machine_bytes() / _WORKER_BYTES))
        _make_all(cache, missing, min(data.workers or max(1, fitting), len(missing)), tell)
    folders = ([cache / source.name for source in part] for part in (train, val))
    clips, val_clips = ([open_clip(f) for f in part if is_cached(f)] for part in folders)
    if not val_clips:
        clips, val_clips = _end_held_out(clips[0])
    return Prepared(model, _pieces(clips), _pieces(val_clips))


def _end_held_out(clip: Clip) -> tuple[list[Clip], list[Clip]]:
    if len(clip) < 2:
        raise VoxtideError("The data have one frame. Give more, so that some can be held out.")
    cut = len(clip) - math.ceil(len(clip) / HELD_OUT)
    return [clip.part(0, cut)], [clip.part(cut, len(clip))]


def _pieces(clips: Sequence[Clip]) -> list[Clip]:
    """Cut long logs, so that streams move on and their augmentation changes."""
    cuts = (np.linspace(0, len(c), math.ceil(len(c) / _LONGEST) + 1, dtype=int) for c in clips)
    return [
        clip.part(*ends)
        for clip, edges in zip(clips, cuts, strict=True)
        for ends in pairwise(edges.tolist())
    ]


def _make_all(
    cache: Path, jobs: Sequence[tuple[Source, float]], workers: int, tell: Callable[[str], None]
) -> None:
    tell(f"Making {len(jobs):,} clips in {cache}, {workers} at a time.")
    start_s = told_s = time.perf_counter()
    pool = ProcessPoolExecutor(workers, timeout=_IDLE_S, initializer=_settle_in, env=_ONE_THREAD)
    try:
        if workers > 1:
            pool.submit(_compile_kernels, jobs[0][0]).result()
        for wait in (False, True):  # first pass over the clips that another run is making
            jobs = [job for job in jobs if not is_cached(cache / job[0].name)]
            futures = [pool.submit(_make, cache, *job, wait, os.getpid()) for job in jobs]
            made = 0
            for future in as_completed(futures):
                made += future.result()
                if time.perf_counter() - told_s > _NEWS_EVERY_S:
                    told_s = time.perf_counter()
                    tell(f"{made:,} of {len(jobs):,} clips after {told_s - start_s:.0f} s.")
    except BrokenProcessPool as error:
        raise VoxtideError(
            "A process that made examples died, perhaps for lack of memory. Run again with a "
            "lower data.workers: the finished clips are kept."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _settle_in() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends us
    gc.set_threshold(200_000)


def _compile_kernels(source: Source) -> None:
    """One process compiles them, and the others then find them on disk."""
    for _ in zip(range(2), source.examples(), strict=False):
        pass


def _make(cache: Path, source: Source, deadline_s: float, wait: bool, parent: int) -> bool:
    def in_time() -> Iterator[Example]:
        for example in source.examples():
            if os.getppid() != parent:
                os._exit(1)
            if time.time() > deadline_s:
                raise TimeoutError
            yield example

    folder = cache / source.name
    if time.time() < deadline_s:
        with suppress(Timeout, TimeoutError), FileLock(folder / ".lock", timeout=-1 if wait else 0):
            if not is_cached(folder):
                write_clip(folder, in_time())
    return is_cached(folder)
