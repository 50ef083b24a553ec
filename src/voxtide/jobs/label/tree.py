"""One log's share of a benchmark's tree, which any number of logs and runs may share."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats.annotations import ANNOTATIONS
from voxtide.formats.index import require_own_index, write_index
from voxtide.formats.writer import require_plain
from voxtide.store.claim import (
    REMEDY,
    check_claim,
    earlier_result,
    holding,
    require_empty,
    require_folder,
)
from voxtide.store.files import naming, remove_scratch
from voxtide.store.layout import META
from voxtide.store.meta import Meta
from voxtide.store.writer import OutputWriter

_REPORTS, PART = "reports", "frames.json"
_FOLDERS = {
    "occ3d": {"gts": "*/labels.npz", "imgs": "*/*.jpg"},
    "openocc": {"openocc_v2": "*/labels.npz"},
    "semantickitti": {"sequences": "voxels/*"},
}
"""The folders of scenes that each format has, and the files of a scene in them."""
_SUFFIXES = (".npz", ".jpg", ".label", ".invalid", ".occluded", ".bin")


class SceneWriter(OutputWriter):
    """Writes frames into the tree at `root`, and all else into the scene's folder of reports."""

    def __init__(self, root: Path, format: str, scene: str, meta: Meta, overwrite: bool) -> None:
        self._root, self._format, self._scene = root, format, scene
        self._coming: deque[dict[str, bytes]] = deque()
        super().__init__(reports_folder(root, format) / scene, meta, overwrite)

    @property
    def has_new_frames(self) -> bool:
        return False  # they are not in `folder`

    def expect(self, files: dict[str, bytes]) -> None:
        """Take a frame's files, by their paths in the tree, from any thread before its `append`."""
        self._coming.append(files)

    def _frame_files(self) -> list[Path]:
        return _scene_files(self._root, self._format, self._scene)

    def _encode(self, occupancy: Occupancy) -> dict[Path, bytes]:
        return {self._root / path: content for path, content in self._coming.popleft().items()}


def reports_folder(root: Path, format: str) -> Path:
    """Return where each scene has a folder with its description, pages and tracks."""
    return root / _REPORTS / format


def scene_folders(root: Path, format: str, scene: str) -> list[Path]:
    """Return the folders that may hold a scene's frames."""
    return [root / name / scene for name in _FOLDERS[format]]


def check_root(root: Path, format: str, overwrite: bool) -> None:
    """Raise unless a tree may be begun or added to here."""
    require_folder(root)
    if not overwrite and not any(reports_folder(root, name).is_dir() for name in _FOLDERS):
        require_empty(root, beside=[_REPORTS])  # which another run may have just begun
    if format == "occ3d":
        require_own_index(root)


@contextmanager
def write_scene(
    root: Path, format: str, scene: str, meta: Meta, overwrite: bool
) -> Iterator[SceneWriter]:
    """Hold a scene for one run, as `write_output` holds a folder."""
    require_plain(scene)
    folder = reports_folder(root, format) / scene

    def check() -> None:
        files, earlier = _scene_files(root, format, scene), earlier_result(folder)
        if files and not earlier:
            raise VoxtideError(
                f"{files[0]} is in the way, and is not part of a result that this voxtide can "
                "replace. Move it, or choose another --out folder."
            )
        if files and earlier and not overwrite and replace(earlier, finished=True) != meta:
            raise VoxtideError(
                f"{root} holds a scene {scene} of another log or with other options: see "
                f"{folder / META}. {REMEDY}"
            )
        check_claim(folder, meta, overwrite)

    with holding(folder, check, lambda _: _tidy(root, format, scene)):
        writer = SceneWriter(root, format, scene, meta, overwrite)
        yield writer
        writer.finish()


def index_scenes(root: Path, format: str) -> None:
    """List every finished scene in `annotations.json`, if the format has one."""
    if format == "occ3d" and reports_folder(root, format).is_dir():
        with naming(root / ANNOTATIONS):
            write_index(root, _parts(root, format))


def _parts(root: Path, format: str) -> Iterator[tuple[str, Path]]:
    for path in reports_folder(root, format).glob(f"*/{PART}"):
        scene, meta = path.parent.name, earlier_result(path.parent)
        if meta and meta.finished and scene_folders(root, format, scene)[0].is_dir():
            yield scene, path


def _scene_files(root: Path, format: str, scene: str) -> list[Path]:
    found = ((root / name / scene).glob(files) for name, files in _FOLDERS[format].items())
    return sorted(path for paths in found for path in paths if path.suffix in _SUFFIXES)


def _tidy(root: Path, format: str, scene: str) -> None:
    """Remove scratch files, and the folders that they or stale frames leave empty."""
    remove_scratch(reports_folder(root, format) / scene)
    for name, files in _FOLDERS[format].items():
        for folder in (root / name / scene).glob(files.partition("/")[0] + "/"):
            remove_scratch(folder)
            with suppress(OSError):
                folder.rmdir()
