"""What the exported files have in common."""

from pathlib import Path
from typing import Literal, get_args

from voxtide.core.errors import VoxtideError

Coordinates = Literal["grid", "world"]
MARK = "Written by voxtide"
"""In a comment near the top of each file whose format has comments."""


def in_world(coordinates: Coordinates) -> bool:
    """Return whether `coordinates` names the world's frame and not the grid's."""
    if coordinates not in get_args(Coordinates):
        raise VoxtideError(f"There are no coordinates {coordinates!r}. Use grid or world.")
    return coordinates == "world"


def has_mark(path: Path) -> bool:
    """Return whether voxtide wrote the file."""
    with path.open("rb") as file:
        return MARK.encode() in file.read(128)
