import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation
from torch.testing import assert_close

from voxtide import VoxtideError
from voxtide.learn import TemporalOccupancyFusion, warp_bev

EXTENT = (-2, 10, -3, 5)  # 12 by 8 cells of 1 m
ONES = torch.ones(1, 2, 12, 8)
STILL = torch.eye(4)[None]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def moved(x_m=0.0, y_m=0.0, z_m=0.0, degrees=(0, 0, 0)):
    """Return `curr_from_prev` for an ego that ends up at this pose."""
    prev_from_curr = np.eye(4)
    prev_from_curr[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    prev_from_curr[:3, 3] = x_m, y_m, z_m
    return torch.tensor(np.linalg.inv(prev_from_curr)[None], dtype=torch.float32)


def spot(i, j):
    bev = torch.zeros_like(ONES)
    bev[..., i, j] = 1
    return bev


def shut(**times):
    fusion = TemporalOccupancyFusion(2, EXTENT, **times).requires_grad_(False)
    fusion.gate.weight.zero_()
    fusion.gate.bias.fill_(-30)
    return fusion


def test_a_wall_comes_a_metre_nearer_when_the_ego_drives_one():
    assert_close(warp_bev(spot(5, 2), moved(1), EXTENT), spot(4, 2))


def test_translation_and_yaw_land_in_the_hand_computed_cell_of_an_off_centre_grid():
    # (3.5, 2.5) is (1.5, 3.5) from the new place; facing left, that is 3.5 ahead and 1.5 right.
    assert_close(warp_bev(spot(5, 5), moved(2, -1, degrees=(0, 0, 90)), EXTENT), spot(5, 1))


def test_any_rigid_motion_agrees_with_scipy_on_oblong_cells():
    bev, pose = torch.randn(1, 1, 9, 20), moved(1.3, -0.4, 0.5, (4, -7, 25))
    x, y = np.meshgrid(-2 + (np.arange(9) + 0.5) * 12 / 9, -3 + (np.arange(20) + 0.5) * 0.4)
    was = np.stack([x.T, y.T, 0 * x.T, 1 + 0 * x.T], -1) @ np.linalg.inv(pose[0].numpy()).T
    cells = [(was[..., 0] + 2) * 9 / 12 - 0.5, (was[..., 1] + 3) / 0.4 - 0.5]
    expected = map_coordinates(bev[0, 0].numpy(), cells, order=1, mode="grid-constant")
    np.testing.assert_allclose(warp_bev(bev, pose.double(), EXTENT)[0, 0], expected, atol=1e-4)


def test_the_first_frame_passes_unchanged():
    curr = torch.randn_like(ONES)
    assert torch.equal(TemporalOccupancyFusion(2, EXTENT)(curr, None, moved(1)), curr)


def test_the_result_lies_between_the_warped_memory_and_the_present():
    fusion, pose = TemporalOccupancyFusion(2, EXTENT, 1.0), moved(0.7, degrees=(0, 0, 10))
    curr, prev = 30 * torch.randn(2, *ONES.shape)
    fused, warped = fusion(curr, prev, pose), warp_bev(prev, pose, EXTENT)
    assert (fused >= torch.minimum(curr, warped) - 1e-5).all()
    assert (fused <= torch.maximum(curr, warped) + 1e-5).all()


def test_the_gate_reads_the_memory_first_and_the_present_second():
    fusion = shut()
    fusion.gate.bias.zero_()
    fusion.gate.weight[:, 0], fusion.gate.weight[:, 2] = 1, -1
    opening = 1 / (1 + np.exp(-(3 - 1)))
    assert_close(fusion(ONES, 3 * ONES, STILL), ONES * (3 * (1 - opening) + opening))


def test_a_shut_gate_moves_a_feature_by_exactly_the_egos_displacement():
    assert_close(shut()(torch.randn_like(ONES), spot(7, 2), moved(3, -2)), spot(4, 4))


@pytest.mark.parametrize("autocast", [False, True])
def test_a_floor_of_a_twentieth_leaves_0_488_after_14_frames(autocast):
    fusion, memory = shut(half_life_s=0.1 * np.log(0.5) / np.log(0.95)), ONES
    curr = (0 * ONES).to(torch.bfloat16 if autocast else torch.float32)
    with torch.autocast("cpu", torch.bfloat16, autocast):
        for _ in range(14):
            memory = fusion(curr, memory, STILL)
    assert_close(memory, ONES * 0.95**14)


def test_autocast_does_not_shift_the_warp():
    bev, pose = torch.randn(1, 1, 200, 200), moved(0.93, degrees=(0, 0, 3))
    with torch.autocast("cpu", torch.bfloat16):
        warped = warp_bev(bev, pose, (-40, 40, -40, 40))
    assert torch.equal(warped, warp_bev(bev, pose, (-40, 40, -40, 40)))


def test_a_cell_that_has_just_come_into_view_takes_the_present_whole():
    fused, age_s = shut().step(5 * ONES, ONES, ONES[:, :1], moved(1.5), torch.tensor([0.2]))
    assert fused[0, 0, -3:, 4].tolist() == pytest.approx([1, 3, 5], abs=1e-4)
    assert age_s[0, 0, -3:, 4].tolist() == pytest.approx([1.2, 0.6, 0], abs=1e-4)


def test_age_moves_with_the_memory_and_only_what_is_too_old_is_dropped():
    age_s = 0.5 + 0.45 * spot(7, 2)[:, :1]
    fused, age_s = shut(max_age_s=1.0).step(0 * ONES, ONES, age_s, moved(1), torch.tensor([0.1]))
    assert_close(fused[:, :, :-1], 1 - spot(6, 2)[:, :, :-1])
    assert_close(age_s, 0.6 * fused[:, :1])


def test_broken_streams_restart_with_finite_gradients_whatever_they_held():
    fusion = TemporalOccupancyFusion(2, EXTENT, 1.0, 2.0)
    dt_s = torch.tensor([0.1, -1, torch.nan, 2.5, torch.inf])
    curr, prev = torch.randn(2, 5, 2, 12, 8)
    age_s, poses = torch.zeros(5, 1, 12, 8), moved(0.3).repeat(5, 1, 1)
    prev[1:], age_s[1:], poses[2] = torch.nan, torch.nan, torch.nan
    fused, new_age_s = fusion.step(curr, prev.requires_grad_(), age_s, poses, dt_s)
    assert torch.equal(fused[1:], curr[1:])
    assert torch.equal(fusion(curr, prev, poses, dt_s)[1:], curr[1:])
    assert not new_age_s[1:].any()
    assert_close(fused[0, :, :-1], fusion(curr[:1], prev[:1], poses[:1])[0, :, :-1])
    fused.sum().backward()
    assert fusion.gate.weight.grad.isfinite().all()
    assert prev.grad[0].all()
    assert not prev.grad[1:].any()


def test_mistaken_arguments_are_named():
    with pytest.raises(VoxtideError, match="x_min, x_max"):
        warp_bev(ONES, STILL, (-2, -3, 10, 5))
    with pytest.raises(VoxtideError, match="poses"):
        warp_bev(ONES, torch.eye(4), EXTENT)
    with pytest.raises(VoxtideError, match="half_life_s"):
        TemporalOccupancyFusion(2, EXTENT, half_life_s=0)
