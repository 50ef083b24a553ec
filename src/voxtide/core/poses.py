"""Rigid transforms: float64 4x4 matrices named `target_from_source`."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Array
from voxtide.core.errors import VoxtideError

_ROTATION_TOLERANCE = 5e-3  # admits a rotation printed to three decimals


def as_pose(matrix: ArrayLike, name: str) -> F64:
    """Return `matrix` as a float64 4x4, or say why it is not a rigid transform."""
    pose = np.array(matrix, dtype=np.float64)
    if pose.shape != (4, 4):
        raise VoxtideError(f"{name} has shape {pose.shape}. Give a 4x4 matrix.")
    if not np.isfinite(pose).all():
        raise VoxtideError(f"{name} holds NaN or infinity. Give finite numbers.")
    rotation = pose[:3, :3]
    if (
        np.abs(rotation @ rotation.T - np.eye(3)).max() > _ROTATION_TOLERANCE
        or np.linalg.det(rotation) < 0
        or np.abs(pose[3] - (0, 0, 0, 1)).max() > 1e-6
    ):
        raise VoxtideError(
            f"{name} is not a rotation and a translation. Write it row by row, with the "
            "translation in the last column and no scale or mirror."
        )
    return pose


def make_pose(
    translation_m: ArrayLike = (0.0, 0.0, 0.0),
    *,
    roll_rad: float = 0.0,
    pitch_rad: float = 0.0,
    yaw_rad: float = 0.0,
) -> F64:
    """Return the transform that rotates by Rz(yaw) Ry(pitch) Rx(roll) and then translates."""
    pose = np.eye(4)
    for angle, (i, j) in ((yaw_rad, (0, 1)), (pitch_rad, (2, 0)), (roll_rad, (1, 2))):
        turn = np.eye(4)
        turn[i, i] = turn[j, j] = np.cos(angle)
        turn[j, i], turn[i, j] = np.sin(angle), -np.sin(angle)
        pose = pose @ turn
    pose[:3, 3] = translation_m
    return pose


def invert(target_from_source: F64) -> F64:
    """Return `source_from_target`.

    The rotation is inverted, not transposed: one read from text is orthogonal to a few decimals
    only, and that error times a UTM translation is metres.
    """
    source_from_target = np.eye(4)
    source_from_target[:3, :3] = np.linalg.inv(target_from_source[:3, :3])
    source_from_target[:3, 3] = -source_from_target[:3, :3] @ target_from_source[:3, 3]
    return source_from_target


def transform(target_from_source: F64, points: Array) -> F64:
    """Return (N, 3) source-frame points in the target frame, as float64."""
    with np.errstate(invalid="ignore"):  # infinite returns are legal, and become NaN
        moved = np.asarray(points, np.float64) @ target_from_source[:3, :3].T
    for axis in range(3):  # several times faster than broadcasting over rows of three
        moved[..., axis] += target_from_source[axis, 3]
    return moved
