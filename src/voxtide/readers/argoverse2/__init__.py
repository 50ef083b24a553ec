"""Argoverse 2 sensor logs. The ego is at the rear axle, and the world is the city's frame."""

from functools import partial
from pathlib import Path

from voxtide.core.options import ReadOptions
from voxtide.readers import files
from voxtide.readers.argoverse2.log import Argoverse2Log
from voxtide.readers.source import Source

LOOKS_FOR = "an Argoverse 2 log: sensors/lidar/*.feather"


def find(path: Path, options: ReadOptions) -> list[Source]:
    """Return the log at `path`, if it is one."""
    if files.find(path, "city_se3_egovehicle.feather") or files.files_of_type(
        path / "sensors" / "lidar", [".feather"]
    ):
        return [Source(str(path), partial(Argoverse2Log, path))]
    return []
