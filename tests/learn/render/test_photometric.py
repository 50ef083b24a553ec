import numpy as np
import pytest
import torch
from scipy.ndimage import uniform_filter

import voxtide as vt
from voxtide.learn.lifting import pixel_rays
from voxtide.learn.render import photometric
from voxtide.learn.render.volume import render_volume
from voxtide.runtime.cameras import camera_inputs
from voxtide.sim import SimOptions, simulate

SIZE, FOCAL = (16, 32), 20.0


def camera(right_m):
    """A camera that looks along z, in a frame of metres."""
    lens = torch.tensor([[FOCAL, 0, 15.5], [0, FOCAL, 7.5], [0, 0, 1]])
    return lens @ torch.cat([torch.eye(3), torch.tensor([[-right_m], [0], [0]])], 1)


def stereo():
    """Two pictures of a wall at 5 m, taken 1 m apart: four pixels of disparity."""
    wall = torch.rand(3, 16, 36, generator=torch.Generator().manual_seed(0))
    return wall[None, ..., :32], wall[None, None, ..., 4:], camera(0)[None], camera(1)[None, None]


def test_true_depth_warps_the_right_picture_into_the_left():
    left, right, *cameras = stereo()
    warped, valid = photometric.warp(right, torch.full((1, *SIZE), 5.0), *cameras, SIZE)
    assert valid[..., 4:].all()
    assert not valid[..., :4].any()
    torch.testing.assert_close(warped[:, 0, ..., 4:], left[..., 4:], atol=1e-4, rtol=0)


def test_depth_for_blocks_of_pixels_warps_pooled_pictures():
    left, right, *cameras = stereo()
    left, right = (torch.nn.functional.avg_pool2d(p, 2) for p in (left, right[0]))
    warped, _ = photometric.warp(right[None], torch.full((1, 8, 16), 5.0), *cameras, SIZE)
    torch.testing.assert_close(warped[:, 0, ..., 2:], left[..., 2:], atol=1e-4, rtol=0)


def test_error_is_textbook_ssim_and_l1():
    a, b = np.random.default_rng(0).random((2, 3, 9, 11))

    def mean(x):
        return uniform_filter(x, (1, 3, 3), mode="nearest")

    ma, mb = mean(a), mean(b)
    ssim = (2 * ma * mb + 1e-4) * (2 * (mean(a * b) - ma * mb) + 9e-4)
    ssim /= (ma**2 + mb**2 + 1e-4) * (mean(a * a + b * b) - ma**2 - mb**2 + 9e-4)
    expected = (0.85 * (1 - ssim) / 2 + 0.15 * abs(a - b)).mean(0)
    found = photometric.photometric_error(torch.tensor(a), torch.tensor(b))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_least_error_skips_hidden_sources_and_masks_what_moves_with_the_camera():
    errors = torch.tensor([[0.1, 0.3, 0.2], [0.4, 0.2, 0.5]]).view(1, 2, 1, 3)
    valid = torch.tensor([[False, True, False], [True, True, False]]).view(1, 2, 1, 3)
    least, teaches = photometric.least_error(errors, valid, torch.full((1, 1, 1, 3), 0.3))
    assert least.flatten().tolist() == pytest.approx([0.3, 0.2, 0.3])
    assert teaches.flatten().tolist() == [False, True, False]


def test_descent_finds_the_metric_depth_and_missing_cameras_change_nothing():
    left, right, own, other = stereo()
    left, own = torch.cat([left, left * 0]), torch.cat([own, own * 0])
    right = torch.cat([right, right * 0], 1).repeat(2, 1, 1, 1, 1)
    other = torch.cat([other, other * 0], 1).repeat(2, 1, 1, 1)
    same = torch.tensor([[False, True]] * 2)
    depth_m = torch.tensor(5.6, requires_grad=True)
    for _ in range(30):
        depths = depth_m.expand(2, *SIZE)
        loss = photometric.photometric_loss(left, right, depths, own, other, SIZE, same)
        depth_m.data -= 0.5 * torch.autograd.grad(loss, depth_m)[0]
    assert depth_m.item() == pytest.approx(5.0, abs=0.1)
    alone = photometric.photometric_loss(
        left[:1], right[:1, :1], depths[:1], own[:1], other[:1, :1], SIZE
    )
    assert loss.item() == pytest.approx(alone.item(), abs=0.01)


def test_mixed_precision_and_compilation_leave_the_loss_as_it_is():
    left, right, *cameras = stereo()
    given = left, right, torch.full((1, *SIZE), 5.3), *cameras, SIZE, torch.tensor([[True]])
    compiled = torch.compile(photometric.photometric_loss, backend="eager", fullgraph=True)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = compiled(*given)
    torch.testing.assert_close(mixed, photometric.photometric_loss(*given))


def test_fog_has_entropy_and_only_weight_before_the_margin_is_not_empty():
    assert photometric.entropy_loss(torch.tensor([0.5])).item() == pytest.approx(np.log(2))
    assert photometric.entropy_loss(torch.tensor([0.0, 1.0])).item() < 1e-4
    weights, depths_m = torch.tensor([[0.1, 0.2, 0.7]]), torch.tensor([[1.0, 4.5, 5.0]])
    loss = photometric.emptiness_loss(weights, depths_m, torch.tensor([5.0]), 1.0)
    assert loss.item() == pytest.approx(0.1)


def test_an_empty_field_a_near_wall_and_a_full_field_each_cost_more_than_the_true_one():
    size, grid = (48, 128), vt.GridSpec((-2, -16, -1), 0.4, (80, 80, 16))
    options = SimOptions(cameras="stereo", image_size=size, lidar="16", azimuth_steps=8)
    log = simulate(seed=3, frames=1, options=options)
    inputs = camera_inputs(log[0], grid, size)
    pictures = torch.tensor(inputs["images"]).permute(0, 3, 1, 2) / 255
    cameras = torch.tensor(inputs["image_from_cell"])
    origins, rays = (part.flatten(2).transpose(1, 2) for part in pixel_rays(cameras, size, 1))
    origins_m, rays_m = origins * 0.4 + torch.tensor(grid.lower_m), rays * 0.4

    def costs(solid):
        opacity = torch.tensor(solid).permute(2, 0, 1).expand(2, -1, -1, -1) * 0.99
        met = render_volume(-(-opacity).log1p() / 0.4, grid, origins_m, rays_m)
        depth_m = (met.depth + 200 * met.transmittance).view(2, *size)
        sources, their_cameras = pictures.flip(0)[:, None], cameras.flip(0)[:, None]
        error = photometric.photometric_loss(
            pictures, sources, depth_m, cameras, their_cameras, size
        )
        return np.array([error, photometric.sparsity_loss(opacity)])

    empty, wall = np.zeros((2, *grid.shape), bool)
    wall[12] = True
    true = costs(log.truth(0, grid).state == vt.State.OCCUPIED)
    for degenerate in (empty, wall, ~empty):
        assert costs(degenerate)[0] > 1.3 * true[0]
        assert costs(degenerate) @ (1, 0.01) > true @ (1, 0.01)
    assert costs(~empty)[1] > 3 * true[1]
