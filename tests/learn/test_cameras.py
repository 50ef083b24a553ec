from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.network_speed import ring
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.poses import make_pose
from voxtide.learn.cameras import CameraEncoder, depth_loss
from voxtide.learn.data.augment import augmented
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.session import _open

CONFIG = ModelConfig(cameras=True, image_size=(32, 56))
GRID = GridSpec((-6, -3, -1), 0.4, (30, 20, 8))


@pytest.fixture(params=["depth", "attention"])
def encoder(request):
    torch.manual_seed(0)
    return CameraEncoder(replace(CONFIG, lifting=request.param), GRID.shape, 4).eval()


def pictures(batch=1):
    images = torch.randint(256, (batch, 6, *CONFIG.image_size, 3), dtype=torch.uint8)
    return images, ring(GRID, CONFIG.image_size).repeat(batch, 1, 1, 1)


def test_neither_the_order_of_cameras_nor_a_missing_one_changes_the_result(encoder):
    images, matrices = pictures()
    wanted = encoder(images[:, :5], matrices[:, :5])[0]
    assert not torch.allclose(encoder(images, matrices)[0], wanted, atol=1e-3)
    matrices[:, 5] = 0
    torch.testing.assert_close(encoder(images.flip(1), matrices.flip(1))[0], wanted)
    assert not encoder(images, 0 * matrices)[0].any()


def test_a_mirrored_grid_leaves_the_depths_as_they_were(encoder):
    images, matrices = pictures()
    mirror = torch.diag(torch.tensor([1.0, -1, 1, 1]))
    torch.testing.assert_close(encoder(images, matrices @ mirror)[1], encoder(images, matrices)[1])


@torch.no_grad()
def test_features_flip_and_turn_with_the_world(encoder):
    grid = GridSpec((-4, -4, -1), 0.4, (20, 20, 8))
    encoder.lifter = type(encoder.lifter)(grid.shape, 0.4, CONFIG.image_size)
    for weight in encoder.lifter.parameters():
        weight.normal_(std=0.3)
    images, matrices = pictures()[0], ring(grid, CONFIG.image_size)[None]
    batch = {"target": encoder(images, matrices)[0].movedim(1, 3), "image_from_cell": matrices}
    for symmetry in (1, 4, 7):
        turned = augmented(batch, torch.tensor([symmetry]))
        bev = encoder(images, turned["image_from_cell"])[0].movedim(1, 3)
        torch.testing.assert_close(bev, turned["target"], atol=1e-4, rtol=0)


def test_bfloat16_keeps_the_depths_and_gives_finite_gradients_with_a_missing_camera(encoder):
    images, matrices = pictures(2)
    matrices[0, 2] = 0
    with torch.autocast("cpu", torch.bfloat16):
        bev, depth, _ = encoder(images, matrices)
    torch.testing.assert_close(depth, encoder(images, matrices)[1], atol=3e-3, rtol=0)
    (bev.float().sum() + depth_loss(depth, torch.full_like(depth[:, :, 0], 9))).backward()
    assert all(
        weight.grad.isfinite().all() and weight.grad.any() for weight in encoder.parameters()
    )


def test_the_depth_loss_is_least_at_the_median_depth_and_the_mean_error():
    depth_m = torch.tensor([10 / 1.2, 10, 12, torch.nan]).view(1, 1, 1, 4).half()
    error = 2 * np.log(1.2) / 3

    def loss(metres, spread, depth_m=depth_m):
        depth = torch.tensor([np.log(metres), spread]).view(1, 1, 2, 1, 1)
        return depth_loss(depth.expand(-1, -1, -1, 1, 4), depth_m)

    others = (9, error), (11, error), (10, 0.8 * error), (10, 1.2 * error)
    assert loss(10, error) < min(loss(*other) for other in others)
    assert loss(10, error, depth_m * torch.nan) == 0


def test_a_picture_size_that_is_no_multiple_of_8_is_refused():
    with pytest.raises(VoxtideError, match="multiples of 8"):
        CameraEncoder(replace(CONFIG, image_size=(100, 300)), GRID.shape, 4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("encoder", ["depth"], indirect=True)
@torch.no_grad()
def test_the_onnx_graph_agrees_on_another_rig_than_it_was_exported_with(encoder):
    (images, matrices), axes = pictures(), {1: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(
        encoder, (images, matrices), dynamic_shapes=(axes, axes), verbose=False
    )
    session = _open(program.model_proto.SerializeToString(), "encoder.onnx", 1)
    moved = torch.tensor(make_pose((3, -2, 0.5), yaw_rad=0.3, pitch_rad=0.05)).float()
    matrices[:, 1] = 0
    for count in 1, 4:
        rig = {"images": images[:, :count], "image_from_cell": matrices[:, :count] @ moved}
        results = session.run(None, {name: value.numpy() for name, value in rig.items()})
        for result, wanted in zip(results, encoder(**rig), strict=True):
            np.testing.assert_allclose(result, wanted, atol=1e-4)
