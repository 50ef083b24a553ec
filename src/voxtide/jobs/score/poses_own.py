"""The poses and times that our own frames carry."""

from collections.abc import Sequence

import numpy as np

from voxtide.core.poses import as_pose
from voxtide.formats import Entry
from voxtide.jobs.score.track import Track
from voxtide.store.frames import load_timestamp_ns


def stored_track(entries: Sequence[Entry]) -> Track:
    """Read the frames' poses without their voxels. Times that are all zero are no times."""
    poses = [
        as_pose(
            entry.arrays(["world_from_grid"]).get("world_from_grid", np.eye(4)),
            f"world_from_grid in {entry.path}",
        )
        for entry in entries
    ]
    times_ns = np.array([load_timestamp_ns(entry.path) for entry in entries], np.int64)
    return Track(np.array(poses), times_ns if times_ns.any() else None)


def is_stated(track: Track) -> bool:
    """Whether the frames hold more than an `Occupancy`'s defaults."""
    return track.times_ns is not None or bool((track.world_from_grid != np.eye(4)).any())
