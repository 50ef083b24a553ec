import numpy as np
import pytest
import torch

from voxtide.core.poses import make_pose
from voxtide.learn.data import augment
from voxtide.learn.data.sampler import SYMMETRIES, Symmetry
from voxtide.learn.fusion import warp_bev


def augmented(example, symmetry):
    """Run it as the second of a batch, beside one that is turned otherwise."""
    batch = {name: torch.tensor(np.stack([array] * 2)) for name, array in example.items()}
    new = augment.augmented(batch, torch.tensor([3, SYMMETRIES.index(symmetry)]))
    return {name: arrays[1].numpy() for name, arrays in new.items()}


def marked(cell=(5, 4, 1)):
    """A 6 x 6 x 2 grid of 1 m cells. The default cell is at x = 2.5 m, y = 1.5 m."""
    target = np.zeros((6, 6, 2), np.uint8)
    target[cell] = 7
    return target


@pytest.mark.parametrize(
    ("symmetry", "cell", "flow", "step_m"),
    [
        (Symmetry(1), (1, 5, 1), (-2, 3, 1), (-0.5, -1)),
        (Symmetry(2), (0, 1, 1), (-3, -2, 1), (1, -0.5)),
        (Symmetry(0, True), (5, 1, 1), (3, -2, 1), (-1, -0.5)),
        (Symmetry(1, True), (4, 5, 1), (2, 3, 1), (0.5, -1)),
    ],
)
def test_voxels_flow_and_motion_land_where_computed_by_hand(symmetry, cell, flow, step_m):
    flow_mps = np.full((6, 6, 2, 3), np.nan, np.float32)
    flow_mps[5, 4, 1] = 3, 2, 1
    motion = make_pose((-1, 0.5, 0), yaw_rad=0.2).astype(np.float32)
    example = {"target": marked(), "sweep": marked(), "flow_mps": flow_mps}
    new = augmented(example | {"curr_from_prev": motion}, symmetry)
    assert np.array_equal(new["target"], marked(cell))
    assert np.array_equal(new["sweep"], marked(cell))
    assert new["flow_mps"][cell].tolist() == list(flow)
    assert np.isfinite(new["flow_mps"]).sum() == 3
    yaw_rad = -0.2 if symmetry.flip else 0.2
    assert np.allclose(new["curr_from_prev"], make_pose((*step_m, 0), yaw_rad=yaw_rad))


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_a_moved_voxel_still_projects_to_its_pixel(symmetry):
    matrices = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)
    matrices[1] = 0
    new = augmented({"target": marked(), "image_from_cell": matrices}, symmetry)
    centre = [*np.argwhere(new["target"])[0] + 0.5, 1]
    assert np.allclose(new["image_from_cell"] @ centre, matrices @ [5.5, 4.5, 1.5, 1], atol=1e-5)
    assert not new["image_from_cell"][1].any()


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_the_warped_memory_turns_with_the_grid(symmetry):
    def warped(example):
        bev = torch.from_numpy(example["sweep"]).permute(2, 0, 1)[None]
        motion = torch.from_numpy(example["curr_from_prev"])[None]
        return {"sweep": warp_bev(bev, motion, (-3, 3, -3, 3))[0].permute(1, 2, 0).numpy()}

    example = {
        "sweep": np.random.default_rng(0).random((6, 6, 2), np.float32),
        "curr_from_prev": make_pose((0.7, -0.4, 0), yaw_rad=0.3).astype(np.float32),
    }
    expected = augmented(warped(example), symmetry)["sweep"]
    assert np.allclose(warped(augmented(example, symmetry))["sweep"], expected, atol=1e-5)
