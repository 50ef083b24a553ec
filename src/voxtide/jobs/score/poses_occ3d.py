"""The ego poses in Occ3D's `annotations.json`."""

from collections.abc import Collection

import numpy as np

from voxtide.formats.annotations import Annotations
from voxtide.jobs.score.track import Place, Track
from voxtide.readers.nuscenes.records import Placed, Timed, poses_of


class _Pose(Placed, kw_only=True):
    token: str = "an ego_pose"


class _Frame(Timed, kw_only=True):
    token: str = ""
    ego_pose: _Pose


def annotated_places(
    annotations: Annotations, scenes: Collection[str]
) -> dict[tuple[str, str], Place]:
    """Return the frames of these scenes by scene and token."""
    places: dict[tuple[str, str], Place] = {}
    for scene in filter(scenes.__contains__, annotations.scenes):
        frames = annotations.frames(scene, _Frame)
        tokens = sorted(frames, key=lambda token: frames[token].timestamp)
        for token in tokens:
            frames[token].ego_pose.token = token
        poses = poses_of([frames[token].ego_pose for token in tokens])
        times_ns = np.array([frames[token].timestamp_ns for token in tokens], np.int64)
        track = Track(np.array(list(poses.values())), times_ns)
        places |= {(scene, token): Place(track, step) for step, token in enumerate(tokens)}
    return places
