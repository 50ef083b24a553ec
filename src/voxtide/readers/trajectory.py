"""Pose files and time files."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import as_pose, is_rigid, pad_poses, poses_from_quaternions
from voxtide.readers.table import Table, read_table

DEFAULT_PERIOD_NS = 100_000_000
_TUM_NAMES = ("x", "y", "z", "qx", "qy", "qz", "qw")


def poses_in(table: Table) -> F64:
    """Return the (N, 4, 4) transforms of a table in KITTI's, TUM's or the 4x4 form."""
    rows, width = table.values.shape
    if width == 8:
        return _tum_poses(table)
    if width not in (12, 16):
        raise VoxtideError(
            f"{table.where(0)} has {width} numbers. Give each pose on one line, with decimal "
            "points: 12 numbers (a 3x4 matrix, row by row), 16 (4x4) or 8 (time x y z qx qy qz qw)."
        )
    poses = pad_poses(table.values.reshape(rows, -1, 4))
    for row in np.flatnonzero(~is_rigid(poses)):
        as_pose(poses[row], f"The pose in {table.where(row)}")
    return poses


def pose_times_ns(table: Table) -> I64 | None:
    """Return the times of a table of poses, if its form has them."""
    return table.times_ns(_tum_columns(table)[0]) if table.values.shape[1] == 8 else None


def read_times(path: Path) -> Table:
    """Read a file with one time in seconds on each line."""
    table = read_table(path)
    if table.values.shape[1] != 1:
        raise VoxtideError(
            f"{table.where(0)} has {table.values.shape[1]} numbers. Give one time a line, in "
            "seconds, with a decimal point."
        )
    return table


def _tum_poses(table: Table) -> F64:
    values = table.values[:, _tum_columns(table)]
    lengths = np.linalg.norm(values[:, 4:], axis=1)
    for row in np.flatnonzero(np.abs(lengths - 1) > 0.1):
        raise VoxtideError(
            f"{table.where(row)}: the quaternion has length {lengths[row]:.3g}, so it is not a "
            "rotation. Give time x y z qx qy qz qw."
        )
    return poses_from_quaternions(values[:, 1:4], values[:, 4:])


def _tum_columns(table: Table) -> list[int]:
    """Return the columns of time, x, y, z, qx, qy, qz, qw: TUM's, unless a header differs."""
    names = [name.replace("_", "").replace(".", "") for name in table.header]
    names = [name[1] if name in ("tx", "ty", "tz", "px", "py", "pz") else name for name in names]
    if set(_TUM_NAMES) <= set(names):
        columns = [names.index(name) for name in _TUM_NAMES]
        return [*(set(range(8)) - set(columns)), *columns]
    if names and names[4].endswith("w"):
        return [0, 1, 2, 3, 5, 6, 7, 4]
    return list(range(8))
