"""Each tracked object's returns, accumulated in its own frame."""

import numpy as np

from voxtide.core.arrays import U8
from voxtide.core.poses import invert, make_pose
from voxtide.labels.canvas import Canvas
from voxtide.labels.point_set import PointSet, groups
from voxtide.tracking.motion import Motion, Sighting


class Shapes:
    """A shape lives until the last frame that has its track is drawn."""

    def __init__(self, cube_m: float) -> None:
        self._cube_m = cube_m
        self._shapes: dict[int, PointSet] = {}
        self._last_seen: dict[int, int] = {}

    def add(self, motion: Motion, classes: U8, now: int) -> None:
        """Add the owned returns of frame `now`."""
        sightings = {sighting.track: sighting for sighting in motion.sightings}
        self._last_seen.update(dict.fromkeys(sightings, now))
        owned, world_from_scan = np.flatnonzero(motion.owners > 0), make_pose(motion.scan.centre_m)
        for track, members in groups(motion.owners[owned]):
            if track not in self._shapes:
                self._shapes[track] = PointSet(self._cube_m)
            object_from_scan = invert(sightings[track].world_from_object) @ world_from_scan
            points = motion.scan.points
            self._shapes[track].add(points, classes, owned[members], object_from_scan, now)

    def draw(self, canvas: Canvas, sighting: Sighting, now: int, lately: tuple[int, int]) -> None:
        """Draw an object where it is. Registration drifts, so a found one has only the returns
        of the frames `lately`."""
        if shape := self._shapes.get(sighting.track):
            hit = () if sighting.given else (lately,)
            canvas.draw_set(shape, sighting.world_from_object, sighting.track, *hit)
        if self._last_seen.get(sighting.track) == now:
            del self._last_seen[sighting.track]
            self._shapes.pop(sighting.track, None)
