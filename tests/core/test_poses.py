import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from voxtide import VoxtideError
from voxtide.core.poses import as_pose, invert, make_pose, poses_from_quaternions, transform

POSE = make_pose((1, 2, 3), roll_rad=0.1, pitch_rad=-0.2, yaw_rad=2.5)


def test_angles_turn_as_yaw_pitch_roll():
    expected = Rotation.from_euler("ZYX", (2.5, -0.2, 0.1)).as_matrix()
    np.testing.assert_allclose(POSE[:3, :3], expected, atol=1e-12)


def test_quaternions_are_xyzw_and_normalised():
    xyzw = Rotation.from_matrix(POSE[:3, :3]).as_quat()[None] * 1.02
    np.testing.assert_allclose(poses_from_quaternions(POSE[None, :3, 3], xyzw)[0], POSE)


def test_transform_rotates_and_then_translates():
    moved = transform(make_pose((10, 0, 0), yaw_rad=np.pi / 2), np.float32([[1, 2, 3]]))
    np.testing.assert_allclose(moved, [[8, 1, 3]])


def test_rounded_utm_pose_inverts_to_a_micrometre():
    pose = (make_pose((5e6, 1e7, 0)) @ POSE).round(4)
    np.testing.assert_allclose(
        transform(invert(pose), transform(pose, np.eye(3))), np.eye(3), atol=1e-6
    )


@pytest.mark.parametrize(
    "matrix", [np.eye(3), POSE.T, POSE * np.nan, np.diag([2, 2, 2, 1]), np.diag([1, -1, 1, 1])]
)
def test_matrix_that_is_not_rigid_is_refused_by_name(matrix):
    with pytest.raises(VoxtideError, match="world_from_x"):
        as_pose(matrix, "world_from_x")
