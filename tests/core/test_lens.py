import numpy as np
import pytest

from voxtide.core.frame import Camera
from voxtide.core.poses import make_pose, transform

K = np.array([[500.0, 0, 330], [0, 520, 235], [0, 0, 1]])
POSE = make_pose((5e6, 2, 3), roll_rad=-1.5, yaw_rad=0.4)
LENSES = [
    (None, False),
    ([-0.28, 0.07, 2e-3, -1e-3], False),
    ([-0.37, 0.2, 1e-3, 5e-4, -0.07], False),
    ([0.5, -0.1, 1e-3, 2e-3, 0.01, 0.8, 0.02, 0.003, 1e-3, 2e-4, -1e-3, 1e-4], False),
    ([0.02, -0.01, 0.003, -4e-4], True),
    (None, True),
]


def camera(distortion, fisheye=False):
    return Camera("front", POSE, K, 0, lambda: None, distortion and np.array(distortion), fisheye)


@pytest.fixture
def points():
    ahead = np.random.default_rng(0).uniform((-3, -2, 5), (3, 2, 20), (500, 3))
    return np.vstack([ahead, [0, 0, 4]])


@pytest.mark.parametrize(("distortion", "fisheye"), LENSES)
def test_pixels_agree_with_opencv(points, distortion, fisheye):
    cv2 = pytest.importorskip("cv2")
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    wanted = project(points[None], np.zeros(3), np.zeros(3), K, np.array(distortion or [0.0] * 4))
    pixels = camera(distortion, fisheye).project(transform(POSE, points))
    np.testing.assert_allclose(pixels, wanted[0].reshape(-1, 2), atol=1e-5)


@pytest.mark.parametrize(("distortion", "fisheye"), LENSES)
def test_ray_of_a_points_pixel_points_at_it(points, distortion, fisheye):
    lens = camera(distortion, fisheye)
    rays = lens.rays(lens.project(transform(POSE, points)))
    np.testing.assert_allclose(rays, points / np.linalg.norm(points, axis=1)[:, None], atol=1e-6)


def test_points_behind_the_lens_or_past_its_fold_have_no_pixel():
    # With k1 = -0.25 alone, a point at x = 2z would land on the picture's centre.
    assert np.isnan(camera([-0.25]).project(transform(POSE, [[0, 0, -1], [2, 0, 1]]))).all()
    assert np.isnan(camera([-0.25]).rays([[5000, 0]])).all()


def test_fisheye_sees_past_a_right_angle():
    pixels = camera(None, True).project(transform(POSE, [[np.sin(1.7), 0, np.cos(1.7)]]))
    np.testing.assert_allclose(pixels, [[330 + 500 * 1.7, 235]], atol=1e-5)
