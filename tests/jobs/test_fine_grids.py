import weakref

import numpy as np
import pytest

import voxtide as vt
from voxtide.jobs.storing import store_frames
from voxtide.mapping import in_flight
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output

SIZES = {"voxel_size_m": 0.1, "half_width_m": 6.0, "height_m": 3.2}


@pytest.fixture
def all_grids_are_large(monkeypatch):
    monkeypatch.setattr(in_flight, "_LARGE_VOXELS", 0)


def test_a_frame_on_a_large_grid_is_let_go_before_the_next_is_made(tmp_path, all_grids_are_large):
    grid, made, alive = vt.GridSpec((0, 0, 0), 0.1, (7, 11, 5)), [], []

    def make(_):
        alive.append(sum(earlier() is not None for earlier in made))
        made.append(weakref.ref(frame := vt.Occupancy(grid, np.ones(grid.shape, np.uint8))))
        return frame

    with write_output(tmp_path, Meta(grid, frame_count=4)) as writer:
        store_frames(map(make, range(4)), writer, lambda done, total: None)
    assert alive == [0, 0, 0, 0]


def test_fine_labels_lie_on_the_truth_and_are_the_same_one_at_a_time(tmp_path, request):
    sensors = vt.SimOptions(azimuth_steps=256)
    drive = vt.simulate_to(tmp_path / "log", frames=2, options=sensors, **SIZES)
    options = vt.LabelOptions(**SIZES)
    vt.label_log(drive.log, tmp_path / "ahead", options)
    request.getfixturevalue("all_grids_are_large")
    vt.label_log(drive.log, tmp_path / "in_turn", options)
    for name in ("frames/000000.npz", "frames/000001.npz", "quality.json"):
        ahead, in_turn = ((tmp_path / run / name).read_bytes() for run in ("ahead", "in_turn"))
        assert ahead == in_turn
    with np.load(tmp_path / "in_turn/frames/000001.npz") as frame:
        assert frame["state"].shape == (120, 120, 32)
    scores = vt.score(tmp_path / "in_turn", drive.truth)
    assert scores["precision"] > 85
    assert scores["safety"]["overall"]["false_free"] < 0.5
