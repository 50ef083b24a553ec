import numpy as np
import pytest

from tests.tracking.yard import SENSOR_M, car, cast
from voxtide.ground.points import heights_above_ground


@pytest.mark.parametrize("slope", [0.0, 0.08, -0.08])
def test_heights_follow_a_slope_and_a_roof_is_not_ground(slope):
    points, which = cast([car(9, 2)])
    points = (points + SENSOR_M)[which <= 2].T
    true_m = points[2].copy()
    points[2] += slope * points[0]
    assert np.quantile(np.abs(heights_above_ground(points) - true_m), 0.99) < 0.2


def test_reflections_far_under_the_road_do_not_lift_it():
    road = np.vstack([np.mgrid[-15:15:0.2, -15:15:0.2].reshape(2, -1), np.zeros(150**2)])
    mirrored = np.vstack([np.mgrid[16:19:0.2, 0:3:0.2].reshape(2, -1), np.full(15**2, -12)])
    assert np.abs(heights_above_ground(np.hstack([road, mirrored]))[: 150**2]).max() < 0.01


def test_no_points_have_no_heights():
    assert heights_above_ground(np.empty((3, 0), np.float32)).shape == (0,)
