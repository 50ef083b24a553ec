import math

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.testing import assert_close

from voxtide.core.grid import GridSpec
from voxtide.core.poses import make_pose
from voxtide.learn.render.gaussians import gaussians_at_voxels, rotations
from voxtide.learn.render.pinhole import camera_rays, downscaled, from_cells, from_pose
from voxtide.learn.render.splatting import splat
from voxtide.learn.render.volume import render_volume

GRID = GridSpec((-1.0, -3.0, 4.0), 0.5, (7, 11, 5))
INTRINSICS = torch.tensor([[40.0, 0, 7.5], [0, 40, 5.5], [0, 0, 1]])


def test_rotations_agree_with_scipy():
    quaternions = np.random.default_rng(0).normal(size=(5, 4))
    wanted = Rotation.from_quat(quaternions, scalar_first=True).as_matrix()
    assert_close(rotations(torch.tensor(quaternions.T)).permute(2, 0, 1), torch.tensor(wanted))


def test_the_densest_voxel_gives_a_ball_at_its_centre_when_the_head_says_zero():
    density, values = torch.rand(1, 5, 7, 11), torch.rand(1, 2, 5, 7, 11)
    density[0, 3, 2, 9] = 4.0
    got = gaussians_at_voxels(density, GRID, values, torch.zeros(1, 10, 5, 7, 11), budget=1)
    wanted = [0.25, 1.75, 5.75], [0.25] * 3, [1.0, 0, 0, 0], 1 - math.exp(-2)
    assert_close([each[0, 0] for each in got[:4]], [torch.tensor(each) for each in wanted])
    assert_close(got.values[0, 0], values[0, :, 3, 2, 9])
    assert_close(got, gaussians_at_voxels(density, GRID, values, budget=1))


def test_a_solids_surface_gets_the_budget_before_its_denser_inside():
    density = torch.zeros(1, 5, 7, 11)
    density[:, :3], density[:, 3] = 50, 10
    got = gaussians_at_voxels(density, GRID, budget=77)
    assert got.means_m[..., 2].unique().tolist() == [5.75]


def test_a_head_learns_to_move_a_wall_within_its_voxels():
    density, shapes = torch.zeros(1, 5, 7, 11), torch.zeros(1, 10, 5, 7, 11, requires_grad=True)
    density[:, 2] = 20
    camera = from_pose(INTRINSICS, torch.eye(4))[None, None]
    optimiser, errors = torch.optim.Adam([shapes], 0.05), []
    for _ in range(25):
        got = splat(gaussians_at_voxels(density, GRID, shapes=shapes, budget=77), camera, (12, 16))
        errors.append((got.depth / got.opacity - 5.1).abs().mean())
        optimiser.zero_grad()
        errors[-1].backward()
        optimiser.step()
    assert errors[0] > 0.14 > 0.03 > errors[-1]


def test_a_pixels_ray_projects_back_to_it_in_cells_and_at_a_stride():
    camera = from_pose(INTRINSICS, torch.tensor(make_pose((1, 2, 3), yaw_rad=0.4, pitch_rad=0.2)))
    in_cells = camera @ torch.tensor(GRID.grid_from_cell).float()
    origins, rays = camera_rays(downscaled(from_cells(in_cells, GRID), 4)[None, None], (3, 4))
    point = (origins + 2 * rays)[0, 1 * 4 + 2]
    wanted = 2 * torch.tensor([9.5, 5.5, 1])
    assert_close(camera[:, :3] @ point + camera[:, 3], wanted, atol=1e-3, rtol=0)


def test_both_renderers_put_a_coloured_post_before_a_wall_in_the_same_pixels():
    density, values = torch.zeros(1, 5, 7, 11), torch.zeros(1, 1, 5, 7, 11)
    density[:, 4], density[:, 0, 3], values[:, :, :2] = 20, 20, 1
    camera = from_pose(INTRINSICS, torch.eye(4))[None, None]
    picture = splat(gaussians_at_voxels(density, GRID, values), camera, (12, 16))
    marched = render_volume(density, GRID, *camera_rays(camera, (12, 16)), values, step_m=0.05)
    for got in picture, marched:
        depth, colour = ((each.flatten() / got.opacity.flatten()).view(12, 16) for each in got[::2])
        assert_close(depth[:, 14], torch.full((12,), 4.25), atol=0.35, rtol=0)
        assert_close(depth[:, 4], torch.full((12,), 6.25), atol=0.35, rtol=0)
        assert colour[:, 14].min() > 0.8 > 0.1 > colour[:, 4].max()
