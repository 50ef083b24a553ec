import numpy as np
import pytest

from tests.sim.sensors.yard import car, steady, yard
from voxtide.core.poses import invert


def driven(**effects):
    actors = [car(steady(10, 3, 0.5, vx=10.0), 7), car(steady(0, 400), 8)]
    return yard(None, actors, steady(vx=10.0), frames=400, azimuth_steps=64, **effects)


def pose_errors_m(log):
    return np.array([log.ego_pose(i)[:3, 3] - (i, 0, 0) for i in range(len(log))])


def test_a_nearby_actor_has_an_exact_box_about_its_centre():
    (box,) = driven()[5].boxes
    assert (box.track_id, box.category, box.size_m) == ("7", "car", (4, 2, 1.5))
    assert box.world_from_box[:3, 3] == pytest.approx([15, 3, 0.75])
    assert box.world_from_box[1, 0] == pytest.approx(np.sin(0.5))
    assert driven(boxes=False)[5].boxes == ()


def test_box_noise_moves_a_box_in_each_frame_and_resizes_it_once():
    boxes = [frame.boxes[0] for frame in driven(box_noise_m=0.1)[:100]]
    assert np.std([box.world_from_box[1, 3] for box in boxes]) == pytest.approx(0.1, rel=0.25)
    assert {box.size_m for box in boxes} == {boxes[0].size_m} != {(4, 2, 1.5)}


def test_jitter_stays_small_and_drift_builds_up():
    assert abs(pose_errors_m(driven())).max() < 1e-9
    assert pose_errors_m(driven(pose_jitter_m=0.05)).std() == pytest.approx(0.05, rel=0.1)
    drifts = [pose_errors_m(driven(pose_drift=0.01, seed=seed)) for seed in range(6)]
    error_m = np.linalg.norm(drifts, axis=2).mean(axis=0)
    assert error_m[1] < 0.03 and 0.5 < error_m[100] < 2 < error_m[399]


def test_pose_noise_changes_what_is_reported_but_not_what_is_sensed_or_true():
    logs = driven(cameras="stereo"), driven(cameras="stereo", pose_jitter_m=0.2, pose_drift=0.05)
    exact, noisy = (log[9] for log in logs)
    assert abs(exact.world_from_ego - noisy.world_from_ego).max() > 0.05
    np.testing.assert_array_equal(exact.sweeps[0].points, noisy.sweeps[0].points)

    def on_ego(frame):
        sweep, camera, box = frame.sweeps[0], frame.cameras[0], frame.boxes[0]
        poses = [sweep.world_from_sensor, camera.world_from_camera, box.world_from_box]
        return invert(frame.world_from_ego) @ poses

    np.testing.assert_allclose(on_ego(exact), on_ego(noisy), atol=1e-9)
    first, second = (log.truth(9) for log in logs)
    np.testing.assert_array_equal(first.state, second.state)
    np.testing.assert_array_equal(first.world_from_grid, second.world_from_grid)
