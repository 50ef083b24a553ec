"""Agreement with each data set's own library, and the time to read a log, on the real logs.

Poses are compared at the corners of a 100 m cube around the ego, and boxes at their corners.
Times leave out imports. pykitti reads no boxes.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import DATA, KITTI_DRIVE

NOT_MEASURED = "not measured"
NUSCENES_PYTHON = os.environ.get("VOXTIDE_NUSCENES_PYTHON")
AV2_PYTHON = os.environ.get("VOXTIDE_AV2_PYTHON")
AV2_LOG = DATA / "argoverse2/val/7fab2350-7eaf-3b7e-a39d-6937a4c1bede"
PEERS = (
    ("pykitti", "pykitti", sys.executable, KITTI_DRIVE),
    ("nuscenes-devkit", "nuscenes", NUSCENES_PYTHON, DATA / "nuscenes/v1.0-mini"),
    ("av2", "av2", AV2_PYTHON, AV2_LOG),
)


def read(python, reader, path):
    with TemporaryDirectory() as folder:
        script, out = Path(__file__).with_name("devkit_frames.py"), Path(folder) / "frames.npz"
        subprocess.run([python, script, reader, path, out], check=True)
        return dict(np.load(out))


def worst_mm(ours, theirs):
    if not len(theirs):
        return NOT_MEASURED
    if ours.shape != theirs.shape:
        return f"{len(ours):,} against {len(theirs):,}"
    return f"{np.linalg.norm(ours - theirs, axis=-1).max() * 1000:.4f} over {len(ours):,}"


def rows():
    for name, reader, python, path in PEERS:
        ours = read(sys.executable, "voxtide", path)
        theirs = read(python, reader, path) if python else {}
        row = {"Peer": name}
        for what in ("points", "poses", "boxes"):
            row[f"Worst of the {what} (mm)"] = worst_mm(ours[what], theirs.get(what, ()))
        for index, what in enumerate(("Open and first frame", "Each later frame")):
            row[f"{what} (ms)"] = f"{ours['seconds'][index] * 1000:.1f}"
            peer = f"{theirs['seconds'][index] * 1000:.1f}" if theirs else NOT_MEASURED
            row[f"{what}, peer (ms)"] = peer
        yield row
