"""A labelled frame as the files that a benchmark's loaders read."""

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import invert, make_pose, transform
from voxtide.formats import FORMATS, semantickitti, to_benchmark
from voxtide.formats.entry import is_number
from voxtide.formats.index import SceneIndex
from voxtide.formats.remap import stand_ins
from voxtide.formats.writer import require_plain
from voxtide.labels.labelled import Labelled
from voxtide.mapping.mapper import Mapper
from voxtide.readers.images import read_image
from voxtide.tracking.scan import Scan

_UNNAMED = {"static": "building", "mover": "other-vehicle"}
"""SemanticKITTI scores no catch-all. Ignoring every obstacle would teach that there are none."""
_JPEG_QUALITY = 95


class DropIn:
    """Encodes one scene's key frames, in order."""

    def __init__(
        self,
        format: str,
        scene: str,
        class_names: tuple[str, ...],
        has_classes: bool,
        tell: Callable[[str], None],
    ) -> None:
        self._format, self._scene, self._class_names = format, scene, class_names
        self._names: set[str] = set()
        self.index = SceneIndex()
        if format == "semantickitti" and not has_classes:
            self._class_names = tuple(_UNNAMED.get(name, name) for name in class_names)
            tell("note: With no classes, obstacles are building and movers are other-vehicle.")
        if changes := stand_ins(self._class_names, FORMATS[format].benchmark):
            swaps = (f"{old} is {new or 'ignored'}" for old, new in changes.items())
            tell(f"note: In this format, {', '.join(swaps)}.")
        if format == "openocc":
            tell("note: OpenOcc cannot say unobserved. Train only inside the added mask_lidar.")

    def __len__(self) -> int:
        return len(self._names)

    def encode(self, index: int, labelled: Labelled) -> dict[str, bytes]:
        """Return the files by their paths in the tree, and none unless it is a key frame."""
        scan, format = labelled.motion.scan, FORMATS[self._format]
        if not scan.frame.is_key:
            return {}
        name = self._name(index, scan.frame.token)
        occupancy = to_benchmark(labelled.occupancy, self._class_names, format.benchmark)
        files = format.encode(occupancy, self._scene, name)
        if self._format == "semantickitti":
            files |= self._input(scan, occupancy, name)
        if self._format == "occ3d":
            gt_path = next(iter(files))
            paths = {c.name: self._picture(c, name, files) for c in scan.frame.cameras}
            self.index.add(name, scan.frame, gt_path, paths)
        return files

    def _name(self, index: int, token: str) -> str:
        needs_number = self._format == "semantickitti" and not is_number(token)
        name = f"{index:06d}" if needs_number or not token else token
        require_plain(name)
        if name in self._names:
            raise VoxtideError(
                f"Two key frames of {self._scene} are called {name}. Give each its own token."
            )
        self._names.add(name)
        return name

    def _picture(self, camera: Camera, name: str, files: dict[str, bytes]) -> str:
        """Return a picture's path. One that has no file of its own, as in a bag, joins `files`."""
        if isinstance(camera.image, partial) and camera.image.func is read_image:
            return str(Path(camera.image.args[0]).absolute())
        from PIL import Image

        buffer = io.BytesIO()
        Image.fromarray(camera.image()).save(buffer, "jpeg", quality=_JPEG_QUALITY)
        channel = re.sub(r"\W", "_", camera.name)
        files[path := f"imgs/{self._scene}/{channel}/{name}.jpg"] = buffer.getvalue()
        return path

    def _input(self, scan: Scan, labels: Occupancy, name: str) -> dict[str, bytes]:
        """Return the voxels that this scan alone hit, and those that it saw."""
        grid = labels.grid
        grid_from_scan = invert(make_pose(-scan.centre_m) @ labels.world_from_grid)
        points = transform(grid_from_scan, scan.points.T)
        hit = np.zeros(grid.shape, np.bool_)
        hit[tuple(grid.locate(points)[0].T)] = True
        reach_m = float(np.linalg.norm(grid.corners_m, axis=1).max())
        mapper = Mapper(grid.voxel_size_m, reach_m, "octomap", threads=1)
        sweeps = np.split(points, scan.starts[1:-1])
        for origin, ends in zip(transform(grid_from_scan, scan.origins), sweeps, strict=False):
            mapper.insert(ends[ends[:, 0] >= 0], origin, 0)  # the grid is ahead of the LiDAR
        crossed = mapper.occupancy(grid).state != State.UNOBSERVED.value
        seen = hit | crossed & (labels.state != State.UNOBSERVED.value)
        return semantickitti.encode_input(hit, seen, self._scene, name)
