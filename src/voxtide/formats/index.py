"""Write Occ3D's `annotations.json`, from one part for each scene."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.poses import invert, quaternion_of
from voxtide.formats.annotations import ANNOTATIONS
from voxtide.store.files import remove_scratch, scratch_path

_OPENING = b'{"made_by":"voxtide",'
_LOCK = ".voxtide-index-lock"


class SceneIndex:
    """One scene's frames, in time order."""

    def __init__(self) -> None:
        self._records: dict[str, dict[str, Any]] = {}

    def add(self, name: str, frame: Frame, gt_path: str, img_paths: Mapping[str, str]) -> None:
        """Describe a frame, given the file of each camera's picture.

        A camera's `ego_pose` is the frame's, so its `extrinsic` takes in the ego's motion between.
        """
        ego_pose, ego_from_world = _pose(frame.world_from_ego), invert(frame.world_from_ego)
        previous = next(reversed(self._records), "")
        if previous:
            self._records[previous]["next"] = name
        self._records[name] = {
            "timestamp": str(frame.timestamp_ns // 1000),
            "gt_path": gt_path,
            "prev": previous,
            "next": "",
            "ego_pose": ego_pose,
            "camera_sensor": {
                camera.name: {
                    "img_path": img_paths[camera.name],
                    "intrinsic": camera.intrinsics.tolist(),
                    "extrinsic": _pose(ego_from_world @ camera.world_from_camera),
                    "ego_pose": ego_pose,
                }
                for camera in frame.cameras
            },
        }

    def encode(self) -> bytes:
        """Return the scene's part."""
        return msgspec.json.encode(self._records)


def require_own_index(root: Path) -> None:
    """Raise if the folder has an index that `write_index` did not write."""
    if (path := root / ANNOTATIONS).exists():
        with path.open("rb") as file:
            if file.read(len(_OPENING)) != _OPENING:
                raise VoxtideError(
                    f"{path} is in the way, and voxtide did not write it as it is now. Move it, "
                    "or choose another --out folder."
                )


def write_index(root: Path, parts: Iterator[tuple[str, Path]]) -> None:
    """Write the index of scenes and their parts, which are listed once other runs are kept out."""
    with FileLock(root / _LOCK):
        require_own_index(root)
        remove_scratch(root)
        scenes, scratch = dict(sorted(parts)), scratch_path(root / ANNOTATIONS)
        with scratch.open("wb") as file:
            splits = msgspec.json.encode(list(scenes))
            file.write(_OPENING + b'"train_split":%b,"val_split":[],"scene_infos":{' % splits)
            for index, (scene, part) in enumerate(scenes.items()):
                key = msgspec.json.encode(scene)
                file.writelines([b"," * bool(index), key, b":", part.read_bytes()])
            file.write(b"}}\n")
        scratch.replace(root / ANNOTATIONS)


def _pose(pose: F64) -> dict[str, list[float]]:
    x, y, z, w = quaternion_of(pose).tolist()
    return {"translation": pose[:3, 3].tolist(), "rotation": [w, x, y, z]}
