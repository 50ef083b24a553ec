import numpy as np
import pytest
import torch

from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import State
from voxtide.learn.lifting import Lifter, pixel_rays
from voxtide.runtime.cameras import camera_inputs, depth_targets
from voxtide.sim.log import simulate
from voxtide.sim.options import SimOptions
from voxtide.sim.truth import Truth

GRID, SIZE = GridSpec((-12, -14, -1), 0.4, (80, 64, 12)), (128, 352)


@pytest.fixture(scope="module")
def street():
    """Return a ring's matrices and true depths, and which voxels are truly occupied."""
    log = simulate(seed=3, frames=1, options=SimOptions(cameras="ring", azimuth_steps=8))
    frame, time_s = log[0], log.time_s(0)
    matrices = torch.tensor(camera_inputs(frame, GRID, SIZE)["image_from_cell"])
    logs = torch.tensor(depth_targets(frame, SIZE)).float().nan_to_num(200).log()
    truth = Truth(log.scene).at(time_s, GRID, log.scene.ego.at(time_s))
    depth = torch.stack([logs, torch.full_like(logs, 0.005)], 1)
    return matrices, depth, torch.tensor(truth.state == State.OCCUPIED.value)


def lifted(shape, matrices, depth):
    """Return (4, X, Y, Z), with each camera's number as the one feature."""
    numbers = torch.arange(6.0).view(1, 6, 1, 1, 1).expand(-1, -1, -1, *depth.shape[2:])
    return Lifter(shape, 0.4, SIZE)(numbers, depth[None], matrices[None])[0].permute(0, 2, 3, 1)


def test_true_depths_put_surfaces_on_the_truth_and_free_space_off_it(street):
    matrices, depth, occupied = street
    beside = torch.max_pool3d(occupied[None].float(), (3, 3, 1), 1, (1, 1, 0))[0]

    def shares(scale):
        change = torch.tensor([np.log(scale), 0]).float()[:, None, None]
        _, surface, in_front, _ = lifted(GRID.shape, matrices, depth + change)
        raised = surface[..., 4:] > 0.9
        assert raised.sum() > 100
        parts = occupied[surface > 0.9], beside[..., 4:][raised], ~occupied[in_front > 0.95]
        return np.array([part.float().mean() for part in parts])

    assert (shares(1) > [0.85, 0.7, 0.96]).all()
    assert shares(0.85)[1] < 0.5
    assert shares(1.15)[2] < 0.95


def test_a_flipped_and_turned_grid_gives_the_same_voxels_flipped_and_turned(street):
    matrices, depth, _ = street
    wanted = lifted(GRID.shape, matrices, depth)
    mirror = torch.tensor([[-1.0, 0, 0, 80], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    turn = torch.tensor([[0.0, 1, 0, 0], [-1, 0, 0, 64], [0, 0, 1, 0], [0, 0, 0, 1]])
    mirrored = lifted(GRID.shape, matrices @ mirror, depth).flip(1)
    turned = lifted((64, 80, 12), matrices @ turn, depth).flip(1).transpose(1, 2)
    for result in mirrored, turned:
        assert ((result - wanted).abs() > 0.01).float().mean() < 1e-3


def test_features_come_from_the_camera_that_faces_a_voxel_and_from_no_other(street):
    matrices, depth, _ = street
    weighted, surface, _, _ = lifted(GRID.shape, matrices, depth)
    numbers = (weighted / surface)[surface > 0.1]
    torch.testing.assert_close(numbers, numbers.round(), atol=1e-3, rtol=0)
    ahead, behind = (tuple(GRID.locate([[x_m, 0.1, 0]])[0][0]) for x_m in (9, -6))
    assert [round(float(weighted[at] / surface[at])) for at in (ahead, behind)] == [3, 0]


def test_pixel_rays_agree_with_numpys_inverse(street):
    matrix = street[0][1].double().numpy()
    origins, rays = pixel_rays(street[0], SIZE, 8)
    wanted = np.linalg.solve(matrix[:, :3], 7 * np.array([43.5, 19.5, 1]) - matrix[:, 3])
    np.testing.assert_allclose(origins[1, :, 0, 0] + 7 * rays[1, :, 2, 5], wanted, atol=1e-3)
