from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.labels.drives import Frames, drive
from voxtide.core.poses import make_pose
from voxtide.readers.corrected import with_ego_at


def road_layers(folder):
    return (vt.open_output(folder)[0].state == vt.State.OCCUPIED).any(axis=(0, 1)).sum()


@pytest.mark.parametrize("drift_mps", [0.0, 0.3])
def test_drifting_heights_leave_one_road_and_the_given_poses(tmp_path, drift_mps):
    frames = drive(frames=25, speed_mps=6)
    rises = [make_pose((0, 0, drift_mps * index / 10)) for index in range(len(frames))]
    log = Frames(with_ego_at(f, up @ f.world_from_ego) for f, up in zip(frames, rises, strict=True))
    options, notes = vt.LabelOptions(half_width_m=12), []
    vt.label_log(log, tmp_path / "auto", options, check=False, tell=notes.append)
    assert road_layers(tmp_path / "auto") == 1
    assert len(notes) == bool(drift_mps)
    for frame, occupancy in zip(log, vt.open_output(tmp_path / "auto"), strict=True):
        np.testing.assert_array_equal(occupancy.world_from_grid, frame.world_from_ego)
    if drift_mps:
        read = replace(vt.ReadOptions(), poses="given")
        vt.label_log(log, tmp_path / "given", options, read=read, check=False)
        assert road_layers(tmp_path / "given") > 1
