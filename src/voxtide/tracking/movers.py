"""Find movers with no boxes, scan by scan."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np

from voxtide.core.arrays import I64
from voxtide.core.errors import VoxtideError
from voxtide.tracking.airborne import (
    doubt_clouds,
    extend_cloud,
    mark_clouds,
    mark_specks,
    spare_solids,
)
from voxtide.tracking.evidence import LEAST_SHARE, SPANS_S, Evidence
from voxtide.tracking.following import follow
from voxtide.tracking.motion import PASSING, STATIC, Motion, Sighting
from voxtide.tracking.scraps import gather_scraps, is_scrap_of, join, sticks_out_of_box
from voxtide.tracking.sight import Sight
from voxtide.tracking.suspects import find_velocity, fits_a_mover, heading_rad, stands_on_ground
from voxtide.tracking.track import Fix, Track, is_fence

LOOK_AHEAD_S = 2.0
_LEAST_STEP_S = 0.02  # scans that share a time must still leave the queue
_SLACK_S = 0.02  # of a sensor's period
_LOST_S, _MEMORY_S, _PARKED_S = 0.55, 1.5, 60.0
_PROOF_FIXES = 3
_PART_SHARE, _SURE_SHARE = 0.4, 0.6  # of exposed cells: to try a part of a cluster, and to pass


def find_movers(
    motions: Iterable[Motion], overlap: Callable[[Iterator[Sight]], Iterator[Sight]] = iter
) -> Iterator[Motion]:
    """Yield each motion with the movers that its boxes miss, about two seconds late.

    `overlap` may move the reading and preparing of scans to another thread.
    """
    finder = MoverFinder()
    for sight in overlap(map(finder.prepare, motions)):
        yield from finder.take(sight)
    yield from finder.finish()


class MoverFinder:
    """Takes motions in time order, and hands each back once it has seen `look_ahead_s` past it.

    Half of that time gathers free-space evidence, and half lets a new track prove itself and
    reach back. With none, each push returns its own motion, judged by the past alone.
    """

    evidence: Evidence
    """That of the motion that was handed back last."""

    def __init__(self, look_ahead_s: float = LOOK_AHEAD_S) -> None:
        if not 0 <= look_ahead_s < math.inf:
            raise VoxtideError(f"look_ahead_s is {look_ahead_s}. Give zero or more seconds.")
        self._wait_s = look_ahead_s / 2 - _SLACK_S
        self._last: Sight | None = None
        self._past: deque[Sight] = deque()
        self._waiting: deque[Sight] = deque()
        self._judged: deque[Evidence] = deque()
        self._tracks: list[Track] = []
        self._numbers = count(2, 2)

    def push(self, motion: Motion) -> list[Motion]:
        """Take the next motion, and return those that are now decided."""
        return self.take(self.prepare(motion))

    def prepare(self, motion: Motion) -> Sight:
        """Do the first half of `push`, which needs no tracks."""
        time_s = 0.0
        if (last := self._last) is not None:
            step_ns = motion.scan.frame.timestamp_ns - last.motion.scan.frame.timestamp_ns
            time_s = last.time_s + max(step_ns / 1e9, _LEAST_STEP_S)
        self._last = Sight(motion, time_s)
        return self._last

    def take(self, sight: Sight) -> list[Motion]:
        """Do the second half."""
        self._waiting.append(sight)
        while self._waiting and sight.time_s - self._waiting[0].time_s >= self._wait_s:
            self._judge(self._waiting.popleft())
        done = []
        while self._judged and self._past[0].time_s - self._judged[0].sight.time_s >= self._wait_s:
            done.append(self._release(self._judged.popleft()))
        return done

    def finish(self) -> list[Motion]:
        """Return the motions that still wait, at the end of a log."""
        while self._waiting:
            self._judge(self._waiting.popleft())
        return [self._release(self._judged.popleft()) for _ in range(len(self._judged))]

    def _judge(self, sight: Sight) -> None:
        while len(self._past) > 1 and sight.time_s - self._past[-1].time_s > SPANS_S[-1] + _SLACK_S:
            self._past.pop()
        evidence = Evidence(sight, self._past, self._waiting)
        mark_clouds(evidence)
        for track in sorted(self._tracks, key=lambda track: -len(track.latest.cells)):
            self._carry_on(track, evidence)
        for track in self._tracks:
            gather_scraps(track, evidence)
        exposed = np.flatnonzero(evidence.exposed)
        for groups, share in ((evidence.clusters, LEAST_SHARE), (evidence.parts, _PART_SHARE)):
            for cells in evidence.suspects(groups, exposed, share):
                self._start(evidence, cells)
        for cells in evidence.scattered():
            self._start(evidence, cells)
        self._past.appendleft(sight)
        self._judged.append(evidence)

    def _carry_on(self, track: Track, evidence: Evidence) -> None:
        time_s, last = evidence.sight.time_s, track.latest
        lost = time_s - last.time_s > _LOST_S and last.time_s != self._past[0].time_s
        if lost or time_s - track.exposed_s > (_PARKED_S if track.confirmed else SPANS_S[-1]):
            return
        largest = max(len(fix.cells) for fix in track.fixes.values())
        if follow(track, evidence) and len(track.latest.cells) > 2.5 * largest and not track.shown:
            # It began as a scrap. The whole starts anew, and reaches back with a truer velocity.
            self._drop(track, evidence)

    def _start(self, evidence: Evidence, cells: I64) -> None:
        """Make a suspect a track, or part of the mover that it is beside, if it does move."""
        sight = evidence.sight
        if sticks_out_of_box(sight, cells):
            sight.owners[cells[evidence.loose[cells]]] = PASSING
            return
        if (velocity_mps := find_velocity(evidence, cells)) is None:
            return
        places = sight.places(cells)
        if any(join(track, sight, cells, velocity_mps) for track in self._tracks):
            return
        pose = np.append(places.mean(axis=0)[:2], heading_rad(places, velocity_mps))
        fix = Fix.of(sight, pose, cells, exposed=True)
        if not fits_a_mover(fix.shape):
            return
        track = Track(next(self._numbers), fix, velocity_mps)
        self._tracks.append(track)
        sight.owners[cells] = track.number
        gather_scraps(track, evidence)
        for earlier in reversed(self._judged):
            if follow(track, earlier):
                gather_scraps(track, earlier)
            elif min(track.fixes) - earlier.sight.time_s > _LOST_S / 2:
                break

    def _drop(self, track: Track, evidence: Evidence) -> None:
        for judged in (*self._judged, evidence):
            judged.sight.free(track.number)
        self._tracks.remove(track)

    def _release(self, evidence: Evidence) -> Motion:
        self.evidence, sight = evidence, evidence.sight
        motion, sightings = sight.motion, self._sightings(evidence)
        doubt_clouds(evidence)
        if not sight.cloudy and (cloudy := [other for other in self._past if other.cloudy]):
            extend_cloud(evidence, min(cloudy, key=lambda other: abs(other.time_s - sight.time_s)))
        _mark_passing(evidence)
        mark_specks(evidence)
        self._forget(sight.time_s - _MEMORY_S)
        owners = sight.by_point(sight.owners)
        spare_solids(sight, owners, (*motion.sightings, *sightings))
        owners += motion.owners
        owners[sight.flagged & (owners <= STATIC)] = PASSING
        return Motion(motion.scan, owners, (*motion.sightings, *sightings))

    def _sightings(self, evidence: Evidence) -> list[Sighting]:
        """Return the tracks that have proved themselves, and take the cells from the others."""
        sight, time_s, present = evidence.sight, evidence.sight.time_s, []
        for track in [track for track in self._tracks if not track.shown]:
            if any(is_scrap_of(track, other, time_s) for other in self._tracks):
                self._drop(track, evidence)
        least_fixes = min(len(self._past) - 1, _PROOF_FIXES)
        for track in self._tracks:
            track.confirmed = track.confirmed or track.has_proved_itself(least_fixes)
            there = track.confirmed and min(track.fixes) <= time_s <= max(track.fixes)
            if there and not track.creeps_along_fence(time_s):
                present.append(track)
            elif time_s in track.fixes:
                sight.free(track.number)
        for track in present:
            track.shown = True
            if sight.freed:
                gather_scraps(track, evidence)
        return [track.sighting(time_s) for track in present]

    def _forget(self, before_s: float) -> None:
        for track in self._tracks:
            track.forget(before_s)
        self._tracks = [track for track in self._tracks if track.fixes]


def _mark_passing(evidence: Evidence) -> None:
    """Mark what clearly moves, though no track holds it."""
    for cells in evidence.suspects(evidence.parts, np.flatnonzero(evidence.exposed), _SURE_SHARE):
        if stands_on_ground(places := evidence.sight.places(cells)) and not is_fence(places):
            evidence.sight.owners[cells] = PASSING
