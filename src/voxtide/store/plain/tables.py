"""The text of a saved log's tables. Every number reads back exactly."""

import csv
import io
from collections.abc import Iterable, Sequence

from voxtide.core.arrays import F64
from voxtide.core.frame import Box
from voxtide.core.poses import quaternion_of

BOX_COLUMNS = (
    *("track_id", "category", "x", "y", "z", "length", "width", "height"),
    *("qx", "qy", "qz", "qw"),
)


def pose_line(pose: F64) -> str:
    """Return KITTI's 12 numbers."""
    return " ".join(map(repr, pose[:3].ravel().tolist())) + "\n"


def time_line(time_ns: int) -> str:
    """Return seconds, to the nanosecond."""
    return "{}{}.{:09d}\n".format("-" * (time_ns < 0), *divmod(abs(time_ns), 10**9))


def box_cells(box: Box) -> list[object]:
    """Return a box's values under `BOX_COLUMNS`, in the world frame."""
    pose = box.world_from_box
    numbers = (*pose[:3, 3], *box.size_m, *quaternion_of(pose))
    return [box.track_id, box.category, *map(float, numbers)]


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Return rows as lines of a CSV."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
