import json
import subprocess
import sys

import numpy as np

import voxtide as vt


def test_stdout_is_only_json_and_each_outcome_has_its_own_status(tmp_path):
    grid, state = vt.GridSpec((-2, -2, -1), 0.4, (10, 10, 10)), np.ones((10, 10, 10), np.uint8)
    for name, width in (("guess", 5), ("true", 10)):
        state[:width, :, 0] = vt.State.OCCUPIED
        vt.save_occupancy(vt.Occupancy(grid, state), tmp_path / f"{name}.npz")

    def run(*flags):
        command = [sys.executable, "-m", "voxtide", "score", "guess.npz", "true.npz", "--json"]
        return subprocess.run([*command, *flags], cwd=tmp_path, capture_output=True, text=True)

    passed, failed = run("--require", "iou>=50"), run("--require", "iou>=50", "miou>=0")
    refused = run("--split", "none.txt")
    assert [each.returncode for each in (passed, failed, refused)] == [0, 3, 1]
    assert json.loads(passed.stdout)["iou"] == json.loads(failed.stdout)["iou"] == 50
    assert json.loads(passed.stdout)["miou"] is None
    assert "miou>=0" in failed.stderr
    assert not refused.stdout
    assert "none.txt" in refused.stderr
