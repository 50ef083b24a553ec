"""Occ3D's challenge files, in one flat folder that any number of logs may share."""

from collections.abc import Callable, Iterable
from pathlib import Path

from voxtide.core.arrays import Array
from voxtide.core.benchmarks import OCC3D
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.formats import FORMATS
from voxtide.formats.remap import stand_ins
from voxtide.formats.writer import TreeWriter
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid
from voxtide.runtime.engine import to_plain
from voxtide.store.claim import REMEDY, require_empty, require_folder
from voxtide.store.files import write_whole

RECORDS = ".voxtide-predict"
"""A hidden folder, so that the rest can be zipped as it is."""


def claim(root: Path, config: ModelConfig, digest: str, overwrite: bool) -> None:
    """Mark the folder as this model's, or raise if its files would be wrong or mixed."""
    if model_grid(config) != OCC3D.grid:
        raise VoxtideError(
            f"The model's grid is {model_grid(config)}, but Occ3D's is {OCC3D.grid}. Use a model "
            "with the default grid, or --format voxtide."
        )
    require_folder(root)
    mark = root / RECORDS / ".model"
    if mark.is_file() and mark.read_bytes() == digest.encode():
        return
    if not overwrite:
        if mark.is_file() and any(root.rglob("*.npz")):
            raise VoxtideError(f"{root} holds the predictions of another model. {REMEDY}")
        require_empty(root)
    mark.parent.mkdir(parents=True, exist_ok=True)
    write_whole(mark, digest.encode())


def write_key_frames(
    frames: Iterable[tuple[Frame, dict[str, Array], bool]],
    config: ModelConfig,
    root: Path,
    scene: str,
    overwrite: bool,
    tell: Callable[[str], None],
) -> list[Path]:
    """Write each key frame under its token, or else its number, and return the files."""
    if changes := stand_ins(config.class_names, OCC3D):
        tell(f"note: In this format, {', '.join(f'{a} is {b}' for a, b in changes.items())}.")
    writer, grid = TreeWriter(root, FORMATS["occ3d-prediction"], overwrite), model_grid(config)
    files: dict[str, list[Path]] = {}
    for index, (frame, layers, _) in enumerate(frames):
        if not frame.is_key:
            continue
        if (name := frame.token or f"{index:06d}") in files:
            raise VoxtideError(
                f"Two key frames of {scene} are called {name}. Give each its own token."
            )
        files[name] = writer.write(to_plain(layers, grid), config.class_names, scene, name)
    return [path for paths in files.values() for path in paths]
