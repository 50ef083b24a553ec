"""Where things lie in an output folder."""

import re
from pathlib import Path

META = "meta.json"
FRAMES = "frames"
PAGE = "index.html"
POSES = "poses.txt"
TRACKS = "tracks.csv"
QUALITY_PAGE, QUALITY_DATA = "quality.html", "quality.json"


def frame_path(folder: Path, number: int) -> Path:
    """Return the file of one frame."""
    return folder / FRAMES / f"{number:06d}.npz"


def frame_number(path: Path) -> int | None:
    """Return the number in a frame file's name, or None for any other name."""
    return int(path.stem) if re.fullmatch(r"([0-9]{6}|[1-9][0-9]{6,})\.npz", path.name) else None


def frame_paths(folder: Path) -> dict[int, Path]:
    """Return the folder's frame files by number, in order."""
    numbered = ((frame_number(path), path) for path in (folder / FRAMES).glob("*.npz"))
    return dict(sorted((number, path) for number, path in numbered if number is not None))
