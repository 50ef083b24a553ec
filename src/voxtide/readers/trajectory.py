"""Pose files and time files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import as_pose, is_rigid, make_pose, pad_poses, poses_from_quaternions
from voxtide.readers.columns import Columns, read_columns
from voxtide.readers.stamps import Stamps
from voxtide.readers.table import Table, read_table

DEFAULT_PERIOD_NS = 100_000_000
_QUATERNION = ("qx", "qy", "qz", "qw")
_ANGLES = ("roll", "pitch", "yaw")
_TIMES = {"stamp", "time", "sec"}


@dataclass(frozen=True)
class PoseFile:
    """Poses and what stands in front of them. With no header, that may be a name or a time."""

    path: Path
    poses: F64
    """(N, 4, 4)"""
    names: Sequence[str] | None = None
    """Each pose's scan, by name or number."""
    stamps: Stamps | None = None
    is_tum: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether the names and the stamps are one column, which no header explains."""
        return self.stamps is not None and self.names is self.stamps.cells


def read_poses(path: Path) -> PoseFile:
    """Read a pose file in any of the forms in docs/logs.md."""
    columns = read_columns(path, lambda m: {"x", "y", "z"} <= m or {"r11", "r12", "r22"} <= m)
    if columns and columns.table.cells and (poses := poses_under(columns)) is not None:
        stamps = columns.stamps()
        row_numbers = None if stamps else columns.text("index")  # beside times, it counts poses
        return PoseFile(path, poses, columns.text("frame", "name") or row_numbers, stamps)
    table = read_table(path, labelled=True)
    if table.width == 4 and len(table.cells) % 4 == 0:
        return PoseFile(path, _rigid(table.values.reshape(-1, 4, 4), table, lines_each=4))
    if table.width not in (8, 13, 17):
        return PoseFile(path, poses_in(table))
    keys = table.column(0)
    return PoseFile(path, poses_in(table), keys, Stamps(keys, table.where), table.width == 8)


def poses_in(table: Table) -> F64:
    """Return the (N, 4, 4) transforms of a table whose width tells its form."""
    if table.width not in (7, 8, 12, 13, 16, 17):
        raise VoxtideError(
            f"{table.where(0)} has {table.width} numbers. Give each pose on one line, with decimal "
            "points: 12 numbers (a 3x4 matrix, row by row), 16 (4x4) or 7 (x y z qx qy qz qw), "
            "perhaps after a time or a name. Other columns need a header, such as "
            "time,x,y,z,roll_rad,pitch_rad,yaw_rad."
        )
    values = table.numbers(range(table.width in (8, 13, 17), table.width))
    if table.width > 8:
        return _rigid(pad_poses(values.reshape(len(values), -1, 4)), table)
    return _from_quaternions(values[:, :3], values[:, _quaternion_order(table)], table)


def poses_under(columns: Columns) -> F64 | None:
    """Return the (N, 4, 4) transforms in named columns, or None if they name no whole pose."""
    base = 0 if columns.has("r00") else 1
    matrix = [[f"r{i + base}{j + base}" for j in range(4)] for i in range(3)]
    position = ("x", "y", "z") if columns.has("x", "y", "z") else [row[3] for row in matrix]
    if not columns.has(*position):
        return None
    if columns.has(*_QUATERNION):
        xyzw = columns.numbers(*_QUATERNION)
        return _from_quaternions(columns.lengths_m(*position), xyzw, columns.table)
    if columns.has(*(rotation := [name for row in matrix for name in row[:3]])):
        poses = _rigid(pad_poses(columns.numbers(*rotation).reshape(-1, 3, 3)), columns.table)
    elif columns.has("yaw"):
        poses = turned(columns, [name for name in _ANGLES if columns.has(name)])
    else:
        return None
    poses[:, :3, 3] = columns.lengths_m(*position)
    return poses


def turned(columns: Columns, angles: Sequence[str]) -> F64:
    """Return the (N, 4, 4) rotations of some of roll, pitch and yaw; any other name is a yaw."""
    names = [f"{name if name in _ANGLES else 'yaw'}_rad" for name in angles]
    rows = columns.angles_rad(*angles).tolist()
    return np.array([make_pose(**dict(zip(names, row, strict=True))) for row in rows])


def read_times(path: Path) -> tuple[Stamps, Sequence[str] | None]:
    """Read a time from each line, and the name or number in front of it, if there is one."""
    columns = read_columns(path, lambda meanings: bool(meanings & _TIMES) and "" not in meanings)
    if columns and columns.table.cells and (stamps := columns.stamps()):
        return stamps, columns.text("frame", "name", "index")
    table = read_table(path, labelled=True)
    if table.width == 2 and len(set(names := table.column(0))) == len(names):
        return Stamps(table.column(1), table.where), names
    return Stamps(require_one_time(table).column(0), table.where), None


def require_one_time(table: Table) -> Table:
    """Return a table of times, after checking that it has one column."""
    if table.width != 1:
        raise VoxtideError(
            f"{table.where(0)} has {table.width} numbers. Give one time a line, in seconds, with "
            "a decimal point."
        )
    return table


def _quaternion_order(table: Table) -> list[int]:
    """Return the places of qx, qy, qz and qw in a pose of seven: TUM's, unless a header differs."""
    first, *_, last = table.header[-4:] or ("", "w")
    if first.endswith("w") or first.startswith("w"):
        return [4, 5, 6, 3]
    if first[-1:].isdigit() and last[-1:].isdigit() and first.startswith("q"):
        raise VoxtideError(
            f"{table.path}: the scalar part of {', '.join(table.header[-4:])} could be first or "
            "last. Name the columns qx, qy, qz and qw."
        )
    return [3, 4, 5, 6]


def _from_quaternions(translations_m: F64, xyzw: F64, table: Table) -> F64:
    lengths = np.linalg.norm(xyzw, axis=1)
    for row in np.flatnonzero(np.abs(lengths - 1) > 0.1):
        raise VoxtideError(
            f"{table.where(row)}: the quaternion has length {lengths[row]:.3g}, so it is not a "
            "rotation. Give time x y z qx qy qz qw, or name the columns in a header."
        )
    return poses_from_quaternions(translations_m, xyzw)


def _rigid(poses: F64, table: Table, lines_each: int = 1) -> F64:
    for index in np.flatnonzero(~is_rigid(poses)):
        as_pose(poses[index], f"The pose in {table.where(index * lines_each)}")
    return poses
