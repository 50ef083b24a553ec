"""`check`, and the way `map` reads and checks a log, through the command line's own parser."""

import json

import numpy as np
import pytest

import voxtide as vt
from benchmarks.seeded import Drive, scaled
from tests.sim.steady import steady_drive
from voxtide.cli.app import app
from voxtide.jobs.cameras import camera_finder


@pytest.fixture(scope="module")
def street():
    sweeps = [frame.sweeps[0] for frame in steady_drive(4)]
    poses = np.array([sweep.world_from_sensor for sweep in sweeps])
    return Drive([sweep.points[::5] for sweep in sweeps], poses, np.arange(4) / 10)


def run(*arguments):
    try:
        app(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code
    return 0


def test_check_lists_what_a_sound_log_holds(street, tmp_path, capsys):
    assert run("check", street.write(tmp_path)) == 0
    text = capsys.readouterr().out
    assert "4 over 0.3 s, at 10 Hz" in text
    assert "given, over 1.5 m" in text


def test_json_gives_the_fault_and_the_exit_status_is_one(street, tmp_path, capsys):
    assert run("check", scaled(street, scans=1000).write(tmp_path), "--json") == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["ok"], report["frames"]) == (False, 4)
    assert [fault["kind"] for fault in report["faults"]] == ["scan-units"]


def test_a_log_that_cannot_be_opened_gives_json_too(tmp_path, capsys):
    assert run("check", tmp_path / "absent", "--json") == 1
    (fault,) = json.loads(capsys.readouterr().out)["faults"]
    assert "absent" in fault["evidence"]


def test_no_check_maps_a_log_that_the_check_refuses(street, tmp_path):
    log = scaled(street, scans=1000).write(tmp_path / "log")
    with pytest.raises(vt.VoxtideError, match="millimetres"):
        run("map", log, "--out", tmp_path / "out")
    assert run("map", log, "--out", tmp_path / "out", "--no-check") == 0
    assert len(vt.open_output(tmp_path / "out")) == 4


def test_a_rerun_that_reads_the_log_another_way_is_refused(street, tmp_path):
    arguments = "map", street.write(tmp_path / "log"), "--out", tmp_path / "out"
    assert run(*arguments, "--no-deskew", "--topic", "/a") == 0
    assert run(*arguments, "--no-deskew", "--topic", "/a") == 0
    with pytest.raises(vt.VoxtideError, match="read with deskew False"):
        run(*arguments, "--topic", "/a")


def test_estimated_poses_are_saved_and_told_of(street, tmp_path, capsys):
    pytest.importorskip("kiss_icp")
    log = street.write(tmp_path / "log")
    (log / "poses.txt").unlink()
    for _ in range(2):  # the saved file must not pass for a log, nor for this log's own poses
        assert run("map", log, "--out", log / "out") == 0
        printed = capsys.readouterr()
        assert "estimated" in printed.err
        assert str(log / "out/poses.txt") in printed.out
    stored = [occupancy.world_from_grid[:3].ravel() for occupancy in vt.open_output(log / "out")]
    assert np.array_equal(np.loadtxt(log / "out/poses.txt"), stored)


def test_the_camera_follows_estimated_poses_without_estimating_them(data, tmp_path, monkeypatch):
    pytest.importorskip("kiss_icp")
    drive = data("kitti-raw/2011_09_26/2011_09_26_drive_0001_sync")
    read = vt.ReadOptions(poses="estimate")
    vt.map_log(drive, tmp_path, read=read)
    expected = vt.open_log(drive, read)[0].cameras[0].world_from_camera
    monkeypatch.delattr("voxtide.odometry.estimate.Estimator")
    output = vt.open_output(tmp_path)
    camera = camera_finder(output.meta, None, None)(0, output[0])
    np.testing.assert_allclose(camera.world_from_camera, expected, atol=1e-9)
