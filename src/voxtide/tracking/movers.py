"""Find movers with no boxes, scan by scan."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, transform
from voxtide.tracking.airborne import doubt_clouds, mark_clouds, mark_specks
from voxtide.tracking.evidence import SPANS_S, Evidence
from voxtide.tracking.following import follow, settle
from voxtide.tracking.motion import PASSING, STATIC, Motion
from voxtide.tracking.sight import Sight
from voxtide.tracking.suspects import find_velocity, fits_a_mover, heading_rad, stands_on_ground
from voxtide.tracking.track import STANDING_MPS, Fix, Track, is_fence, to_object

LOOK_AHEAD_S = 2.0
_LEAST_STEP_S = 0.02  # scans that share a time must still leave the queue
_SLACK_S = 0.02  # of a sensor's period
_LOST_S, _PARKED_S = 0.55, 60.0
_SURE_SHARE = 0.6
_BESIDE_M = 0.8


def find_movers(motions: Iterable[Motion]) -> Iterator[Motion]:
    """Yield each motion with the movers that its boxes miss, about two seconds late."""
    finder = MoverFinder()
    for motion in motions:
        yield from finder.push(motion)
    yield from finder.finish()


class MoverFinder:
    """Takes motions in time order, and hands each back once it has seen `look_ahead_s` past it.

    Half of that time gathers free-space evidence, and half lets a new track prove itself and
    reach back. With none, each push returns its own motion, judged by the past alone.
    """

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
        time_s = 0.0
        if (last := self._last) is not None:
            step_ns = motion.scan.frame.timestamp_ns - last.motion.scan.frame.timestamp_ns
            time_s = last.time_s + max(step_ns / 1e9, _LEAST_STEP_S)
        self._last = Sight(motion, time_s)
        self._waiting.append(self._last)
        while self._waiting and time_s - self._waiting[0].time_s >= self._wait_s:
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
        for track in self._tracks:
            last_s = max(track.fixes)
            fresh = sight.time_s - last_s < _LOST_S or last_s == self._past[0].time_s
            if fresh and sight.time_s - track.exposed_s < (_PARKED_S if track.confirmed else 1.0):
                follow(track, evidence)
        exposed = np.flatnonzero(evidence.exposed)
        for groups, share in ((evidence.clusters, 0.02), (evidence.parts, 0.4)):
            for cells in evidence.suspects(groups, exposed, share):
                self._start(evidence, cells)
        self._past.appendleft(sight)
        self._judged.append(evidence)

    def _start(self, evidence: Evidence, cells: I64) -> None:
        """Make a suspect a track, or part of the mover that it is beside, if it does move."""
        sight = evidence.sight
        if _sticks_out_of_box(sight, cells):
            sight.owners[cells[evidence.loose[cells]]] = PASSING
            return
        if (velocity_mps := find_velocity(evidence, cells)) is None:
            return
        places = sight.places(cells)
        if any(_join(track, sight, cells, velocity_mps) for track in self._tracks):
            return
        pose = np.append(places.mean(axis=0)[:2], heading_rad(places, velocity_mps))
        fix = Fix.of(sight, pose, cells, exposed=True)
        if not fits_a_mover(fix.shape):
            return
        track = Track(next(self._numbers), fix, velocity_mps)
        self._tracks.append(track)
        settle(track, evidence, pose, cells)
        for earlier in reversed(self._judged):
            if not follow(track, earlier) and min(track.fixes) - earlier.sight.time_s > 0.25:
                break

    def _release(self, evidence: Evidence) -> Motion:
        sight, sightings = evidence.sight, []
        motion, time_s = sight.motion, sight.time_s
        for track in self._tracks:
            track.confirmed = track.confirmed or track.has_proved_itself(
                min(len(self._past) - 1, 3)
            )
            if track.confirmed and min(track.fixes) <= time_s <= max(track.fixes):
                sightings.append(track.sighting(time_s))
            elif time_s in track.fixes:
                sight.owners[track.fixes[time_s].cells] = STATIC
        for cells in evidence.suspects(
            evidence.parts, np.flatnonzero(evidence.exposed), _SURE_SHARE
        ):
            if stands_on_ground(places := sight.places(cells)) and not is_fence(places):
                sight.owners[cells] = PASSING
        doubt_clouds(evidence)
        mark_specks(evidence)
        self._forget(time_s - 1.5)
        owners = motion.owners + sight.by_point(sight.owners)
        owners[sight.flagged & ((owners == STATIC) | (sight.cell_of >= 0) & (owners < 0))] = PASSING
        return Motion(motion.scan, owners, (*motion.sightings, *sightings))

    def _forget(self, before_s: float) -> None:
        for track in self._tracks:
            track.fixes = {time_s: fix for time_s, fix in track.fixes.items() if time_s > before_s}
        self._tracks = [track for track in self._tracks if track.fixes]


def _sticks_out_of_box(sight: Sight, cells: I64) -> bool:
    """Return whether most of the cells are right beside a given box that moves."""
    points = sight.cells.points[cells, :3] + sight.centre_m
    for box in sight.motion.sightings:
        reach_m = math.dist(box.lower_m, box.upper_m) + _BESIDE_M
        if math.dist(points[0], box.world_from_object[:3, 3]) > 2 * reach_m:
            continue
        local = transform(invert(box.world_from_object), points)
        beside = np.abs(local - np.clip(local, box.lower_m, box.upper_m)).max(axis=1) < _BESIDE_M
        if beside.mean() > 0.5 and not math.hypot(*box.velocity_mps) < STANDING_MPS:
            return True
    return False


def _join(track: Track, sight: Sight, cells: I64, velocity_mps: F64) -> bool:
    """Add cells to a track if they touch it and go its way, and return whether they do."""
    if (fix := track.fixes.get(sight.time_s)) is None:
        return False
    shape, (lower_m, upper_m) = to_object(fix.pose, sight.places(cells)), fix.bounds_m
    gaps_m = np.abs(shape - np.clip(shape, lower_m, upper_m))
    if not ((gaps_m[:, 0] < 2 * _BESIDE_M) & (gaps_m[:, 1] < _BESIDE_M / 2)).any():
        return False
    own_mps = track.state(sight.time_s)[1][:2]
    alike = math.dist(own_mps, velocity_mps) < 0.3 * math.hypot(*own_mps)
    if not (alike and fits_a_mover(np.concatenate([shape, fix.shape]))):
        return False
    track.fixes[sight.time_s] = Fix.of(sight, fix.pose, np.append(fix.cells, cells), exposed=True)
    sight.owners[cells] = track.number
    return True
