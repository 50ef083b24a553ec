"""Faults seeded in made-up drives, whose true poses are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import voxtide as vt
from benchmarks.seeded import FAULTS, Drive, noisy, reposed, rescanned
from tests.solids import Cuboid
from voxtide.core.poses import make_pose
from voxtide.jobs.check import require_sound

ROAD = Cuboid((-200, 200), (-200, 200), (-1, 0))
CORRIDOR = (ROAD, Cuboid((-200, 200), (6, 7), (0, 5)), Cuboid((-200, 200), (-7, -6), (0, 5)))


@cache
def town():
    corners = np.random.default_rng(1).uniform(-35, 45, (70, 2))
    corners = corners[np.abs(corners - (6, 3)).max(axis=1) > 13]
    return (ROAD, *(Cuboid((x, x + 4), (y, y + 3), (0, 5)) for x, y in corners))


def scan(solids, pose):
    azimuth, pitch = np.meshgrid(np.arange(0, 2 * np.pi, 0.02), np.linspace(-0.42, 0.12, 24))
    beams = [np.cos(pitch) * np.cos(azimuth), np.cos(pitch) * np.sin(azimuth), np.sin(pitch)]
    beams = np.reshape(beams, (3, -1))
    origin, rays = pose[:3, 3].astype("f4"), (pose[:3, :3] @ beams).astype("f4")
    range_m = np.min([solid.range_m(origin, rays) for solid in solids], axis=0)
    range_m += np.random.default_rng(int(abs(origin[0]) * 100)).normal(0, 0.01, len(range_m))
    return beams.T[range_m < 70] * range_m[range_m < 70, None]


def drive(poses, solids_at):
    scans = [scan(solids_at(index), pose) for index, pose in enumerate(poses)]
    return Drive(scans, np.array(poses), np.arange(len(poses)) * 0.3)


@cache
def bend():
    """Ten scans while speeding up and turning in, on a road that rocks a little."""
    poses = [make_pose((0, 0, 1.8))]
    for i in range(9):
        poses.append(poses[-1] @ make_pose((0.8 + 0.12 * i, 0, 0), yaw_rad=0.02 * i))
    rocking = [make_pose(roll_rad=0.02 * np.sin(i), pitch_rad=0.02 * np.cos(i)) for i in range(10)]
    return drive(np.array(poses) @ rocking, lambda index: town())


def straight(step_m, solids_at):
    return drive([make_pose((step_m * i, 0, 1.8)) for i in range(8)], solids_at)


class Memory(vt.Log):
    """A log with one LiDAR for each drive."""

    name = format = "memory"

    def __init__(self, *drives):
        self.drives = drives

    def __len__(self):
        return len(self.drives[0].scans)

    def _read(self, index):
        time_ns = round(self.drives[0].times_s[index] * 1e9)
        sweeps = tuple(
            vt.Sweep(d.scans[index].astype("f4"), d.poses[index], time_ns, f"lidar{k}")
            for k, d in enumerate(self.drives)
        )
        return vt.Frame(time_ns, self.drives[0].poses[index], sweeps)


def kinds(log):
    return {fault.kind: fault.severity for fault in vt.check_log(log).faults}


@pytest.mark.parametrize(
    ("kind", "size", "words"),
    [
        ("scan-units", "mm", "scans are in millimetres"),
        ("scan-units", "cm, poses too", "scans and the poses are in centimetres"),
        ("pose-units", "mm", "poses are in millimetres"),
        ("inverted-poses", "all", "inverted"),
        ("camera-frame", "as in KITTI", "camera"),
        ("quaternion-order", "w first", "w x y z was read as x y z w"),
        ("quaternion-order", "w last", "x y z w was read as w x y z"),
        ("transposed-rotations", "all", "transposed"),
        ("angle-units", "degrees", "degrees were taken for radians"),
        ("world-frame-scans", "near", "world frame"),
        ("upside-down", "roll", "upside down"),
        ("turned-extrinsic", "20 degrees", "20 degrees of yaw"),
        ("mirrored", "y", "mirrored"),
        ("misplaced-extrinsic", "4 m", r"\(-3.2, -2.4, -?0.[01]\) m"),
        ("z-not-up", "y up", "z axis is not up"),
        ("clock-offset", "2 frames", "clock offset of about 0.6 s .* earlier"),
        ("pose-jump", "5 m for one frame", "jump at frame 5"),
        ("frozen-poses", "all", "frozen"),
        ("misaligned", "noise of 1.5 m", "do not line up"),
        ("time-units", "divided twice", "wrong unit"),
    ],
)
def test_a_fault_is_named_and_stops_map_before_it_writes(tmp_path, kind, size, words):
    folder = FAULTS[kind][size](bend()).write(tmp_path / "log")
    with pytest.raises(vt.VoxtideError, match=words):
        vt.map_log(folder, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_full_check_goes_on_past_a_cut_file(tmp_path):
    faulty = replace(FAULTS["inverted-poses"]["all"](bend()), cut_bytes=6)
    report = vt.check_log(faulty.write(tmp_path))
    assert [fault.kind for fault in report.faults] == ["unreadable", "inverted-poses"]
    assert "5.bin is truncated" in report.faults[0].evidence
    assert report.lidars["lidar"].sweeps == 9


@pytest.mark.parametrize(
    ("kind", "severity"),
    [
        ("time-gap", "warning"),
        ("empty-scans", "warning"),
        ("short-scans", "warning"),
        ("repeated-scans", "error"),
    ],
)
def test_a_flaw_in_one_frame_is_named(kind, severity):
    (seed,) = FAULTS[kind].values()
    assert kinds(Memory(seed(bend())))[kind] == severity


def test_milliseconds_that_a_reader_took_for_seconds_are_named():
    (fault,) = vt.check_log(Memory(replace(bend(), times_s=np.arange(10) * 100.0))).faults
    assert fault.severity == "error"
    assert "milliseconds" in fault.cause


def test_scans_taken_half_a_minute_apart_stop_nothing():
    assert kinds(Memory(replace(bend(), times_s=np.arange(10) * 30.0))) == {"time-units": "warning"}


def test_a_body_that_the_reader_left_in_is_an_error():
    bonnet = np.random.default_rng(0).uniform((1, -0.7, -0.9), (2, 0.7, -0.8), (400, 3))
    carrying = replace(bend(), scans=[np.vstack([points, bonnet]) for points in bend().scans])
    assert kinds(Memory(carrying)) == {"ego-body": "error"}


def test_two_lidars_are_compared_even_while_standing():
    standing = straight(0, lambda index: town())
    second = drive(standing.poses @ make_pose((1, 0.5, 0), yaw_rad=1), lambda index: town())
    assert kinds(Memory(standing, second)) == {}
    (fault,) = vt.check_log(Memory(standing, reposed(second, right=make_pose((1, 0, 0))))).faults
    assert (fault.kind, fault.severity) == ("lidars-disagree", "error")
    assert "Moved by 1.00 m" in fault.evidence


def test_causes_that_a_straight_drive_cannot_tell_apart_are_all_given():
    backwards = rescanned(straight(1, lambda index: town()), make_pose(yaw_rad=np.pi))
    (fault,) = vt.check_log(Memory(reposed(backwards, left=make_pose((0, 0, -1.8))))).faults
    assert "inverted" in str(fault)
    assert "180 degrees" in str(fault)


def lorry(index):
    return Cuboid((index - 8, index + 4), (2.5, 5), (0, 4))


def made_up(points_at):
    poses = np.array([make_pose((i, 0, 0)) for i in range(6)])
    return Drive([points_at(np.random.default_rng(i)) for i in range(6)], poses, np.arange(6) / 10)


def tilted():
    tilt = make_pose(pitch_rad=0.6)
    return reposed(rescanned(bend(), tilt.T), left=tilt.T, right=tilt)


SOUND = {
    "bend": bend,
    "utm": lambda: reposed(bend(), left=make_pose((5e5, 5e6, 300), yaw_rad=2)),
    "tilted sensor in its own world": tilted,
    "slightly noisy": lambda: noisy(bend(), 0.04),
    "creeping": lambda: straight(0.03, lambda index: town()),
    "standing by a passing lorry": lambda: straight(0, lambda index: (*town(), lorry(index))),
    "standing with only a lorry": lambda: straight(0, lambda index: (ROAD, lorry(index))),
    "driving beside a lorry": lambda: straight(1, lambda index: (*town(), lorry(index))),
    "bare corridor": lambda: straight(1, lambda index: CORRIDOR),
    "corridor with a lorry": lambda: straight(1, lambda index: (*CORRIDOR, lorry(index))),
    "bare road": lambda: straight(1, lambda index: (ROAD,)),
    "one wall": lambda: straight(1, lambda index: CORRIDOR[1:2]),
    "one frame": lambda: Drive(bend().scans[:1], bend().poses[:1], bend().times_s[:1]),
    "three points": lambda: made_up(lambda rng: np.eye(3) * 5),
    "random points": lambda: made_up(lambda rng: rng.uniform(-20, 20, (5000, 3))),
    "random slab": lambda: made_up(lambda rng: rng.uniform((-20, -20, 0), (20, 20, 2), (5000, 3))),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_log_raises_no_alarm(name):
    assert kinds(Memory(SOUND[name]())) == {}


def test_the_quick_part_reads_a_bounded_sample_of_a_sound_log():
    reads = []

    class Long(Memory):
        def __len__(self):
            return 100_000

        def _read(self, index):
            reads.append(index)
            return replace(super()._read(0), timestamp_ns=index * 10**8)

    require_sound(Long(bend()))
    assert 2 <= len(reads) <= 10
    reads.clear()
    estimated = Long(bend())
    estimated.pose_source = "estimated"
    require_sound(estimated)
    assert max(reads) < 10


@pytest.mark.parametrize("name", ["semantickitti/sequences/08", "argoverse2", "indoor", "utm-log"])
def test_real_logs_raise_no_alarm(data, name):
    assert kinds(data(name)) == {}
