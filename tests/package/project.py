"""The checkout, and how to build it."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ("formats", "poses", "cluster", "learn")


def build_wheel(source, *flags):
    """Build the sdist, and the wheel from that."""
    command = [sys.executable, "-m", "build", *flags, source]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return next(source.glob("dist/*.whl"))


def package_files(folder):
    """Return every file under a package's folder, but for what running it leaves."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix() for path in files if "__pycache__" not in path.parts}
