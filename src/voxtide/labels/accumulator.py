"""The log as far as it has been read, from which each frame's labels are drawn in turn."""

from bisect import bisect_left, bisect_right
from collections import deque
from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F64, I64, U8, Array, Bool
from voxtide.core.grid import GridSpec
from voxtide.labels.canvas import Canvas, Drawn
from voxtide.labels.classes import NO_VOTE, ClassScheme
from voxtide.labels.hulls import moves
from voxtide.labels.point_set import groups
from voxtide.labels.seen_space import SeenSpace
from voxtide.labels.shapes import Shapes
from voxtide.labels.static_map import StaticMap
from voxtide.tracking.motion import AIRBORNE, STATIC, Motion, Sighting
from voxtide.tracking.scan import Scan

_LATELY_NS = 10**9
_WAYPOINT_M = 8.0
_RANGE = 1.25  # of the grid's corners; farther returns are sparse, and blurred by any tilt


@dataclass(frozen=True, eq=False)
class Draft:
    """One frame's occupied cells, and the space that was crossed at any time."""

    motion: Motion
    drawn: Drawn
    crossed: U8


@dataclass(frozen=True, eq=False)
class _Waiting:
    """The few kilobytes of a frame that are kept until it is drawn."""

    centre_m: F64
    owners: Array
    runs: I64
    """How many returns in a row have each of `owners`."""
    sightings: tuple[Sighting, ...]


class Accumulator:
    """Frames are added until the ego is out of sight of the next to be drawn, and places are
    forgotten once it has left them. So memory follows the grid's size and not the log's length."""

    def __init__(self, grid: GridSpec, scheme: ClassScheme, densify: bool) -> None:
        self._grid, self._scheme, self._densify = grid, scheme, densify
        self._corner_m = float(np.linalg.norm(grid.corners_m, axis=1).max())
        self._range_m, size_m = _RANGE * self._corner_m, grid.voxel_size_m
        cube_m = max(size_m / 6, min(size_m / 2, 0.05))
        self._static, self._shapes = StaticMap(cube_m, self._range_m), Shapes(cube_m)
        self._seen = SeenSpace(max(size_m / 2, min(size_m, 0.1)), self._corner_m)
        self._canvas = Canvas(grid, len(scheme.names))
        self._waiting: deque[_Waiting] = deque()
        self._waypoints: deque[tuple[int, F64]] = deque()
        self._times_ns: list[int] = []
        self._drawn = 0

    @property
    def wants_more(self) -> bool:
        """Whether a later frame may still see the grid of the next that is to be drawn."""
        if not self._waiting:
            return True
        apart_m = np.linalg.norm(self._waiting[-1].centre_m - self._waiting[0].centre_m)
        return self._densify and bool(apart_m < self._corner_m + self._range_m)

    def add(self, motion: Motion, image_votes: U8 | None) -> None:
        """Add the next frame."""
        scan, owners, now = motion.scan, motion.owners, len(self._times_ns)
        self._times_ns.append(scan.frame.timestamp_ns)
        starts = np.flatnonzero(np.diff(owners, prepend=AIRBORNE - 1))
        runs = np.diff(starts, append=len(owners))
        self._waiting.append(_Waiting(scan.centre_m, owners[starts], runs, motion.sightings))
        if not self._densify:
            return
        classes = self._classes(motion, image_votes)
        self._static.add(scan, classes, owners == STATIC, now)
        self._shapes.add(motion, classes, now)
        for sighting in filter(moves, motion.sightings):
            self._static.add_mover(sighting, now)
        self._seen.add(scan)
        last_m = self._waypoints[-1][1] if self._waypoints else np.inf
        if np.linalg.norm(scan.centre_m[:2] - last_m) > _WAYPOINT_M:
            self._waypoints.append((now, scan.centre_m[:2]))

    def draw(self, scan: Scan) -> Draft:
        """Draw the next frame, whose scan is given again."""
        waiting, now, pose = self._waiting.popleft(), self._drawn, scan.frame.world_from_ego
        self._drawn += 1
        motion = Motion(scan, np.repeat(waiting.owners, waiting.runs), waiting.sightings)
        canvas = self._canvas
        canvas.begin(pose, now)
        classes = self._classes(motion, None)
        others = np.flatnonzero(motion.owners)
        own = {owner: others[members] for owner, members in groups(motion.owners[others])}
        own[STATIC] = np.flatnonzero(motion.owners == STATIC)
        own.pop(AIRBORNE, None)

        def draw_own(owner: int) -> None:
            if (chosen := own.pop(owner, None)) is not None:
                canvas.draw_own(scan, classes, chosen, owner)

        time_ns, lately = self._times_ns[now], self._times_ns
        frames = (
            bisect_left(lately, time_ns - _LATELY_NS),
            bisect_right(lately, time_ns + _LATELY_NS) - 1,
        )
        for sighting in sorted(motion.sightings, key=lambda s: (not moves(s), s.track)):
            self._shapes.draw(canvas, sighting, now, frames)
            draw_own(sighting.track)
        for owner in list(own):
            draw_own(owner)
        if self._densify:
            self._static.draw(canvas, pose)
        draft = Draft(motion, canvas.drawn(), self._seen.free(self._grid, pose))
        self._forget()
        return draft

    def _classes(self, motion: Motion, image_votes: U8 | None) -> U8:
        """Return each return's vote: its own class, or else its box's, or else the pictures'."""
        classes: U8 = self._scheme.of_log_class.take(motion.scan.classes(missing=NO_VOTE))
        given = {s.track: self._scheme.of_category(s.category) for s in motion.sightings if s.given}
        owned = np.flatnonzero(motion.owners > 0)
        owned = owned[classes[owned] == NO_VOTE]
        for track, members in groups(motion.owners[owned]):
            classes[owned[members]] = given.get(track, NO_VOTE)
        return (
            classes if image_votes is None else np.where(classes == NO_VOTE, image_votes, classes)
        )

    def _forget(self) -> None:
        if len(self._waypoints) < 2 or self._waypoints[1][0] > self._drawn:
            return
        self._waypoints.popleft()
        path_m = np.array([point_m for _, point_m in self._waypoints])
        reach_m = np.full(len(path_m), self._corner_m + _WAYPOINT_M)
        reach_m[-1] = self._range_m + _WAYPOINT_M

        def is_far(centres_m: F64, edge_m: float) -> Bool:
            apart_m = np.linalg.norm(centres_m[:, None] - path_m, axis=2)
            return np.asarray((apart_m > reach_m + edge_m).all(axis=1))

        self._static.forget(is_far)
        self._seen.forget(is_far)
