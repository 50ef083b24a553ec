import numpy as np
import pytest

from voxtide.core.poses import invert, make_pose, transform
from voxtide.ground import level_from_sensor


@pytest.mark.parametrize(
    ("roll_deg", "pitch_deg", "yaw_deg"), [(0, 0, 0), (5, -12, 0), (0, 40, 0), (-100, 0, -90)]
)
def test_the_floor_is_levelled_and_not_the_wall(roll_deg, pitch_deg, yaw_deg):
    rng = np.random.default_rng(0)
    floor = rng.uniform((1, -4, -1.2), (8, 4, -1.2), (3000, 3))
    wall = rng.uniform((8, -4, -1.2), (8, 4, 4), (4000, 3))
    roll, pitch, yaw = np.radians([roll_deg, pitch_deg, yaw_deg])
    mount = make_pose(roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw)
    found = level_from_sensor(transform(invert(mount), np.vstack([floor, wall])))
    assert found[2] == pytest.approx(mount[2], abs=0.01)
