from dataclasses import replace

import numpy as np

import voxtide as vt
from voxtide.core.poses import make_pose
from voxtide.learn.data.masks import mask_table, pixel_classes
from voxtide.learn.data.rays import RAYS, sampled_rays
from voxtide.runtime.cameras import camera_inputs

GRID = vt.GridSpec.around_ego(0.4, 0, 12.8)
TABLE = mask_table(["road", "sky", "car", "noise"], ["car", "ground"])
WORLD_FROM_EGO = make_pose((5e6, 2e5, 30), yaw_rad=1)


def frame_of(points, classes=None, **fields):
    mount = WORLD_FROM_EGO @ make_pose((1, 0, 2))
    sweep = vt.Sweep(np.array(points, "f4"), mount, 0, classes=classes, **fields)
    return vt.Frame(0, WORLD_FROM_EGO, (sweep,))


def test_the_sky_is_free_and_noise_is_ignored():
    assert TABLE[:5].tolist() == [2, 0, 1, 255, 255]


def test_a_dense_patch_of_road_gets_no_more_rays_than_one_far_return():
    points = [(2.1, 0.1, -2)] * 5000 + [(9.1, 5, -1), (90, 0, -1)]
    found = sampled_rays(frame_of(points, np.array([0] * 5000 + [2, 3], "u1")), GRID, TABLE)
    starts, ends = found["rays_xyz_m"].swapaxes(0, 1)
    assert np.allclose(starts, (1, 0, 2))
    for end, target in (((3.1, 0.1, 0), 2), ((10.1, 5, 1), 1), ((91, 0, 1), 255)):
        theirs = np.isclose(ends, end, atol=0.01).all(1)
        assert abs(theirs.sum() - RAYS / 3) < 1 and set(found["ray_classes"][theirs]) == {target}


def test_bad_points_and_the_egos_own_give_no_ray():
    points = [(0, 0, 0), (np.nan, 1, 1), (1e30, 0, 0), (np.inf, 0, 0), (1, 1, -1)]
    frame = frame_of(points, on_body=np.arange(5) == 4)
    for each in (frame, replace(frame, sweeps=())):
        assert not sampled_rays(each, GRID, TABLE)["rays_xyz_m"].any()


def test_heights_are_stored_above_the_road_wherever_the_ego_frame_is():
    low = vt.GridSpec.around_ego(0.4, -0.9, 12.8)
    rays = sampled_rays(frame_of([(5, 0, -2.9)]), low, TABLE)["rays_xyz_m"]
    assert np.allclose(rays[0], [(1, 0, 2.9), (6, 0, 0)], atol=0.01)


def test_lost_beams_go_into_the_sky_but_not_where_the_lidar_never_looks():
    turn, rise = np.meshgrid(np.radians(np.arange(-60, 60, 0.1)), np.arange(-0.2, 0.21, 0.02))
    points = 8 * np.stack([np.cos(turn), np.sin(turn), rise], -1)[(turn > 0) | (rise < 0)]
    ends = sampled_rays(frame_of(points), GRID, TABLE)["rays_xyz_m"][:, 1].astype(float)
    x, y, z = ends[np.linalg.norm(ends, axis=1) > 100].T
    assert len(x) > 20 and (z > 0).all() and (y < 0).all() and (x > 0.55 * -y).all()


def test_a_mask_is_cropped_and_shrunk_as_its_picture_is():
    ids = np.random.default_rng(0).integers(3, size=(3, 4), dtype="u1")
    mask = ids.repeat(60, 0).repeat(48, 1)
    picture = np.dstack([mask * 100] * 3)
    (camera, _) = vt.simulate(frames=1, options=vt.SimOptions(cameras="stereo"))[0].cameras
    intrinsics = np.array([[100, 0, 95.5], [0, 100, 89.5], [0, 0, 1]])
    camera = replace(camera, intrinsics=intrinsics, image=lambda: picture, mask=lambda: mask)
    frame = vt.Frame(
        0, camera.world_from_camera @ make_pose((0, 1, 0), roll_rad=1.6), (), (camera,)
    )
    inputs = camera_inputs(frame, GRID, (32, 64))
    shown = (inputs["images"][:, 4::8, 4::8, 0] / 100).round().astype(int)
    found = pixel_classes(frame, GRID, inputs["image_from_cell"], (32, 64), TABLE)
    assert len(np.unique(found)) == 3 and np.array_equal(found, TABLE[shown])
