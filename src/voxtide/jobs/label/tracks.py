"""The table of tracks: a row for each object in each frame, in the world frame."""

import csv
import math
from typing import TextIO

import numpy as np

from voxtide.core.occupancy import Occupancy
from voxtide.labels.classes import ClassScheme
from voxtide.labels.labelled import Labelled
from voxtide.tracking.motion import Sighting

_HEADER = (
    *("frame", "timestamp_ns", "instance", "source", "name", "category", "class"),
    *("x_m", "y_m", "z_m", "length_m", "width_m", "height_m", "yaw_rad"),
    *("vx_mps", "vy_mps", "vz_mps"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")


class TrackTable:
    """Writes each frame's rows as it comes, and keeps only the objects of the last."""

    def __init__(self, file: TextIO, scheme: ClassScheme) -> None:
        self._rows, self._scheme = csv.writer(file, lineterminator="\n"), scheme
        self._classes: dict[int, int] = {}
        self._rows.writerow(_HEADER)

    def add(self, index: int, labelled: Labelled) -> None:
        """Write one frame's objects. One with no voxel keeps the class that it last had."""
        occupancy, sightings = labelled.occupancy, labelled.motion.sightings
        known = self._classes | (_commonest_classes(occupancy) if sightings else {})
        self._classes = {}
        for sighting in sorted(sightings, key=lambda sighting: sighting.track):
            given, track = sighting.given, sighting.track
            unseen = self._scheme.of_category(sighting.category) if given else self._scheme.mover
            self._classes[track] = known.get(track, unseen)
            texts = sighting.name, sighting.category, self._scheme.names[self._classes[track]]
            which = index, occupancy.timestamp_ns, track, "given" if given else "found"
            numbers = ("" if math.isnan(n) else f"{n:z.4f}" for n in _box(sighting))
            self._rows.writerow((*which, *map(_as_text, texts), *numbers))


def _commonest_classes(occupancy: Occupancy) -> dict[int, int]:
    """Return the class of most of each instance's voxels."""
    assert occupancy.instance is not None and occupancy.semantics is not None
    cells = np.flatnonzero(occupancy.instance != 0)
    pairs = occupancy.instance.take(cells).astype(np.int64) << 8 | occupancy.semantics.take(cells)
    pairs, counts = np.unique(pairs, return_counts=True)
    return dict(divmod(pair, 256) for pair in pairs[counts.argsort(kind="stable")].tolist())


def _box(sighting: Sighting) -> list[float]:
    """Return the box's centre, size and yaw, and its centre's velocity."""
    pose, lower, upper = sighting.world_from_object, sighting.lower_m, sighting.upper_m
    arm_m = pose[:3, :3] @ np.add(lower, upper) / 2
    turning_mps = sighting.yaw_rate_radps * np.array([-arm_m[1], arm_m[0], 0.0])
    return [
        *(pose[:3, 3] + arm_m).tolist(),
        *np.subtract(upper, lower).tolist(),
        math.atan2(pose[1, 0], pose[0, 0]),
        *(sighting.velocity_mps + turning_mps).tolist(),
    ]


def _as_text(text: str) -> str:
    """Return a cell that no spreadsheet takes for a formula, or for the end of a row."""
    text = " ".join(text.splitlines())
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
