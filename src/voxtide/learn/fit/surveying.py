"""From a log's frames to what each picture surely saw."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from voxtide.core.ahead import ahead
from voxtide.core.arrays import U8, Bool
from voxtide.core.kinship import plain
from voxtide.core.log import Log
from voxtide.learn.fit.depth import Depth, match
from voxtide.learn.fit.movers import movable, suspected
from voxtide.learn.fit.pairing import choose_sources
from voxtide.learn.fit.sight import Seen, sight_of
from voxtide.learn.fit.steadying import steadied
from voxtide.learn.fit.stream import mapped, nearest_at, with_neighbours
from voxtide.learn.fit.views import Instant

PAIRED_S = 1.0
"""How far apart in time two pictures may be matched."""
_WITNESSES_S = (0.2, 0.5, 1.0)


class Surveyed(NamedTuple):
    """An instant, with the depths that it was condensed from and their pixels that last."""

    seen: Seen
    depths: tuple[Depth, ...]
    lasting: tuple[Bool, ...]


class _Matched(NamedTuple):
    instant: Instant
    depths: tuple[Depth, ...]


def survey(log: Log, class_ids: U8, voxel_size_m: float, threads: int) -> Iterator[Surveyed]:
    """Yield every frame, in a world that is the steadied poses' own."""
    sky = [index for index, name in enumerate(log.class_names) if plain(name) == "sky"]
    reach = frames_in(log, PAIRED_S)
    instants = ahead(steadied(map(Instant.of, log)), threads)
    matched = mapped(partial(_match, voxel_size_m, sky), with_neighbours(instants, reach), threads)
    return mapped(
        partial(_confirm, class_ids, movable(log.class_names), voxel_size_m),
        with_neighbours(matched, reach),
        threads,
    )


def frames_in(log: Log, seconds: float) -> int:
    """Return how many frames the log usually has in that time, and at least one."""
    steps_ns = np.diff([frame.timestamp_ns for frame in log[:10]])
    return max(round(seconds * 1e9 / max(np.median(steps_ns), 1)), 1) if len(steps_ns) else 1


def _match(voxel_size_m: float, sky: list[int], around: Mapping[int, Instant]) -> _Matched:
    """A stereo match stands only if the partner's own match agrees."""
    others = [view for instant in around.values() for view in instant.views]
    pairings = [(view, choose_sources(view, others, voxel_size_m)) for view in around[0].views]
    depths = [match(view, pairing) for view, pairing in pairings if pairing.sources]
    kept = []
    for depth in depths:
        mask = depth.view.mask
        wrong = np.zeros(depth.inverse.shape, np.bool_) if mask is None else np.isin(mask, sky)
        if depth.at_once:
            wrong |= depth.votes([other for other in depths if other is not depth], 0)[0] == 0
        kept.append(depth.without(wrong))
    return _Matched(around[0], tuple(kept))


def _confirm(
    class_ids: U8, moves: Bool, voxel_size_m: float, around: Mapping[int, _Matched]
) -> Surveyed:
    """A surface lasts if other instants find it. A single camera's match needs that to stand."""
    now, depths = around[0]
    others = {m.instant.timestamp_ns: m.depths for k, m in around.items() if k and m.depths}
    witnesses = [d for each in nearest_at(others, now.timestamp_ns, _WITNESSES_S) for d in each]
    kept, lasting, sights = [], [], []
    for depth in depths:
        own = [witness for witness in witnesses if witness.view.name == depth.view.name]
        found, past = depth.votes(own, 1)
        lasts = (found > 2 * past) & (depth.at_once | (found >= min(len(own), 2)))
        kept.append(depth if depth.at_once else depth.without(~lasts))
        lasting.append(lasts)
        suspect = suspected(depth, now.world_from_ego, moves)
        sights.append(sight_of(kept[-1], lasts, suspect, class_ids, voxel_size_m))
    seen = Seen(now.timestamp_ns, now.world_from_ego, tuple(sights))
    return Surveyed(seen, tuple(kept), tuple(lasting))
