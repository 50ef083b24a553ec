from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from benchmarks.fit import returns
from tests.learn.fit.yard import STEREO, Yard
from voxtide.cli.app import app
from voxtide.core.options import ReadOptions
from voxtide.jobs.fit import FitOptions, fit_log
from voxtide.kernels.traversal import first_hit
from voxtide.store.reader import open_output

SMALL = FitOptions(half_width_m=10, height_m=4, steps=0)


@pytest.fixture(scope="module")
def yard():
    return Yard(STEREO, 3, 3.0)


def stored(folder):
    return [path.read_bytes() for path in sorted((folder / "frames").iterdir())]


def test_a_folder_of_pictures_gets_labels_on_the_road_that_they_show(yard, tmp_path, capsys):
    log, out = yard.save(tmp_path / "log"), tmp_path / "out"
    app(["fit", str(log), "--out", str(out), "--half-width", "10", "--steps", "0"])
    assert "Fitted 3 frames at 0.4 m" in capsys.readouterr().out
    output = open_output(out)
    assert output.meta.class_names == ("ground", "static", "mover")
    assert output.meta.grid.lower_m[2] == pytest.approx(-1, abs=0.05)
    np.testing.assert_allclose(output.read(2).world_from_grid, yard[2].world_from_ego)
    assert (out / "index.html").exists()


def test_scans_and_depth_images_are_never_read(yard, tmp_path):
    bare, full = yard.save(tmp_path / "bare"), yard.save(tmp_path / "full")
    for name, suffix in (("scans", "bin"), ("depth", "npy")):
        (full / name).mkdir()
        for index in range(3):
            (full / name / f"{index}.{suffix}").write_bytes(b"broken")
    with (full / "rig.toml").open("a") as rig:
        rig.write('depth = "depth"\n[[lidar]]\nscans = "scans"\n')
    with pytest.raises(vt.VoxtideError):
        vt.open_log(full)[0]
    for log in (bare, full):
        fit_log(log, tmp_path / f"{log.name}_out", SMALL)
    assert stored(tmp_path / "bare_out") == stored(tmp_path / "full_out")


def test_a_rerun_on_more_threads_repeats_the_bytes_and_other_options_are_refused(yard, tmp_path):
    options = replace(SMALL, steps=1)
    assert fit_log(yard, tmp_path, options, threads=1).occupied > 100
    first = stored(tmp_path)
    (tmp_path / "frames/000002.npz").unlink()
    fit_log(yard, tmp_path, options, threads=3)
    with pytest.raises(vt.VoxtideError, match="--overwrite"):
        fit_log(yard, tmp_path, SMALL)
    assert stored(tmp_path) == first


def test_blank_pictures_give_nothing_free_and_a_warning(tmp_path):
    log, told = Yard(STEREO, 1), []
    blank = [replace(c, image=np.full((80, 176, 3), 9, np.uint8).copy) for c in log[0].cameras]
    log.frames[0] = replace(log[0], cameras=tuple(blank))
    summary = fit_log(log, tmp_path, replace(SMALL, steps=1), tell=told.append)
    assert (summary.free, summary.occupied) == (0, 0)
    assert "no surface" in told[0]


def test_poses_that_would_need_lidar_are_refused_before_anything_is_written(yard, tmp_path):
    log = yard.save(tmp_path / "log")
    with pytest.raises(vt.VoxtideError, match="needs LiDAR"):
        fit_log(log, tmp_path / "out", read=ReadOptions(poses="refine"))
    (log / "poses.txt").unlink()
    with pytest.raises(vt.VoxtideError, match="no poses"):
        fit_log(log, tmp_path / "out", SMALL)
    assert not (tmp_path / "out").exists()


def test_real_stereo_depth_agrees_with_the_lidar(data, tmp_path):
    log = vt.open_log(data("kitti-raw/2011_09_26/2011_09_26_drive_0005_sync"))[20:21]
    fit_log(log, tmp_path, FitOptions(steps=0))
    labels, (origin, points) = open_output(tmp_path).read(0), returns(log[0])
    starts = np.tile((origin - labels.grid.lower_m) / 0.4, (len(points), 1))
    shares = first_hit(labels.state == vt.State.OCCUPIED, starts, (points - origin) / 0.4)[1]
    assert np.isfinite(shares).mean() > 0.9
    assert abs(shares[np.isfinite(shares)] - 1).mean() < 0.12
    assert (labels.state[tuple(labels.grid.locate(points)[0].T)] == vt.State.FREE).mean() < 0.005
