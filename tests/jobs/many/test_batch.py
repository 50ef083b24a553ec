import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
import pytest

import voxtide as vt
from voxtide.jobs.many.local import share_cores

SMALL = vt.MapOptions(half_width_m=6)
FLAGS = ["--half-width", "6", "--no-check"]


def statuses(batch):
    return {outcome.name: outcome.status for outcome in batch.outcomes}


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_cores_are_shared_out(monkeypatch):
    monkeypatch.setattr("voxtide.core.memory.machine_bytes", lambda: 15e9)
    assert share_cores(8, 100, None, None) == (8, 1)
    assert share_cores(8, 2, None, None) == (2, 4)
    assert share_cores(8, 100, 3, None) == (3, 2)
    assert share_cores(8, 100, None, 4) == (2, 4)
    assert share_cores(64, 100, None, None) == (10, 6)


def test_a_killed_worker_is_retried_and_a_killer_is_reported(make_log, run_toy, tmp_path):
    for name in ("buggy", "good", "killer", "unlucky"):
        make_log(name)
    batch = run_toy(workers=2)
    assert [outcome.name for outcome in batch.done] == ["good", "unlucky"]
    buggy, killer = batch.failed
    assert "KeyError: 'oops'" in buggy.error and "died 3 times" in killer.error
    calls = {path.stem: path.read_text().split() for path in tmp_path.glob("*.calls")}
    assert [len(calls[name]) for name in sorted(calls)] == [1, 1, 3, 2]
    assert not any(psutil.pid_exists(int(pid)) for pids in calls.values() for pid in pids)


def test_only_logs_that_are_as_they_were_left_are_skipped(make_log, run_toy, tmp_path):
    logs = {name: make_log(name) for name in ("edited", "lost", "same")}
    first = run_toy(workers=1)
    (logs["edited"] / "0.bin").write_bytes(b"")
    (tmp_path / "out" / "lost" / "result").unlink()
    make_log("new")
    again = run_toy(workers=1)
    assert statuses(again) == {"edited": "done", "lost": "done", "new": "done", "same": "skipped"}
    assert again.skipped[0].details == first.done[-1].details
    assert run_toy(logs["same"], settings={"size": 2}).done
    assert run_toy(logs["same"], settings={"size": 2}, read=vt.ReadOptions(deskew=False)).done


def test_a_folder_of_other_files_is_refused_untouched(make_log, run_toy, tmp_path):
    make_log("a")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "thesis.tex").touch()
    with pytest.raises(vt.VoxtideError, match=r"thesis\.tex"):
        run_toy()
    assert os.listdir(tmp_path / "out") == ["thesis.tex"]  # noqa: PTH208


def test_the_command_reports_a_bad_log_and_a_script_completes_it(make_log, tmp_path):
    good, cut, out = make_log("good"), make_log("cut"), tmp_path / "out"
    whole = (cut / "2.bin").read_bytes()
    (cut / "2.bin").write_bytes(whole[:-3])
    command = [sys.executable, "-m", "voxtide", "map", good, cut, "--out", out, *FLAGS]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1 and "2.bin" in run.stderr and "Traceback" not in run.stderr
    assert "Mapped 1 log (3 frames)" in run.stdout and "1 failed" in run.stdout

    (cut / "2.bin").write_bytes(whole)
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import sys, voxtide as vt\n"
        "batch = vt.map_logs(*sys.argv[1:], vt.MapOptions(half_width_m=6.0), check=False)\n"
        "print(*(outcome.status for outcome in batch.outcomes), 'distributed' in sys.modules)\n"
    )
    run = subprocess.run([sys.executable, script, good.parent, out], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("done skipped False\n", "")
    for log in (good, cut):
        vt.map_log(log, alone := tmp_path / log.name, SMALL, check=False)
        for ours, its in zip(vt.open_output(out / log.name), vt.open_output(alone), strict=True):
            assert ours.state.any() and np.array_equal(ours.state, its.state)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_stopped_command(make_log, wait_for, tmp_path, number):
    logs, out = [make_log(name, frames=1000) for name in "ab"], tmp_path / "out"
    command = [sys.executable, "-m", "voxtide", "map", *logs, "--out", out, "--no-check"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs ignore it
    settings = {"text": True, "start_new_session": True, "preexec_fn": heed}
    with psutil.Popen(command, stderr=subprocess.PIPE, **settings) as run:
        wait_for(lambda: any(out.glob("*/frames/*.npz")))
        children = run.children(recursive=True)
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        errors = run.communicate(timeout=30)[1]
    wait_for(lambda: not any(map(is_alive, children)))
    assert children and len(list(out.glob("*/frames/*.npz"))) < 1000
    if number == signal.SIGINT:
        assert (run.returncode, errors) == (130, "voxtide: interrupted.\n")


def test_a_second_worker_waits_for_the_first_to_compile(
    make_log, run_toy, wait_for, tmp_path, monkeypatch
):
    (tmp_path / "cache").mkdir()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(run_toy, [make_log("stalled"), make_log("next")], workers=2)
        wait_for((tmp_path / "stalled.calls").exists)
        handed_out = [path.stem for path in (tmp_path / "out").glob("*/*.lease")]
        (tmp_path / "wake").touch()
    assert handed_out == ["stalled"] and len(run.result().done) == 2
