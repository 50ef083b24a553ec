"""`make check-package`: install the last commit as users do, and run it outside the checkout.

It takes minutes and needs the network, so `make test` leaves it out. `VOXTIDE_PYTHON` names another
Python to install on. Dependencies are the newest, or what `PIP_CONSTRAINT` allows.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.package.project import EXTRAS, PROJECT, ROOT, build_wheel, package_files

SMALL = "--half-width 8"
CLUSTER = f"""
import distributed, subprocess, sys
local = dict(host="127.0.0.1", dashboard_address=None, processes=False, protocol="tcp")
with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
    job = "voxtide map log twin --out cluster {SMALL} --scheduler " + cluster.scheduler_address
    sys.exit(subprocess.call(job.split()))
"""
# For each extra: a job that must ask for it, the jobs that it must do, and a file that they leave.
JOBS = {
    "formats": (
        "voxtide convert voxtide-demo --out map.mcap",
        ["voxtide convert voxtide-demo --out map.mcap", "python readers.py"],
        "read.txt",
    ),
    "poses": (
        f"voxtide map log --out poses --poses estimate {SMALL}",
        [f"voxtide map log --out poses --poses estimate {SMALL}"],
        "poses/index.html",
    ),
    "cluster": (
        "voxtide map log twin --out cluster --scheduler 127.0.0.1:0",
        ["python cluster.py"],
        "cluster/log/index.html",
    ),
    "learn": (
        "voxtide train --preset tiny --out run",
        [
            "voxtide train --preset tiny --out run",
            "voxtide export run --out model.onnx",
            "voxtide predict log --model model.onnx --out learned",
        ],
        "learned/index.html",
    ),
}
READERS = """
import laspy, lzf, pathlib, pyarrow.feather, voxtide as vt, voxtide.readers.bag.log
pathlib.Path("laz").mkdir()
scan = laspy.create()
scan.x, scan.y, scan.z = [1, 5, 9], [2, 3, 4], [0, 1, 2]
scan.write("laz/0.laz")
assert vt.open_log("laz")[0].sweeps[0].points[:, 0].tolist() == [1, 5, 9]
pathlib.Path("read.txt").touch()
"""


class User:
    """A new environment, and a folder to work in."""

    def __init__(self, folder):
        self.folder, self.venv = folder, folder / "my venv"
        python = os.environ.get("VOXTIDE_PYTHON", sys.executable)
        subprocess.run([python, "-m", "venv", self.venv], check=True)
        path = f"{self.venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self._env = {name: text for name, text in os.environ.items() if name[:6] != "PYTHON"}
        self._env |= {"PATH": path, "PIP_COMPILE": "0"}

    def run(self, line, status=0):
        options = {"cwd": self.folder, "env": self._env, "capture_output": True, "text": True}
        done = subprocess.run(line, shell=True, **options)
        assert done.returncode == status, f"{line}\n{done.stdout}{done.stderr}"
        return done.stderr if status else done.stdout

    def packages(self):
        return {package["name"] for package in json.loads(self.run("pip list --format json"))}

    @contextmanager
    def for_a_while(self, install):
        before = self.packages()
        try:
            self.run(install)
            yield
        finally:
            self.run(f"pip uninstall --yes {' '.join(self.packages() - before)}")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git", "oldest"])
def user(request, clone, tmp_path_factory):
    """The core is installed and has run. "oldest" has each dependency at its lower bound."""
    user = User(tmp_path_factory.mktemp(request.param))
    wanted = [build_wheel(clone) if request.param == "wheel" else f"git+{clone.as_uri()}"]
    if request.param == "oldest":
        wanted += [text.replace(">=", "==") for text in PROJECT["dependencies"]]
    user.run("pip install " + " ".join(f'"{text}"' for text in wanted))
    user.run("voxtide demo")
    user.run(f"voxtide simulate --out log --frames 3 --azimuth-steps 512 {SMALL}")
    shutil.copytree(user.folder / "log", user.folder / "twin")
    (user.folder / "cluster.py").write_text(CLUSTER)
    (user.folder / "readers.py").write_text(READERS)
    yield user
    shutil.rmtree(user.venv)


def test_the_core_holds_every_file_and_predicts_without_pytorch(user, clone):
    (installed,) = user.venv.glob("lib/python*/site-packages/voxtide")
    assert package_files(installed) == package_files(clone / "src/voxtide")
    assert "torch" not in user.packages()
    user.run("python -c 'from voxtide import *'")
    user.run("voxtide predict log --out net")
    user.run(f"voxtide map log twin --out maps --workers 2 {SMALL}")
    for page in ("voxtide-demo", "net", "maps/log", "maps/twin"):
        assert (user.folder / page / "index.html").stat().st_size


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_command_that_a_job_prints_makes_it_work(user, extra, request):
    if request.node.callspec.params["user"] == "oldest":
        pytest.skip("the newest extras need not accept the oldest core")
    asking, jobs, result = JOBS[extra]
    message = user.run(asking, status=1)
    assert f"{extra} extra" in message and "Traceback" not in message
    with user.for_a_while(message.partition("Run: ")[2].strip()):
        for job in jobs:
            user.run(job)
    assert (user.folder / result).exists()
