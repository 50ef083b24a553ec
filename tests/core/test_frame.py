import numpy as np
import pytest

from voxtide import Body, Camera, Sweep, VoxtideError
from voxtide.core.arrays import as_points
from voxtide.core.poses import make_pose


def test_sweep_keeps_millimetres_at_utm_distances():
    sweep = Sweep(np.float32([[0.001, 0, 0]]), make_pose((5e6, 1, 2)), 0)
    np.testing.assert_allclose(sweep.points_world(), [[5e6 + 0.001, 1, 2]], rtol=0, atol=1e-8)
    assert sweep.origin_world().tolist() == [5e6, 1, 2]


def test_body_holds_only_points_inside_on_every_axis():
    points = np.array([[0, 0, 0], [2.5, 0, 0], [0, -1.5, 0], [0, 0, 0.6], [np.nan, 0, 0]])
    assert Body((-1, -1, -1), (2, 1, 0.5)).contains(points).tolist() == [True] + [False] * 4


def test_points_must_be_rows_of_three():
    assert as_points([], "points").shape == (0, 3)
    with pytest.raises(VoxtideError, match=r"points has shape \(3, 5\)"):
        as_points(np.zeros((3, 5)), "points")


def test_sweeps_and_cameras_take_lists():
    pose = make_pose((1, 0, 0)).tolist()
    sweep = Sweep([[1, 2, 3], [0, 0, 1]], pose, 0, on_body=[0, 1])
    assert sweep.points_world()[~sweep.on_body].tolist() == [[2, 2, 3]]
    camera = Camera("front", pose, [[100, 0, 50], [0, 100, 40], [0, 0, 1]], 0, list)
    assert camera.project([[2, 0, 10]]).tolist() == [[60, 40]]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Sweep(np.ones((6, 4), "f4"), np.eye(4), 0), r"shape \(6, 4\)"),
        (lambda: Sweep(np.ones((6, 3)), np.eye(3), 0), "world_from_sensor"),
        (lambda: Sweep(np.ones((6, 3)), np.eye(4), 0, on_body=[3, 4]), "one value for each"),
        (lambda: Camera("front", np.eye(4), np.ones((3, 4)), 0, list), "intrinsics"),
    ],
)
def test_an_array_of_the_wrong_shape_is_named(make, cause):
    with pytest.raises(VoxtideError, match=cause):
        make()
