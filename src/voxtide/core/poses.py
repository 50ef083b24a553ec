"""Rigid transforms: float64 4x4 matrices named `target_from_source`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Array, Bool
from voxtide.core.errors import VoxtideError

_BLOCK = 4096  # points; a block stays in the cache, and is too small to wake BLAS's threads
_ROTATION_TOLERANCE = 5e-3  # admits a rotation printed to three decimals

UPRIGHT_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
"""From a camera's axes (x right, y down, z forward) to x forward, y left and z up."""
OPTICAL_FROM_UPRIGHT = UPRIGHT_FROM_OPTICAL.T.copy()


def is_rigid(poses: F64) -> Bool:
    """Return which finite (..., 4, 4) matrices are a rotation and a translation."""
    rotations = poses[..., :3, :3]
    error = np.abs(rotations @ rotations.swapaxes(-1, -2) - np.eye(3)).max(axis=(-1, -2))
    return np.asarray(
        (error <= _ROTATION_TOLERANCE)
        & (np.linalg.det(rotations) > 0)
        & (np.abs(poses[..., 3, :] - (0, 0, 0, 1)).max(axis=-1) <= 1e-6)
    )


def as_pose(matrix: ArrayLike, name: str) -> F64:
    """Return `matrix` as a float64 4x4, or say why it is not a rigid transform."""
    pose = np.array(matrix, dtype=np.float64)
    if pose.shape != (4, 4):
        raise VoxtideError(f"{name} has shape {pose.shape}. Give a 4x4 matrix.")
    if not (np.abs(pose) < 1e13).all():
        raise VoxtideError(f"{name} holds NaN or infinity, or lies too far. Give finite metres.")
    if not is_rigid(pose):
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
        if angle:
            turn = np.eye(4)
            turn[i, i] = turn[j, j] = np.cos(angle)
            turn[j, i], turn[i, j] = np.sin(angle), -np.sin(angle)
            pose = pose @ turn
    pose[:3, 3] = translation_m
    return pose


def pad_poses(matrices: F64) -> F64:
    """Return (..., 3, 3) rotations or (..., 3, 4) transforms as (..., 4, 4) transforms."""
    poses = np.tile(np.eye(4), (*matrices.shape[:-2], 1, 1))
    poses[..., : matrices.shape[-2], : matrices.shape[-1]] = matrices
    return poses


def poses_from_quaternions(translations_m: F64, xyzw: F64) -> F64:
    """Return (N, 4, 4) transforms from (N, 3) positions and (N, 4) quaternions, normalised.

    A quaternion of zeros gives NaN, which `as_pose` and `Trajectory` refuse.
    """
    xyzw = np.asarray(xyzw, np.float64)
    with np.errstate(invalid="ignore"):
        x, y, z, w = (xyzw / np.linalg.norm(xyzw, axis=1, keepdims=True)).T
    rotations = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    poses = pad_poses(np.moveaxis(np.array(rotations), -1, 0))
    poses[:, :3, 3] = translations_m
    return poses


def quaternion_of(pose: F64) -> F64:
    """Return the unit quaternion x, y, z, w of a pose's or a 3x3 matrix's rotation, with w >= 0."""
    (a, b, c), (d, e, f), (g, h, i) = pose[:3, :3].tolist()
    products = [  # 4 q q^T: each row is a multiple of q, and the largest is the most exact
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    ]
    row = products[max(range(4), key=lambda k: products[k][k])]
    return np.asarray(np.divide(row, math.copysign(math.hypot(*row), row[3])))


def interpolate(start: F64, end: F64, share: float) -> F64:
    """Return the pose `share` of the way: along the straight line, and by the shortest turn."""
    x, y, z, w = quaternion_of(start[:3, :3].T @ end[:3, :3]).tolist()
    sine = math.hypot(x, y, z)
    pose = start + share * (end - start)
    if sine > 1e-6:  # below that, the blend is a rotation to the last digit
        angle = 2 * share * math.atan2(sine, w)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / sine
        turn = math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
        pose[:3, :3] = start[:3, :3] + start[:3, :3] @ turn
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
    rows = np.asarray(points).reshape(-1, 3)
    moved, block = np.empty(rows.shape), np.ones((4, min(len(rows), _BLOCK)))
    with np.errstate(invalid="ignore"):  # infinite returns are legal, and become NaN
        for start in range(0, len(rows), _BLOCK):
            part = rows[start : start + _BLOCK]
            block[:3, : len(part)] = part.T
            np.matmul(block.T[: len(part)], target_from_source[:3].T, out=moved[start:][:_BLOCK])
    return moved.reshape(np.shape(points))
