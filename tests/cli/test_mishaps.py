"""A full disk, a closed pipe, a stopped run, an input as the output, and awkward names."""

import csv
import errno
import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import voxtide as vt
from voxtide.cli.app import app
from voxtide.core.errors import explained

NAME, CLASS = "é  [red]<u>=x", "=cmd|<u>[bold]"
SENSORS = vt.SimOptions(lidar="16", azimuth_steps=200, cameras="stereo", image_size=(32, 64))
GRID = "--half-width", "8", "--voxel-size", "0.8"


def voxtide(*arguments):
    app(list(map(str, arguments)), exit_on_error=False)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".voxtide-lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (700, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs") / NAME
    vt.simulate_to(folder, frames=3, options=SENSORS, half_width_m=8)
    for name, car in (("rig.toml", '"{}"'), ("boxes.csv", ",{},")):
        text = (folder / name).read_text()
        (folder / name).write_text(text.replace(car.format("car"), car.format(CLASS)))
    return folder


@pytest.fixture(scope="module")
def mapped(log):
    vt.map_log(log, log.with_name("map"), vt.MapOptions(half_width_m=8))
    return log.with_name("map")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("label", "LOG", *GRID), ""),
        (("simulate", "--frames", 2, "--lidar", 16, "--horizon", 1, *GRID), ""),
        (("plan", "MAP", "--mcap"), ""),
        (("convert", "MAP"), "a.mcap"),
    ],
)
def test_a_full_disk_names_the_file_and_costs_no_result(log, mapped, tmp_path, command, name):
    command = [{"LOG": log, "MAP": mapped}.get(word, word) for word in command]
    first, second = tmp_path / "first", tmp_path / "second"
    voxtide(*command, "--out", first / name)
    whole = contents(first)
    for folder, flags in ((first, ["--overwrite"]), (second, [])):
        with pytest.raises(OSError, match="too large") as caught, full_disk():
            voxtide(*command, "--out", folder / name, *flags)
        message = explained(caught.value)
        assert message.startswith(str(folder))
        assert "voxtide-tmp" not in message
        assert "Free some space" in message
    assert contents(first) == whole
    voxtide(*command, "--out", second / name)
    assert contents(second) == whole


def test_a_stopped_conversion_is_finished_by_the_same_command_alone(mapped, tmp_path):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vt.convert_labels(mapped, tmp_path, "occ3d", progress=stop)
    with pytest.raises(vt.VoxtideError, match="already holds"):
        vt.convert_labels(mapped, tmp_path, "openocc")
    vt.convert_labels(mapped, tmp_path, "occ3d")
    assert [path.name for path in contents(tmp_path)] == ["labels.npz"] * 3


def test_what_a_killed_command_left_is_cleared_by_the_next(mapped, tmp_path):
    (tmp_path / ".a.ply.99999999.voxtide-tmp").touch()
    (tmp_path / ".bag.voxtide-tmp/bag").mkdir(parents=True)
    vt.convert_output(mapped, tmp_path / "a.ply")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".bag.voxtide-tmp", "a.ply"]
    vt.plan_output(mapped, tmp_path, overwrite=True)
    assert not list(tmp_path.glob("*.voxtide-tmp"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who is running")
def test_what_a_running_command_writes_is_left_to_it(mapped, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        (tmp_path / f".a.mcap.{other.pid}.voxtide-tmp").touch()
        vt.plan_output(mapped, tmp_path)
    assert list(tmp_path.glob("*.voxtide-tmp"))


@pytest.mark.parametrize("inner", ["", "scans"])
def test_a_result_never_goes_among_a_logs_files(log, tmp_path, inner):
    copy = shutil.copytree(log, tmp_path / "copy")
    before = contents(copy)
    for source in (copy,) if inner else (copy, log):
        with pytest.raises(vt.VoxtideError, match="log's own files"):
            voxtide("map", source, "--out", copy / inner, "--overwrite", *GRID)
    assert contents(copy) == before
    voxtide("map", copy, "--out", copy / "map", *GRID)
    assert len(vt.open_log(copy)) == len(vt.open_output(copy / "map")) == 3


def test_a_picture_replaces_our_own_but_not_the_logs(log, mapped, tmp_path):
    copy = shutil.copytree(log, tmp_path / "copy")
    with pytest.raises(vt.VoxtideError, match="part of the input"):
        vt.view_output(mapped, copy / "cameras/left/images/000000.png", log=copy)
    assert contents(copy) == contents(log)
    first, last = (
        vt.view_output(mapped, copy / "a.png", log=copy, frame=n).read_bytes() for n in (0, 2)
    )
    assert first != last


def test_a_file_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError) as caught:
        vt.score(tmp_path / "unread", tmp_path / "unread", out=tmp_path / "file/deeper/a.html")
    assert explained(caught.value).startswith(f"{tmp_path / 'file'}: {os.strerror(errno.ENOTDIR)}")


def test_names_stay_text_and_a_scene_has_one_name_alone_or_among_many(log, tmp_path, capsys):
    options = vt.LabelOptions(format="semantickitti")
    folder = vt.label_log(log, tmp_path, options).folder
    assert folder.name == "é_red_u_x"  # as a batch has it: one _ for each run of other signs
    assert all("<u>" not in page.read_text() for page in folder.glob("*.html"))
    assert "&lt;u&gt;" in (folder / "index.html").read_text()
    with (folder / "tracks.csv").open() as file:
        assert f"'{CLASS}" in {row["category"] for row in csv.DictReader(file)}
    voxtide("check", log)
    printed = capsys.readouterr().out
    assert NAME in printed
    assert CLASS in printed


@pytest.mark.parametrize("target", ["pipe", "/dev/full"])
def test_stdout_that_takes_nothing_gives_no_traceback(target):
    reader, writer = os.pipe()
    os.close(reader)
    if target != "pipe" and not Path(target).exists():
        pytest.skip(f"needs {target}")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with (
        os.fdopen(writer, "wb") as pipe,
        pipe if target == "pipe" else Path(target).open("wb") as out,
    ):
        command = [sys.executable, "-m", "voxtide", "budget"]
        result = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True, env=env)
    if target == "pipe":
        assert (result.returncode, result.stderr) == (141, "")
    else:
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
        assert "stdout: No space" in result.stderr
