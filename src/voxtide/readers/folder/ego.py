"""Give each scan its pose and its time, from whatever the folder says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import as_pose, invert, pad_poses
from voxtide.core.trajectory import Trajectory
from voxtide.readers import files
from voxtide.readers.folder.layout import POSE_SUFFIXES
from voxtide.readers.folder.matching import key_of, rows_named
from voxtide.readers.sound import LARGEST, is_tame
from voxtide.readers.stamps import SHORTEST_POSE_S, times_in_names
from voxtide.readers.table import read_table
from voxtide.readers.trajectory import DEFAULT_PERIOD_NS, PoseFile, read_poses

_OVERHANG_NS = 1_000_000_000  # recorders start and stop a moment apart
_SAME_NS = 1_000_000


@dataclass(frozen=True)
class EgoPath:
    """The times of the first LiDAR's scans, and `world_from_ego` at any time that has one."""

    times_ns: I64
    trajectory: Trajectory | None
    notes: tuple[str, ...] = ()

    def covers(self, time_ns: int) -> bool:
        """Return whether there is a pose at a time. Only a moment past the ends may lack one."""
        if self.trajectory is None or self.trajectory.covers(time_ns):
            return True
        first_ns, last_ns = self.trajectory.times_ns[[0, -1]].tolist()
        if not 0 < max(first_ns - time_ns, time_ns - last_ns) <= _OVERHANG_NS:
            self.trajectory.at(time_ns)  # names the gap, or the clocks
        return False

    def from_sensor_at(self, ego_from_sensor: F64) -> "EgoPath":
        """Return the ego's path, given that these poses are those of a sensor on it."""
        if (given := self.trajectory) is None:
            return self
        poses = given.poses @ invert(ego_from_sensor)
        return replace(self, trajectory=Trajectory(given.times_ns, poses, given.name))

    def at(self, time_ns: int) -> F64:
        """Return `world_from_ego`, which is the identity in a log with no poses."""
        return self.trajectory.at(time_ns) if self.trajectory else np.eye(4)


def read_ego_path(place: Path | None, scans: Sequence[Path], times_ns: I64 | None) -> EgoPath:
    """Return the path in a file or a folder of poses, given the scans' own times, if any."""
    if place is None:
        return EgoPath(_or_ten_hertz(times_ns, scans), None)
    given = _read_folder(place, scans) if place.is_dir() else _read_file(place)
    counted = _counted_rows(given, scans)
    named = _named_rows(given, scans) if counted is None else None
    pose_times_ns = None if counted is not None else _pose_times_ns(given)
    if (
        pose_times_ns is not None
        and times_ns is not None
        and _share_a_clock(pose_times_ns, times_ns, named, given.is_bare)
    ):
        return EgoPath(times_ns, Trajectory(pose_times_ns, given.poses, str(place)))
    rows = counted or named or _in_order(given, scans, pose_times_ns is not None)
    notes: tuple[str, ...] = ()
    if times_ns is not None and pose_times_ns is not None and not named:
        notes = (
            f"There is a clock offset of {(pose_times_ns[0] - times_ns[0]) / 1e9:.3f} s between "
            f"{place.name} and the scans' times, so poses were paired with scans line by line.",
        )
    if times_ns is None and pose_times_ns is not None and given.stamps:
        times_ns = given.stamps.rising_ns()[rows]
    times_ns = _or_ten_hertz(times_ns, scans)
    return EgoPath(times_ns, Trajectory(times_ns, given.poses[rows], str(place)), notes)


def _or_ten_hertz(times_ns: I64 | None, scans: Sequence[Path]) -> I64:
    return np.arange(len(scans)) * DEFAULT_PERIOD_NS if times_ns is None else times_ns


def _counted_rows(given: PoseFile, scans: Sequence[Path]) -> list[int] | None:
    """Return each scan's row, if the column that may be a time only counts the scans."""
    if not (given.names and given.is_bare):
        return None
    keys = list(map(key_of, given.names))
    is_tum_time = given.is_tum and "." in given.names[0]
    if is_tum_time or not all(key.isdecimal() and len(key) < 9 for key in keys):
        return None
    rows = rows_named(scans, keys)
    steps = np.diff(list(map(int, keys)))
    if None not in rows and len(set(keys)) == len(keys):
        return [row for row in rows if row is not None]
    if (steps == 1).all() and len(keys) == len(scans):
        return list(range(len(scans)))
    if len(steps) and np.median(steps) > 1:
        return None
    raise VoxtideError(
        f"{given.path} numbers its {len(keys)} poses from {keys[0]} to {keys[-1]}, which does not "
        f"give one to each of the {len(scans)} scans in {scans[0].parent}. Give each scan a pose, "
        "or, if those are seconds, add a header that starts with time_s."
    )


def _named_rows(given: PoseFile, scans: Sequence[Path]) -> list[int] | None:
    """Return each scan's row by its name, or None where rows are not named after scans."""
    if not given.names:
        return None
    may_be_times = given.stamps is not None and given.stamps.look_like_times()
    if may_be_times and given.is_bare and times_in_names(scans) is None:
        return None  # scan 2 was not taken at 2 s
    rows = rows_named(scans, given.names)
    if None not in rows:
        _refuse_repeats(given)
        return [row for row in rows if row is not None]
    if may_be_times or (
        not any(row is not None for row in rows) and len(scans) == len(given.poses)
    ):
        return None
    raise VoxtideError(
        f"{given.path} has no pose named after {scans[rows.index(None)]}; its names are like "
        f"{given.names[0][:60]!r}. Add the pose, or remove the scan."
    )


def _refuse_repeats(given: PoseFile) -> None:
    first: dict[str, int] = {}
    for row, name in enumerate(given.names or ()):
        if not np.array_equal(given.poses[first.setdefault(key_of(name), row)], given.poses[row]):
            raise VoxtideError(f"{given.path} has two poses for {name[:60]!r}. Keep one.")


def _pose_times_ns(given: PoseFile) -> I64 | None:
    if given.stamps is None or (given.is_bare and not given.stamps.look_like_times()):
        return None
    return given.stamps.times_ns(SHORTEST_POSE_S)


def _share_a_clock(
    pose_times_ns: I64, times_ns: I64, named: list[int] | None, is_bare: bool
) -> bool:
    """Return whether to find poses by time, rather than take one row for each scan."""
    if named and is_bare:
        return bool((np.abs(pose_times_ns[named] - times_ns) <= _SAME_NS).all())
    if not named and len(pose_times_ns) != len(times_ns):
        return True
    return bool(pose_times_ns.min() <= times_ns[-1] and times_ns[0] <= pose_times_ns.max())


def _in_order(given: PoseFile, scans: Sequence[Path], has_times: bool) -> list[int]:
    if len(given.poses) != len(scans):
        remedy = "give the scans' times in times.txt" if has_times else "start each with a time"
        raise VoxtideError(
            f"{given.path} has {len(given.poses)} poses but {scans[0].parent} has {len(scans)} "
            f"scans. Give one pose for each scan, in the order of their names, or {remedy}."
        )
    return list(range(len(scans)))


def _read_file(path: Path) -> PoseFile:
    if path.suffix.lower() != ".npy":
        return read_poses(path)
    matrices = _read_matrices(path)
    if matrices.ndim != 3 or matrices.shape[1:] not in ((3, 4), (4, 4)):
        raise VoxtideError(f"{path} has shape {matrices.shape}. Save poses as (N, 4, 4).")
    return PoseFile(path, pad_poses(matrices))


def _read_matrices(path: Path) -> F64:
    matrices = files.read_array(path)
    if not is_tame(matrices).all():
        raise VoxtideError(
            f"{path} holds NaN, infinity or a number over {LARGEST:g}. Give finite poses in metres."
        )
    return matrices


def _read_folder(folder: Path, scans: Sequence[Path]) -> PoseFile:
    paths = files.files_of_type(folder, POSE_SUFFIXES)
    if folder == scans[0].parent:
        paths = [path for path in paths if path.suffix.lower() in (".txt", ".pose")]
    if len(paths) == 1 and len(scans) > 1:
        return _read_file(paths[0])
    rows = rows_named(scans, [path.name for path in paths])
    if None in rows:
        raise VoxtideError(
            f"{folder} has no pose file named after {scans[rows.index(None)].name}. Add it, or "
            "remove the scan."
        )
    return PoseFile(folder, np.array([_one_pose(paths[row]) for row in rows if row is not None]))


def _one_pose(path: Path) -> F64:
    if path.suffix.lower() == ".npy":
        values = _read_matrices(path)
    else:
        values = table.values if (table := read_table(path)).width == 4 else np.empty(0)
    if values.shape in ((3, 4), (4, 4)):
        return as_pose(pad_poses(values), f"The pose in {path}")
    poses = _read_file(path).poses
    if len(poses) != 1:
        raise VoxtideError(f"{path} has {len(poses)} poses. Give one 4x4 matrix for its scan.")
    return np.asarray(poses[0])
