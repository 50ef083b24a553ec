"""Faults seeded in three real logs, and what `check` and `map` make of them.

A fault counts as named only when it is a reported cause, not a cause that is mentioned as fitting
too. Some faults change nothing on some drives: a clock offset at a steady speed, or a mirror on a
straight road. Those that move structure by under 0.25 m between scans a second apart, and leave
the ground below, are counted apart.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import voxtide as vt
from benchmarks.data import DATA, KITTI_DRIVE
from benchmarks.measure import timed
from benchmarks.seeded import FAULTS, Drive
from voxtide.jobs.check import require_sound

LOGS = {
    "KITTI raw 0005": KITTI_DRIVE,
    "SemanticKITTI 08": DATA / "semantickitti/sequences/08",
    "nuScenes 0061": DATA / "nuscenes",
}
OTHER_SOUND = ("semantickitti/sequences/00", "t4", "argoverse2", "indoor", "utm-log")
MAY_BE_HARMLESS = ("transposed-rotations", "mirrored", "misplaced-extrinsic", "clock-offset")


def drive_of(path):
    sweeps = [frame.sweeps[0] for frame in vt.open_log(path)]
    times_ns = np.array([sweep.timestamp_ns for sweep in sweeps])
    poses = np.array([sweep.world_from_sensor for sweep in sweeps])
    poses[:, :3, 3] -= poses[0, :3, 3]  # far from the origin, the reader mends world-frame scans
    return Drive(
        [sweep.points[~sweep.on_body] for sweep in sweeps],
        poses,
        (times_ns - times_ns[0]) / 1e9,
    )


def harm_m(sound, faulty):
    """Return how far a fault moves the same points between scans that are a second apart."""
    true = sound.poses[np.searchsorted(sound.times_s, faulty.times_s)]
    first = np.searchsorted(sound.times_s, faulty.times_s[0])
    gap = min(round(1 / np.median(np.diff(sound.times_s))), len(true) - 1)
    mount = np.eye(4)
    mount[:3, :3] = np.linalg.lstsq(sound.scans[first], faulty.scans[0])[0].T
    said, true = (np.linalg.inv(p[:-gap]) @ p[gap:] for p in (faulty.poses @ mount, true))
    points = np.pad(sound.scans[first][::100], ((0, 0), (0, 1)), constant_values=1)
    return np.linalg.norm((said - true) @ points.T, axis=1).mean()


def stops_map(folder):
    try:
        require_sound(vt.open_log(folder))
    except vt.VoxtideError:
        return True
    return False


def trial(sound, kind, seed):
    """Return what to count for one seeded fault, and the faults that were reported."""
    if kind == "clock-offset" and abs(seed.keywords["frames"]) > len(sound.scans) // 2:
        return Counter(), ()
    faulty = seed(sound)
    if kind in MAY_BE_HARMLESS and harm_m(sound, faulty) < 0.25:
        return Counter(harmless=1), ()
    with tempfile.TemporaryDirectory() as scratch:
        folder = faulty.write(Path(scratch) / "log")
        report = vt.check_log(folder)
        named = any(fault.kind == kind for fault in report.faults)
        counts = Counter(seeded=1, named=named, errors=not report.ok, stopped=stops_map(folder))
    return counts, report.faults


def row(label, counts, remark):
    names = {"Seeded": "seeded", "Named": "named", "Errors": "errors", "Stop map": "stopped"}
    figures = {title: int(counts[name]) for title, name in names.items()}
    return {"Fault": label, **figures, "Harmless": counts["harmless"], "Remarks": remark}


def rows():
    drives, total = {name: drive_of(path) for name, path in LOGS.items()}, Counter()
    for kind, seeds in FAULTS.items():
        counts, misses = Counter(), []
        for size, seed in seeds.items():
            for name, drive in drives.items():
                found, faults = trial(drive, kind, seed)
                counts.update(found)
                if found["seeded"] and not found["named"]:
                    misses.append(f"{name}, {size}: {faults[0].kind if faults else 'nothing'}")
        total.update(counts)
        yield row(f"{kind} ({'; '.join(seeds)})", counts, "; ".join(misses))
    yield row("All", total, f"{total['named'] / total['seeded']:.1%} named")
    paths = [*LOGS.values(), KITTI_DRIVE.with_name("2011_09_26_drive_0001_sync")]
    paths += [DATA / name for name in OTHER_SOUND]
    reports = [vt.check_log(path) for path in paths]
    counts = Counter(errors=sum(not r.ok for r in reports), stopped=sum(map(stops_map, paths)))
    slowest_s = max(timed(require_sound, vt.open_log(path, poses="given")) for path in paths)
    alarms = sum(len(report.faults) for report in reports)
    remark = f"{alarms} alarms; the quick part takes up to {slowest_s:.2f} s"
    yield row(f"None ({len(paths)} sound logs)", counts, remark)
