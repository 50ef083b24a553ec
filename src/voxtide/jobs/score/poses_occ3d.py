"""Occ3D's `annotations.json`: its splits and its ego poses."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.jobs.score.track import Place, Track
from voxtide.readers.files import reading
from voxtide.readers.nuscenes.records import Placed, Timed, poses_of

ANNOTATIONS = "annotations.json"


class _Pose(Placed, kw_only=True):
    token: str = "an ego_pose"


class _Frame(Timed, kw_only=True):
    token: str = ""
    ego_pose: _Pose


class _Annotations(msgspec.Struct):
    scene_infos: dict[str, msgspec.Raw]
    train_split: list[str] = []
    val_split: list[str] = []


def annotated_splits(path: Path) -> dict[str, list[str]]:
    """Return the scenes of "train" and "val"."""
    annotations = _read(path)
    return {"train": annotations.train_split, "val": annotations.val_split}


def annotated_places(path: Path, scenes: Collection[str]) -> dict[str, Place]:
    """Return the frames of these scenes by their tokens."""
    places: dict[str, Place] = {}
    for scene, text in _read(path).scene_infos.items():
        if scene not in scenes:
            continue
        with _decoding(path):  # not strictly, since the timestamps are strings
            frames = msgspec.json.decode(text, type=dict[str, _Frame], strict=False)
        tokens = sorted(frames, key=lambda token: frames[token].timestamp)
        for token in tokens:
            frames[token].ego_pose.token = token
        poses = poses_of([frames[token].ego_pose for token in tokens])
        times_ns = np.array([frames[token].timestamp_ns for token in tokens], np.int64)
        track = Track(np.array(list(poses.values())), times_ns)
        places |= {token: Place(track, step) for step, token in enumerate(tokens)}
    return places


def _read(path: Path) -> _Annotations:
    with _decoding(path):
        require_memory(2 * path.stat().st_size, f"Reading {path}", "Give a nuScenes root instead.")
        text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        return msgspec.json.decode(text, type=_Annotations)


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with reading(path):
        try:
            yield
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise VoxtideError(
                f"{path} is not Occ3D's {ANNOTATIONS} in UTF-8: {error}. Restore it from the "
                "download, or give other poses with --poses."
            ) from None
