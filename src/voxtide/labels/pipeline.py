"""Labels for every frame of a log, in memory that does not grow with its length."""

from collections.abc import Callable, Iterator
from typing import Any

from voxtide.core.ahead import ahead
from voxtide.core.arrays import U8
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.labels.accumulator import Accumulator, Draft
from voxtide.labels.boxes import follow_boxes
from voxtide.labels.cameras import Views
from voxtide.labels.classes import NO_VOTE, ClassScheme
from voxtide.labels.finish import finish
from voxtide.labels.labelled import Labelled
from voxtide.labels.stages import Stages
from voxtide.mapping.ego_map import EgoMap
from voxtide.mapping.in_flight import is_large
from voxtide.tracking.motion import Motion
from voxtide.tracking.movers import find_movers
from voxtide.tracking.scan import Scan

_ALL = Stages()
_AHEAD = 3
_COPIES = 3  # labels have about three times the layers of a map


def require_room(grid: GridSpec) -> None:
    """Raise unless the frames that are labelled and stored at one time fit in memory."""
    grid.require_memory(_COPIES * (2 if is_large(grid) else 2 * _AHEAD + 1))


def label_frames(
    log: Log,
    grid: GridSpec,
    scheme: ClassScheme,
    stages: Stages = _ALL,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    views: Views | None = None,
) -> Iterator[Labelled]:
    """Yield each frame's labels, on `grid` in its ego frame.

    The log is read twice: once well ahead, to accumulate it, and once as it is labelled.
    `progress` counts both. Each step runs in a thread of its own, unless `threads` is 1 or
    the grid is large.
    """
    require_room(grid)
    in_turn = threads == 1 or is_large(grid)
    overlap = (lambda items: items) if in_turn else (lambda items: ahead(items, _AHEAD))
    views, count = views or Views(log.class_names), len(log)
    motions = overlap(_motions(log, scheme, stages, overlap))
    accumulator = Accumulator(grid, scheme, stages.densify)

    def drafts() -> Iterator[tuple[Draft, U8]]:
        added = 0
        for drawn, (scan, recent) in enumerate(overlap(_live(log, grid))):
            while added < count and accumulator.wants_more:
                motion, added = next(motions), added + 1
                accumulator.add(motion, views.votes(motion.scan, scheme) if stages.images else None)
                if progress:
                    progress((added + drawn) // 2, count)
            yield accumulator.draw(scan), recent
            if progress:
                progress((added + drawn + 1) // 2, count)

    return (
        finish(draft, recent, grid, scheme, stages, views) for draft, recent in overlap(drafts())
    )


def _motions(
    log: Log,
    scheme: ClassScheme,
    stages: Stages,
    overlap: Callable[[Iterator[Any]], Iterator[Any]],
) -> Iterator[Motion]:
    motions: Iterator[Motion] = (Motion.still(Scan.of(frame)) for frame in log)
    class_names = log.class_names if (scheme.of_log_class != NO_VOTE).any() else ()
    motions = follow_boxes(motions, class_names) if stages.boxes else motions
    return find_movers(motions, overlap) if stages.movers else motions


def _live(log: Log, grid: GridSpec) -> Iterator[tuple[Scan, U8]]:
    """Yield each frame's scan, and the states that `voxtide map` gives it."""
    live = EgoMap(grid, threads=1)
    for frame in log:
        yield Scan.of(frame), live.update(frame).state
