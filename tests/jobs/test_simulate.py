import csv
from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.store.plain.logs import assert_same_frames, tree
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.poses import invert, transform

COARSE = vt.SimOptions(lidar="16", azimuth_steps=360)
GRID = {"half_width_m": 12.0, "height_m": 3.2}


def simulate(out, scene="demo", **changes):
    return vt.simulate_to(out, scene, **{"frames": 3, "options": COARSE, **GRID, **changes})


@pytest.mark.parametrize(
    ("scene", "sensors"),
    [
        ("street", {"lidar": "32", "cameras": "ring", "pose_jitter_m": 0.01, "box_noise_m": 0.1}),
        ("ramp", {"lidar": "solid-state", "cameras": "stereo"}),
        ("standing-ego", {"lidar": "64", "boxes": False}),
    ],
)
def test_the_folder_reads_back_as_the_drive_in_memory_and_is_sound(tmp_path, scene, sensors):
    done = simulate(tmp_path, scene, options=vt.SimOptions(image_size=(16, 44), **sensors))
    assert_same_frames(vt.open_log(tmp_path), done.log)
    assert vt.check_log(tmp_path).faults == ()


def test_truth_lies_on_the_maps_default_grid_and_poses_and_holds_the_saved_returns(tmp_path):
    done = vt.simulate_to(tmp_path / "log", frames=3, options=COARSE.without_noise())
    vt.map_log(tmp_path / "log", tmp_path / "map")
    truths, maps = vt.open_output(done.truth), vt.open_output(tmp_path / "map")
    assert (truths.meta.grid, truths.meta.class_names) == (maps.meta.grid, OCC3D_CLASSES)
    assert truths.meta.finished
    assert "<html" in done.page.read_text()
    for truth, mapped, frame in zip(truths, maps, vt.open_log(tmp_path / "log"), strict=True):
        assert truth.timestamp_ns == mapped.timestamp_ns
        assert np.allclose(truth.world_from_grid, mapped.world_from_grid, rtol=0, atol=1e-9)
        points = transform(invert(truth.world_from_grid), frame.sweeps[0].points_world())
        cells, _ = truth.grid.locate(points)
        assert np.mean(truth.state[tuple(cells.T)] == vt.State.OCCUPIED) > 0.999


def test_pose_noise_reaches_the_log_and_not_the_truth(tmp_path):
    simulate(tmp_path / "exact")
    simulate(tmp_path / "noisy", options=replace(COARSE, pose_jitter_m=0.1, box_noise_m=0.1))
    exact, noisy = tree(tmp_path / "exact"), tree(tmp_path / "noisy")
    changed = {name for name in exact if exact[name] != noisy[name]}
    assert changed == {"poses.txt", "boxes.csv", "truth/meta.json"}


def test_tracks_are_the_exact_boxes_and_their_velocities_lead_to_the_next_frame(tmp_path):
    done = simulate(tmp_path)
    with (done.truth / "tracks.csv").open() as file:
        rows = {(int(row["frame"]), row["track_id"]): row for row in csv.DictReader(file)}

    def numbers(key, *names):
        return np.array([float(rows[key][name]) for name in names])

    speeds_mps = []
    for box in done.log[1].boxes:
        if {(1, box.track_id), (2, box.track_id)} <= rows.keys():
            now, later = (numbers((frame, box.track_id), *"xyz") for frame in (1, 2))
            velocity_mps = numbers((1, box.track_id), "vx_mps", "vy_mps", "vz_mps")
            assert now == pytest.approx(box.world_from_box[:3, 3])
            assert later == pytest.approx(now + velocity_mps / 10, abs=0.03)
            speeds_mps.append(np.linalg.norm(velocity_mps))
    assert min(speeds_mps) == 0
    assert max(speeds_mps) > 1


def test_a_future_frame_is_a_later_truth_seen_from_the_present_pose(tmp_path):
    done = simulate(tmp_path, "standing-ego", frames=6, horizon_s=0.5, half_width_m=30.0)
    truths, future = vt.open_output(done.truth), vt.open_output(done.truth / "future")[0]
    assert future.timestamp_ns == truths[5].timestamp_ns
    assert np.array_equal(future.state, truths[5].state)
    assert not np.array_equal(future.state, truths[0].state)


def test_a_seed_fixes_every_byte_and_another_drive_needs_overwrite(tmp_path):
    first = {"frames": 4, "horizon_s": 1.0, "options": replace(COARSE, cameras="stereo")}
    simulate(tmp_path / "a", **first)
    before = tree(tmp_path / "a")
    simulate(tmp_path / "a", **first)
    with pytest.raises(vt.VoxtideError, match="seed 0, not 1"):
        simulate(tmp_path / "a", **first, seed=1)
    assert tree(tmp_path / "a") == before
    simulate(tmp_path / "a", seed=1, overwrite=True)
    simulate(tmp_path / "b", seed=1)
    assert tree(tmp_path / "a") == tree(tmp_path / "b")
    assert not (tmp_path / "a/truth/future").exists()
    assert before["scans/000000.bin"] != tree(tmp_path / "b")["scans/000000.bin"]


def stop_at_two(done, total):
    if done == 2:
        raise KeyboardInterrupt


def test_a_stopped_run_leaves_no_log_or_the_earlier_one_and_a_rerun_finishes(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, progress=stop_at_two)
    with pytest.raises(vt.VoxtideError, match="not a log"):
        vt.open_log(tmp_path)
    earlier = simulate(tmp_path)
    truth = tree(earlier.truth)
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, seed=1, overwrite=True, progress=stop_at_two)
    assert_same_frames(vt.open_log(tmp_path), earlier.log)
    assert tree(earlier.truth) == truth


@pytest.mark.parametrize("name", ["notes.md", "truth/notes.md"])
def test_a_folder_of_other_work_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(vt.VoxtideError, match=r"notes\.md"):
        simulate(tmp_path)
    assert tree(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scene": "moon"}, "moon.*street"),
        ({"frames": 0}, "frames is 0"),
        ({"frames": 10**9}, "frames is"),
        ({"seed": -1}, "seed is"),
        ({"voxel_size_m": 0.001}, "would need"),
        ({"half_width_m": -1.0}, "half-width"),
        ({"horizon_s": float("nan")}, "horizon_s is"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, changes, cause):
    with pytest.raises(vt.VoxtideError, match=cause):
        simulate(tmp_path / "out", **changes)
    assert not (tmp_path / "out").exists()
