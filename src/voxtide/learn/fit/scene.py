"""A whole log's labels, in one pass."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from voxtide.core.ahead import ahead
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.core.poses import invert, transform
from voxtide.ground.plane import fit_ground_plane
from voxtide.labels.classes import NO_VOTE, ClassScheme
from voxtide.learn.fit.fusion import fuse
from voxtide.learn.fit.pairing import LEAST_TRAVEL_VOXELS, choose_sources
from voxtide.learn.fit.sight import Seen
from voxtide.learn.fit.stream import mapped, nearest_at, with_neighbours
from voxtide.learn.fit.surveying import PAIRED_S, frames_in, survey
from voxtide.learn.fit.views import Instant

_VOTERS_S = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0, 2.5, 3.0)
_GROUND_S, _EVERY, _ON_ROAD_M = 1.5, 7, 0.15


def fitted(
    log: Log, grid: GridSpec, scheme: ClassScheme, steps: int, threads: int
) -> Iterator[Occupancy]:
    """Yield each frame's labels, on a grid at the pose that the log gave."""
    surveyed = survey(log, scheme.of_log_class, grid.voxel_size_m, threads)
    seen: Iterator[Seen] = (each.seen for each in surveyed)
    if steps:
        from voxtide.learn.fit.refining import refined

        seen = refined(ahead(surveyed, frames_in(log, 2.0) if threads > 1 else 1), grid, steps)
    around = with_neighbours(seen, frames_in(log, _VOTERS_S[-1]))
    for index, labels in enumerate(mapped(partial(_labels, grid, scheme), around, threads)):
        yield replace(labels, world_from_grid=log.ego_pose(index))


def _labels(grid: GridSpec, scheme: ClassScheme, around: Mapping[int, Seen]) -> Occupancy:
    now = around[0]
    others = {seen.timestamp_ns: seen for k, seen in around.items() if k and seen.sights}
    return fuse(now, [now, *nearest_at(others, now.timestamp_ns, _VOTERS_S)], grid, scheme)


def first_parallax(log: Log, voxel_size_m: float) -> int:
    """Return the first frame from which depth can be had, or raise if there is none."""
    least_m, rigs = LEAST_TRAVEL_VOXELS * voxel_size_m, set()
    for index, around in enumerate(with_neighbours(log, frames_in(log, PAIRED_S))):
        cameras = around[0].cameras
        if (names := frozenset(camera.name for camera in cameras)) not in rigs:
            rigs.add(names)
            views = Instant.of(around[0]).views
            if any(choose_sources(view, views, voxel_size_m).at_once for view in views):
                return index
        for old, new in product(cameras, (c for frame in around.values() for c in frame.cameras)):
            apart_m = math.dist(old.world_from_camera[:3, 3], new.world_from_camera[:3, 3])
            if old.name == new.name and apart_m >= least_m:
                return index
    if not any(rigs):
        raise VoxtideError(
            f"{log.name} has no camera pictures. Add its cameras, as docs/rig.md describes, or "
            "label it from its LiDAR with `voxtide label`."
        )
    raise VoxtideError(
        f"{log.name} has no parallax, so its pictures hold no depth: no two cameras share a view "
        f"from different places, and none moves {least_m:g} m between pictures within "
        f"{PAIRED_S:g} s. Give a stereo pair or a moving camera, or, for a slow one, a smaller "
        "--voxel-size."
    )


def road_height_m(log: Log, voxel_size_m: float, threads: int) -> float | None:
    """Return the road's height in the ego frame as the first pictures show it, if they do."""
    points, no_classes = [np.empty((0, 3))], np.full(256, NO_VOTE, np.uint8)
    start = log[: frames_in(log, _GROUND_S) + 1]
    for seen, _, _ in survey(start, no_classes, voxel_size_m, threads):
        for sight in seen.sights:
            ego_from_camera = invert(seen.world_from_ego) @ sight.world_from_camera
            points.append(transform(ego_from_camera, sight.points[::_EVERY, :3]))
    found = np.concatenate(points)
    if (plane := fit_ground_plane(found)) is None:
        return None
    # Cameras see no road near the ego, and a slight error in the plane's slope adds up on the way.
    road = found[abs(plane.height_m(found)) < _ON_ROAD_M]
    nearest = np.argsort(np.hypot(road[:, 0], road[:, 1]))[: len(road) // 4 + 1]
    return float(np.median(road[nearest, 2]))
