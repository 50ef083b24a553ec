"""The commands as users run them: each in a process of its own."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version

import numpy as np
import pytest
from PIL import Image

import voxtide as vt
from tests.sim.steady import steady_drive

VOXTIDE = [sys.executable, "-m", "voxtide"]


def run(*arguments, **options):
    command = [*VOXTIDE, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert "Traceback" not in result.stderr
    return result


def write_log(folder, frame_count):
    folder.mkdir()
    sweeps = [frame.sweeps[0] for frame in steady_drive(3)]
    sweeps = [sweeps[index % 3] for index in range(frame_count)]
    for index, sweep in enumerate(sweeps):
        scan = np.pad(sweep.points[::7], ((0, 0), (0, 1)))
        scan[:2, 0] = np.nan
        scan.tofile(folder / f"{index}.bin")
    np.savetxt(folder / "poses.txt", [sweep.world_from_sensor[:3].ravel() for sweep in sweeps])
    return folder


def frames(folder):
    return {path.name: path.read_bytes() for path in (folder / "frames").glob("*.npz")}


def is_finished(folder):
    return json.loads((folder / "meta.json").read_text())["finished"]


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "log [red] é", 5)


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """A log long enough to interrupt, and the frames of an undisturbed run on one thread."""
    root = tmp_path_factory.mktemp("long")
    vt.map_log(write_log(root / "log", 150), root / "out", threads=1)
    return root / "log", frames(root / "out")


def test_help_imports_nothing_heavy():
    result = run("map", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "--voxel-size" in result.stdout
    assert "cyclopts" in imported
    assert not imported & {"numpy", "numba", "scipy", "pydantic", "PIL"}


def test_version_is_the_installed_one():
    assert run("--version").stdout.strip() == version("voxtide")


def test_map_ends_with_one_line_and_view_draws_its_result(log, tmp_path):
    out = tmp_path / "out [bold]"
    result = run("map", log, "--out", out, "--voxel-size", 0.5, "--half-width", 10, "--keep-all")
    (line,) = result.stdout.splitlines()
    assert (result.returncode, result.stderr) == (0, "")
    assert "5 frames" in line
    assert "10 invalid" in line
    assert line.endswith(f"Open {out / 'index.html'}")
    meta = vt.open_output(out).meta
    assert (meta.grid.shape, meta.options["keep_all"]) == ((40, 40, 13), True)
    assert run("view", out, "--out", tmp_path / "a.png", "--frame", -2).returncode == 0
    assert Image.open(tmp_path / "a.png").format == "PNG"
    assert run("view", out, "--out", tmp_path / "a.html").returncode == 0
    assert "<html" in (tmp_path / "a.html").read_text()


def test_a_terminal_gets_a_progress_bar(log, tmp_path):
    screen, terminal = pty.openpty()
    command, shown = [*VOXTIDE, "map", log, "--out", tmp_path / "out"], b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"Mapping" in shown
    assert b"5/5" in shown


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_leaves_whole_frames_and_a_rerun_finishes_it(long_run, tmp_path, stop):
    log, expected = long_run
    with subprocess.Popen(
        [*VOXTIDE, "map", log, "--out", tmp_path],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        while process.poll() is None and not (tmp_path / "frames/000002.npz").exists():
            time.sleep(0.002)
        process.send_signal(stop)
        message = process.communicate()[1]
    assert not is_finished(tmp_path)
    assert frames(tmp_path).items() < expected.items()
    if stop != signal.SIGKILL:
        assert process.returncode == 128 + stop
        assert message.startswith("voxtide: interrupted.")
        assert (tmp_path / "index.html").exists()
    assert run("map", log, "--out", tmp_path).returncode == 0
    assert is_finished(tmp_path)
    assert frames(tmp_path) == expected
    assert not list(tmp_path.rglob("*.voxtide-tmp"))


def test_a_bad_scan_is_named_and_the_frames_before_it_stay(log, tmp_path):
    out, sound = tmp_path / "out", (log / "3.bin").read_bytes()
    (log / "3.bin").write_bytes(sound[:-3])
    result = run("map", log, "--out", out)
    assert result.returncode == 1
    assert str(log / "3.bin") in result.stderr
    assert "3 of 5 frames" in result.stderr
    assert len(vt.open_output(out)) == 3
    assert (out / "index.html").exists()
    (log / "3.bin").write_bytes(sound)
    assert run("map", log, "--out", out).returncode == 0
    assert len(vt.open_output(out)) == 5


def test_a_disk_that_takes_no_more_gives_a_message_and_no_half_frame(log, tmp_path):
    vt.map_log(log, tmp_path / "warm")  # so that the kernels' cache is not what fails
    result = run(
        *("map", log, "--out", tmp_path / "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert result.returncode == 1
    assert "000000.npz: File too large" in result.stderr
    assert not list((tmp_path / "out/frames").iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        ("--voxel-size", "0.2"),
        ("--overwrite", "--voxel-size", "nan"),
        ("--overwrite", "--voxel-size", "0.001"),
        ("--overwrite", "--max-range", "-1"),
        ("--overwrite", "--threads", "0"),
        ("--overwrite", "--sensor-model", "[/red]"),
    ],
)
def test_bad_options_leave_an_earlier_result_alone(log, tmp_path, flags):
    vt.map_log(log, tmp_path / "out")
    before = frames(tmp_path / "out")
    result = run("map", log, "--out", tmp_path / "out", *flags)
    assert result.returncode != 0
    assert result.stderr
    assert is_finished(tmp_path / "out")
    assert frames(tmp_path / "out") == before


def test_a_missing_log_is_named_as_typed(log, tmp_path):
    shutil.rmtree(log)
    result = run("map", log, "--out", tmp_path / "out")
    assert result.returncode == 1
    assert str(log) in result.stderr
    assert not (tmp_path / "out").exists()


def test_demo_names_a_page_that_exists(tmp_path):
    result = run("demo", cwd=tmp_path)
    assert (tmp_path / result.stdout.split("Open ")[-1].strip()).is_file()


def test_a_killed_simulation_leaves_no_log_and_a_rerun_finishes_it(tmp_path):
    flags = "--frames", "30", "--lidar", "16", "--no-dust", "--half-width", "10"
    command = ["simulate", "--out", tmp_path, *flags]
    with subprocess.Popen([*VOXTIDE, *command]) as process:
        while process.poll() is None and not (tmp_path / "truth/frames/000002.npz").exists():
            time.sleep(0.002)
        process.kill()
    with pytest.raises(vt.VoxtideError, match="not a log"):
        vt.open_log(tmp_path)
    assert run(*command).stdout.endswith(f"Open {tmp_path / 'truth/index.html'}\n")
    assert len(vt.open_log(tmp_path)) == len(frames(tmp_path / "truth")) == 30
    assert vt.open_output(tmp_path / "truth").meta.options["dust"] is False
    assert not list(tmp_path.rglob("*.voxtide-tmp"))
