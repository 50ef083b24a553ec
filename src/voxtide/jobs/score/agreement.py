"""Refuse a prediction that is not about the truth's voxels: it would only score low."""

from collections.abc import Mapping, Sequence

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.formats import Entry, Labels
from voxtide.formats.registry import OWN
from voxtide.formats.remap import strangers
from voxtide.jobs.score.poses_own import is_stated, stored_track
from voxtide.jobs.score.track import Place, Track

_SAME_TIME_NS = 1_000_000
_SAME_M = 0.01
_SAME_MOUNT_M = 0.05
_NOISE_M = 0.5  # for most of the first frames; a LiDAR is farther than this from the road
_OUTLIER_M = 2.0
_DRIFT = 0.1  # of the distance driven
_FIRST_FRAMES = 5
_LEVER_M = 10.0  # a turn counts by how far it moves a point this far away
_REMEDY = "Predict in the truth's frame, with its poses: not the LiDAR's frame against the ego's."


def require_same_voxels(prediction: Labels, predicted: Entry, truth: Labels, true: Entry) -> None:
    """Raise unless the folders of these two frames agree in grid, class names and origin."""
    grid, true_grid = _grid(prediction, predicted), _grid(truth, true)
    if not grid.matches(true_grid):
        raise VoxtideError(
            f"{predicted.path} lies on {grid}, but {true.path} on {true_grid}. Predict on the "
            "truth's grid and in its frame: resampling would change what is occupied."
        )
    if not (meta := prediction.metas.get(predicted.path.parent)):
        return
    known = [name.lower() for name in truth.benchmark.class_names]
    strays = strangers(meta.class_names, truth.benchmark)
    if truth.format == OWN and known and strays:
        raise VoxtideError(
            f"{predicted.path} has the class {strays[0]!r}, which {true.path} lacks. In meta.json, "
            f"name the classes as the truth does, in any order: {', '.join(known)}."
        )
    if meta.lidar_mount_m and _has_other_origin(np.array(meta.lidar_mount_m), truth, true):
        raise VoxtideError(
            f"{predicted.path} has its LiDAR at {meta.lidar_mount_m} m in its grid, so it is in "
            f"another frame than {true.path}. {_REMEDY}"
        )


def pose_difference_m(
    predicted: Sequence[Entry], true: Sequence[Entry], places: Mapping[Entry, Place]
) -> float:
    """Return how far one scene's stored poses are from the truth's, if noise or drift explains it.

    Frames that state no pose and no time are taken to be the truth's. A truth with no `places`
    is held to its default poses only by a prediction that has no times either.
    """
    track = stored_track(predicted)
    if not is_stated(track) or (not places and track.times_ns is not None):
        return 0.0
    if not places:
        defaults = stored_track(true)
        places = {entry: Place(defaults, step) for step, entry in enumerate(true)}
    own = [places[entry] for entry in true]
    _require_same_times(track, own, predicted, true)
    true_from_predicted = np.linalg.inv([p.world_from_grid for p in own]) @ track.world_from_grid
    offsets = true_from_predicted[:, :3] - np.eye(4)[:3]
    turns_m = np.linalg.norm(offsets[..., :3], axis=1).max(axis=1) * _LEVER_M
    apart_m = np.maximum(np.linalg.norm(offsets[..., 3], axis=1), turns_m)
    beyond_m = apart_m - [_DRIFT * place.track.travelled_m[place.step] for place in own]
    is_fixed = len(own) > 1 and np.ptp(offsets, axis=0).max() < 1e-4  # a mount, not an error
    at_first_m = beyond_m[0] if is_fixed else np.median(beyond_m[:_FIRST_FRAMES])
    if at_first_m > (_SAME_MOUNT_M if is_fixed else _NOISE_M) or beyond_m.max() > _OUTLIER_M:
        worst = int(beyond_m.argmax())
        raise VoxtideError(
            f"{predicted[worst].path} has another pose than {true[worst].path}: it puts voxels "
            f"near the ego {apart_m[worst]:.2f} m from the truth's, which is no drift or noise. "
            f"{_REMEDY}"
        )
    return float(apart_m.max()) if apart_m.max() > _SAME_M else 0.0


def _require_same_times(
    track: Track, own: Sequence[Place], predicted: Sequence[Entry], true: Sequence[Entry]
) -> None:
    if track.times_ns is None or own[0].track.times_ns is None:
        return
    for time_ns, place, entry, other in zip(track.times_ns, own, predicted, true, strict=True):
        if abs(late_ns := int(time_ns) - place.timestamp_ns) > _SAME_TIME_NS:
            raise VoxtideError(
                f"{entry.path} has a timestamp {late_ns / 1e9:+.3f} s from that of {other.path}. "
                "Score a prediction of the same log, with its frames numbered as the truth's are."
            )


def _grid(labels: Labels, entry: Entry) -> GridSpec:
    grid = (labels.metas.get(entry.path.parent) or labels.source).grid
    assert grid is not None
    return grid


def _has_other_origin(mount_m: F64, truth: Labels, true: Entry) -> bool:
    if meta := truth.metas.get(true.path.parent):
        return bool(meta.lidar_mount_m and np.abs(mount_m - meta.lidar_mount_m).max() > _NOISE_M)
    return bool(np.abs(mount_m).max() < _NOISE_M) != (truth.benchmark.frame == "lidar")
