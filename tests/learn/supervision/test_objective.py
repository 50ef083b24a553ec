"""A textured wall 6 m ahead under a blank sky, filmed by one camera that moves sideways."""

import math

import numpy as np
import pytest
import torch

from voxtide.core.poses import make_pose
from voxtide.learn.heads.decoding import decode
from voxtide.learn.outputs import Outputs
from voxtide.learn.supervision.config import SupervisionConfig
from voxtide.learn.supervision.matching import likely_depths, pairs_of, warping_loss
from voxtide.learn.supervision.objective import Rendering
from voxtide.learn.supervision.variety import varied
from voxtide.learn.supervision.views import Rig
from voxtide.learn.supervision.window import neighbours
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid

SIZE, FOCAL_PX, WALL_M, SKY_ROWS = (48, 64), 120.0, 6.0, 8
MODEL = ModelConfig(voxel_size_m=0.8, half_width_m=9.6, lidar=False, cameras=True)
GRID = model_grid(MODEL)
FRONT, WALL, BEHIND = (16, 12, 3), (19, 12, 3), (21, 12, 3)


def picture(y_m):
    rows, columns = np.mgrid[: SIZE[0], : SIZE[1]]
    y, z = y_m - (columns - 31.5) * WALL_M / FOCAL_PX, (rows - 23.5) * WALL_M / FOCAL_PX
    waves = np.random.default_rng(0).normal(0, 6, (12, 3))
    grey = 128 + 12 * sum(np.sin(a * y + b * z + c) for a, b, c in waves)
    grey[:SKY_ROWS] = 200
    return torch.tensor(grey).byte()[None, ..., None].expand(-1, -1, -1, 3)


@pytest.fixture(scope="module")
def window():
    intrinsics = np.array([[FOCAL_PX, 0, 31.5], [0, FOCAL_PX, 23.5], [0, 0, 1]])
    camera_from_grid = np.array([[0, -1, 0, 0], [0, 0, -1, 1.8], [1, 0, 0, 0]])
    rig = torch.tensor(intrinsics @ camera_from_grid @ GRID.grid_from_cell).float()
    depth_m, classes = torch.full((2, 1, 6, 8), WALL_M), torch.full((2, 1, 6, 8), 2).byte()
    depth_m[:, :, 0], classes[:, :, 0] = torch.nan, 0
    return {
        "images": torch.stack([picture(0), picture(0.4)]),
        "image_from_cell": rig.expand(2, 1, 3, 4),
        "depth_m": depth_m,
        "pixel_classes": classes,
        "curr_from_prev": torch.tensor(make_pose((0, -0.4, 0))).float().expand(2, 4, 4),
        "dt_s": torch.tensor([-1, 0.1]),
    }


def fitted(window, steps=40, **weights):
    """Return outputs that were optimised directly, and the first frame as it is decoded."""
    torch.manual_seed(0)
    supervision = SupervisionConfig(voxels=0, **weights)
    batch = {k: window[k] for k in (*supervision.arrays(True), "curr_from_prev", "dt_s")}
    layers = torch.zeros(2, 6, 8, 24, 24)
    layers[:, 0] = 2
    layers.requires_grad_()
    shift = torch.zeros((), requires_grad=True)
    groups = [{"params": [layers], "lr": 0.4}, {"params": [shift], "lr": 0.04}]
    optimiser = torch.optim.Adam(groups, betas=(0.5, 0.9))
    for _ in range(steps):
        log_depth = (math.log(12) + shift).expand(2, 1, 6, 8)
        depth = torch.stack([log_depth, torch.full_like(log_depth, 0.1)], 2)
        outputs = Outputs(layers[:, :3], *layers[:, 3:].clone().unbind(1), depth)
        optimiser.zero_grad()
        sum(Rendering(supervision, GRID, SIZE).losses(outputs, batch, 2).values()).backward()
        optimiser.step()
    return outputs, decode(outputs, {}, MODEL)


def test_the_true_depth_warps_best_and_is_found_from_twice_as_far(window):
    pairs = pairs_of(window, neighbours(window, 2), GRID)
    at = {m: torch.full((2, 6, 8), math.log(m)) for m in (1, 5, 6, 7, 12)}
    assert min(at, key=lambda m: warping_loss(pairs, at[m])) == WALL_M
    trials, chances = likely_depths(pairs, at[12], GRID)
    best_m = trials.gather(1, chances.argmax(1, keepdim=True)).exp()
    assert best_m[:, :, 1:, 1:-1].median() == pytest.approx(WALL_M, rel=0.15)


def test_pictures_alone_give_a_metric_wall_and_free_only_what_was_seen(window):
    outputs, decoded = fitted(window, images=1)
    assert outputs.depth[0, 0, 0, 0, 0].exp().item() == pytest.approx(WALL_M, rel=0.06)
    state = decoded.state[0]
    assert [state[cell] for cell in (FRONT, WALL, BEHIND)] == [1, 2, 0]
    x, y, z = GRID.centres_m((state == 1).nonzero().numpy()).T
    assert (x < WALL_M).all() and (abs(y) < x * 32 / FOCAL_PX).all()
    assert (z - 1.8 < x * (24 - SKY_ROWS) / FOCAL_PX).all()
    assert not state[:12].any()


@pytest.mark.parametrize("renderer", ["volume", "splatting"])
def test_depth_images_and_masks_give_the_wall_and_its_class(window, renderer):
    _, decoded = fitted(window, 25, depth=1, masks=1, renderer=renderer)
    state = decoded.state[0]
    assert state[FRONT] == 1 and state[WALL] == 2 and not (state[20:] == 1).any()
    assert decoded.semantics[0][WALL] == 1


def test_missing_cameras_teach_nothing_and_break_nothing(window):
    blind = window | {"image_from_cell": torch.zeros(2, 1, 3, 4), "depth_m": window["depth_m"] * 0}
    outputs, decoded = fitted(blind, 3, images=1, depth=1)
    assert outputs.logits.isfinite().all() and not decoded.state.any()
    assert outputs.depth[0, 0, 0, 0, 0].exp().item() == pytest.approx(12)


def test_a_mirrored_picture_keeps_each_blocks_ray_and_depth(window):
    torch.manual_seed(0)
    streams = {name: array[:1].repeat_interleave(8, 0) for name, array in window.items()}
    streams["depth_m"] = streams["depth_m"].nan_to_num(1) + torch.arange(8)
    first, second = varied([streams, streams])
    assert torch.equal(first["images"], second["images"])
    rays = Rig(first["image_from_cell"], SIZE).rays()
    sideways = rays.at(first["depth_m"].flatten(1))[:, 1].sort().values
    torch.testing.assert_close(sideways, sideways[:1].expand(8, -1), atol=1e-3, rtol=0)
    row = window["images"][0, 0, 20, :, 0]
    is_mirrored = first["depth_m"][:, 0, 0, 0] > 1
    assert 0 < is_mirrored.sum() < 8
    for image, mirrored in zip(first["images"], is_mirrored, strict=True):
        assert image[0, 20, :, 0].argmin() == (row.flip(0) if mirrored else row).argmin()
