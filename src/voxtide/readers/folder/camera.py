"""One camera of a rig. Its pictures are decoded only when they are asked for."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F32, U8
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera
from voxtide.readers.folder.ego import EgoPath
from voxtide.readers.folder.labels import as_classes
from voxtide.readers.folder.rig import CameraEntry
from voxtide.readers.images import read_channel, read_image

CHANNEL_SUFFIXES = (".png", ".npy")


@dataclass(frozen=True)
class RigCamera:
    """`images` holds the file and time for each frame that has one, all covered by `ego`."""

    entry: CameraEntry
    images: dict[int, tuple[Path, int]]
    masks: dict[Path, Path]
    depths: dict[Path, Path]
    class_count: int
    ego: EgoPath

    def at(self, frame: int) -> Camera:
        """Return the camera in a frame, where it was when it took its picture."""
        path, time_ns = self.images[frame]
        return Camera(
            self.entry.name,
            self.ego.at(time_ns) @ self.entry.mount(),
            self.entry.matrix(),
            time_ns,
            partial(read_image, path),
            np.array(self.entry.distortion) if self.entry.distortion else None,
            self.entry.fisheye,
            partial(self._read_mask, self.masks[path]) if path in self.masks else None,
            partial(self._read_depth, self.depths[path]) if path in self.depths else None,
        )

    def _read_mask(self, path: Path) -> U8:
        return as_classes(read_channel(path), self.class_count, path)

    def _read_depth(self, path: Path) -> F32:
        values = read_channel(path)
        if self.entry.depth_unit_m is None and values.dtype.kind != "f":
            raise VoxtideError(
                f"{path} holds whole numbers, in no known unit. Give the camera a depth_unit_m in "
                "rig.toml, such as 0.001 for millimetres."
            )
        with np.errstate(over="ignore", invalid="ignore"):
            depth_m = (values * (self.entry.depth_unit_m or 1.0)).astype(np.float32)
        depth_m[~((depth_m > 0) & (depth_m < np.inf))] = np.nan
        return depth_m
