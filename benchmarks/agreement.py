"""How well the simulator's sensors agree with its truth, and with each other."""

import numpy as np
from scipy.ndimage import map_coordinates

import voxtide as vt
from voxtide.core.poses import invert, transform


def in_occupied(log, index):
    """Return, for each return on the Occ3D grid but dust's: is its voxel occupied, does it move."""
    sweep, truth = log[index].sweeps[0], log.truth(index)
    solid = sweep.classes != log.class_names.index("noise")
    points = transform(invert(truth.world_from_grid), sweep.points_world()[solid])
    cells, inside = truth.grid.locate(points)
    return truth.state[tuple(cells.T)] == vt.State.OCCUPIED, sweep.moving[solid][inside]


def sampled(picture, pixels):
    """Return an (H, W) picture's bilinear values at (N, 2) pixels, and NaN off it."""
    return map_coordinates(picture.astype(float), pixels.T[::-1], order=1, cval=np.nan)


def depth_errors(frame):
    """Return each camera's depth relative to the LiDAR's, less 1, at the returns in its view."""
    points, errors = frame.sweeps[0].points_world(), []
    for camera in frame.cameras:
        depth_m = transform(invert(camera.world_from_camera), points)[:, 2]
        ahead = depth_m > 0.1
        inverse = sampled(1 / camera.depth(), camera.project(points[ahead]))  # linear on a plane
        errors.append(1 / inverse / depth_m[ahead] - 1)
    errors = np.concatenate(errors)
    return errors[np.isfinite(errors)]


def warp_errors(camera, other, scale=1.0):
    """Return how far a picture is from another warped onto it by `scale` times its depth."""
    depth_m = camera.depth()
    rows, columns = np.nonzero(np.isfinite(depth_m))
    rays = camera.rays(np.column_stack([columns, rows]))
    points = rays / rays[:, 2:] * depth_m[rows, columns, None] * scale
    pixels = other.project(transform(camera.world_from_camera, points))
    errors = (
        sampled(other.image().mean(axis=2), pixels) - camera.image().mean(axis=2)[rows, columns]
    )
    return abs(errors[np.isfinite(errors)])
