import os
import signal
import time

import numpy as np
import pytest

import voxtide as vt
from voxtide.jobs.many import Done, Job, find_many, run_many
from voxtide.store.claim import holding


@pytest.fixture
def make_log(tmp_path):
    """Write a plain folder log of a sensor in a round room."""

    def make(name, frames=3):
        folder = tmp_path / "logs" / name
        folder.mkdir(parents=True)
        turn, height = (a.ravel() for a in np.mgrid[0:6.28:90j, -1.5:1:8j])
        radius = 3 + len(name) / 10
        scan = np.c_[radius * np.cos(turn), radius * np.sin(turn), height, 0 * turn]
        for index in range(frames):
            scan.astype(np.float32).tofile(folder / f"{index}.bin")
        (folder / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n" * frames)
        return folder

    return make


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not (answer := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return answer

    return wait


@pytest.fixture
def run_toy(tmp_path):
    """Run a job that writes its process's id, and that suffers what the log's name says.

    Each call first adds a line with that id to `<name>.calls`, beside the output folder.
    """

    def work(task):
        calls = tmp_path / f"{task.name}.calls"
        is_first = not calls.exists()
        with holding(task.out, lambda: None, lambda folder: None):
            with calls.open("a") as file:
                print(os.getpid(), file=file)
            if task.name == "killer" or (task.name == "unlucky" and is_first):
                os.kill(os.getpid(), signal.SIGKILL)
            if task.name == "buggy":
                raise KeyError("oops")
            try:
                while task.name == "stalled" and is_first and not (tmp_path / "wake").exists():
                    time.sleep(0.02)
                task.progress(1, 1)
                (task.out / "result").write_text(str(os.getpid()))
            finally:
                (tmp_path / f"{task.name}.{os.getpid()}.ended").touch()
        return Done(1, [task.out / "result"], {"threads": task.threads})

    def run(paths=tmp_path / "logs", settings=(), read=None, **spread):
        found = find_many(paths, read or vt.ReadOptions(), tmp_path / "out")
        job = Job("toy", work, dict(settings))
        return run_many(found, tmp_path / "out", job, vt.Spread(**spread))

    return run
