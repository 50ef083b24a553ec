from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import voxtide as vt
from tests.store.plain.logs import assert_same_frames, tree
from voxtide.core.poses import make_pose
from voxtide.store.plain import write_log


class Made(vt.Log):
    """Two LiDARs, a camera and boxes of random values, under awkward names."""

    name, format, ground_z_m = "made", "test", -0.3
    class_names = ("others", 'a "road"', "vélo")

    def __init__(self, count=3, seed=0, change=lambda index, frame: frame):
        self.count, self.seed, self.change = count, seed, change

    def __len__(self):
        return self.count

    def _read(self, index):
        rng = np.random.default_rng([self.seed, index])
        time_ns = 1_700_000_000_000_000_001 + index * 100_000_003
        ego = make_pose((5e6 + index, 3, 0.01 * index), yaw_rad=0.1 * index, pitch_rad=0.02)

        def sweep(name, mount):
            points = rng.uniform((-30, -30, -2), (30, 30, 1), (500, 3)).astype("f4")
            extras = rng.random(500, "f4"), rng.integers(0, 3, 500, "u1")
            return vt.Sweep(points, ego @ mount, time_ns, name, *extras)

        sweeps = sweep("roof", make_pose((1, 0, 2), yaw_rad=1.0)), sweep("../é", make_pose())
        image, mask = rng.integers(0, 256, (7, 11, 3), "u1"), rng.integers(0, 3, (7, 11), "u1")
        depth = np.where(mask, 1 + rng.random((7, 11), "f4"), np.nan)
        lens = np.array([[9.0, 0, 5], [0, 8, 3], [0, 0, 1]])
        pose = ego @ make_pose((2, 0, 1), roll_rad=-1.5, yaw_rad=-1.5)
        extras = np.array([-0.1, 0.01, 0, 0]), True, lambda: mask, lambda: depth
        camera = vt.Camera("front", pose, lens, time_ns, lambda: image, *extras)
        box = vt.Box(ego @ make_pose((9, 1, 1), roll_rad=0.1), (4.0, 2.0, 1.5), "cone, low", "007")
        return self.change(index, vt.Frame(time_ns, ego, sweeps, (camera,), (box,) * (index > 0)))


def save(log, folder, **options):
    with write_log(folder, log, **options) as writer:
        for frame in log:
            writer.append(writer.encode(frame))


@pytest.mark.parametrize("count", [1, 3])
def test_a_saved_log_reads_back_the_same(tmp_path, count):
    save(Made(count), tmp_path)
    assert_same_frames(vt.open_log(tmp_path), Made(count))


def test_a_real_log_reads_back_without_the_egos_body(data, tmp_path):
    log = vt.open_log(data("kitti-raw/2011_09_26/2011_09_26_drive_0001_sync"))[:2]
    save(log, tmp_path)
    for saved, frame in zip(vt.open_log(tmp_path), log, strict=True):
        expected = frame.sweeps[0].points_world()[~frame.sweeps[0].on_body]
        np.testing.assert_allclose(saved.sweeps[0].points_world(), expected, atol=1e-6)
        assert len(saved.cameras) == len(frame.cameras)


def test_a_script_that_reads_no_rig_gets_the_same_world_points(tmp_path):
    save(Made(), tmp_path)
    poses = np.loadtxt(tmp_path / "poses.txt").reshape(-1, 3, 4)
    for path, pose, frame in zip(sorted(tmp_path.glob("*/*.bin")), poses, Made(), strict=True):
        points = np.fromfile(path, "<f4").reshape(-1, 4)[:, :3] @ pose[:, :3].T + pose[:, 3]
        np.testing.assert_allclose(points, frame.sweeps[0].points_world(), rtol=0, atol=1e-6)
    assert np.diff(np.loadtxt(tmp_path / "times.txt")) == pytest.approx(0.1, abs=1e-6)


def test_a_sensor_that_moves_on_the_ego_is_refused(tmp_path):
    def shake(index, frame):
        return replace(frame, world_from_ego=frame.world_from_ego @ make_pose((index / 10, 0, 0)))

    with pytest.raises(vt.VoxtideError, match=r"lidar roof .* place on the ego"):
        save(Made(change=shake), tmp_path)
    assert not tree(tmp_path)


@pytest.mark.parametrize("other", [Made(seed=1), Made(2), Made(4)])
def test_another_log_is_replaced_only_when_asked_and_added_files_stay(tmp_path, other):
    save(Made(), tmp_path / "log")
    save(other, tmp_path / "fresh")
    (tmp_path / "log/scans/notes.md").write_text("mine")
    before = tree(tmp_path / "log")
    save(Made(), tmp_path / "log")
    with pytest.raises(vt.VoxtideError, match=r"differs .* --overwrite"):
        save(other, tmp_path / "log")
    assert tree(tmp_path / "log") == before
    save(other, tmp_path / "log", overwrite=True)
    assert tree(tmp_path / "log") == tree(tmp_path / "fresh") | {"scans/notes.md": b"mine"}


@pytest.mark.parametrize("name", ["poses.txt", "rig.toml", "Scans/000000.bin"])
def test_a_users_own_log_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(vt.VoxtideError, match="in the way"):
        save(Made(), tmp_path, overwrite=True)
    assert tree(tmp_path) == {name: b"mine"}


def test_a_second_run_at_once_is_refused(tmp_path):
    with write_log(tmp_path, Made()) as writer:
        writer.append(writer.encode(Made()[0]))
        with pytest.raises(vt.VoxtideError, match="Another voxtide run"):
            save(Made(), tmp_path)
    assert len(vt.open_log(tmp_path)) == 1


@pytest.mark.parametrize("has_earlier", [False, True])
def test_at_every_step_the_folder_is_one_whole_log_or_does_not_open(
    tmp_path, monkeypatch, has_earlier
):
    logs, seen = {2: Made(2, seed=1), 3: Made(3)}, []
    if has_earlier:
        save(logs[2], tmp_path)

    def looking_first(change):
        def step(*arguments, **options):
            try:
                found = vt.open_log(tmp_path)
            except vt.VoxtideError:
                seen.append(0)
            else:
                assert_same_frames(found, logs[len(found)])
                seen.append(len(found))
            return change(*arguments, **options)

        return step

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, looking_first(getattr(Path, name)))
    save(logs[3], tmp_path, overwrite=True)
    assert seen.count(0) > 20
    assert (2 in seen) == has_earlier
