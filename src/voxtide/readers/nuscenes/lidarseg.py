"""The classes of key frames' points."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import U8, Bool
from voxtide.core.classes import occ3d_class
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import reading
from voxtide.readers.nuscenes.records import Lidarseg
from voxtide.readers.nuscenes.tables import Capture, Tables

_NOT_THE_WORLD = ("noise", "vehicle.ego")
_ABSENT = "The lidarseg files are absent, so points have no classes."


class PointLabels:
    """A scene's lidarseg files, mapped by name to Occ3D's classes."""

    def __init__(self, tables: Tables, scans: list[Capture]) -> None:
        tokens = [scan.row.token for scan in scans] if tables.has("lidarseg") else []
        rows = tables.select("lidarseg", Lidarseg, "sample_data_token", tokens)
        paths = {row.sample_data_token: tables.file(row.filename) for row in rows}
        self.paths = paths if any(map(Path.exists, paths.values())) else {}
        self.notes = [] if self.paths == paths else [_ABSENT]
        names = {c.index: c.name for c in tables.categories.values() if c.index is not None}
        if self.paths and not names:
            raise VoxtideError(
                f"{tables.path('category')} gives no index for the lidarseg labels. "
                "Replace it with the category.json of the lidarseg download."
            )
        self._classes = np.array([occ3d_class(names.get(raw, "")) for raw in range(256)], np.uint8)
        self._dropped = np.array([names.get(raw) in _NOT_THE_WORLD for raw in range(256)])

    def read(self, scan: Capture, points: int) -> tuple[U8, Bool] | None:
        """Return each point's class, and whether it is noise or the ego, if the scan has labels."""
        if not (path := self.paths.get(scan.row.token)):
            return None
        with reading(path):
            if (size := path.stat().st_size) != points:
                raise VoxtideError(
                    f"{path} has {size:,} labels, but its scan has {points:,} points. "
                    "One of the two is truncated: copy them again."
                )
            raw = np.fromfile(path, np.uint8)
        return self._classes.take(raw), self._dropped.take(raw)
