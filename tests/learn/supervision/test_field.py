import math

import pytest
import torch

from voxtide.core.grid import GridSpec
from voxtide.core.poses import make_pose
from voxtide.learn.outputs import Outputs
from voxtide.learn.supervision.field import Field, Rays, depth_of, march, passing_cost
from voxtide.learn.supervision.lidar import lidar_losses
from voxtide.learn.supervision.window import neighbours

GRID = GridSpec((-4, -2, -1), 0.5, (40, 9, 6))


def empty(batch=1):
    return Field(torch.full((batch, 6, 40, 9), -30.0), torch.full((batch, 6, 40, 9), 2.0))


def ray(origin, direction):
    return Rays(*(torch.tensor(vector).float()[None, :, None] for vector in (origin, direction)))


def test_a_voxel_stops_a_ray_with_the_probability_that_it_is_occupied():
    logits = torch.zeros(1, 3, 6, 40, 9)
    logits[:, 0] = 30
    logits[0, :, 2, 20, 7] = torch.tensor([0.3, 0.5, 0.2]).log()
    field = Field.of(Outputs(logits, None, None, empty().top))
    seen = march(field, ray((0, 7.5, 2.5), (3, 0, 0)), fineness=2).rendered()
    assert seen.opacity.item() == pytest.approx(0.7, abs=1e-4)


def test_the_road_is_met_at_its_top_and_an_empty_field_at_the_grids_edge():
    field, down = empty(), ray((1, 4.5, 5.3), (1, 0, -0.1))
    assert depth_of(field, down).item() == pytest.approx(39)
    field.solid[:, 2], field.top[:, 2] = 3, 0.3
    assert depth_of(field, down).item() == pytest.approx(30, rel=0.03)
    assert passing_cost(field, down, torch.tensor([[28.0]]), torch.zeros(1, 1)) < 0.3
    field.top[:, 2] = 1
    assert passing_cost(field, down, torch.tensor([[28.0]]), torch.zeros(1, 1)) > 2


def motion(dt_s):
    steps = [make_pose((-1, 0.2 * n, 0), yaw_rad=0.3 * n) for n in range(3)]
    poses = torch.stack([torch.tensor(step).float() for step in steps])
    return {"curr_from_prev": poses, "dt_s": torch.tensor(dt_s)}


def test_neighbours_poses_are_chained_and_end_at_a_reset_or_a_gap():
    window = motion([-1, 0.1, 0.1])
    before, after = neighbours(window, 3)
    steps = window["curr_from_prev"]
    torch.testing.assert_close(before.own_from_other[1:], steps[1:])
    torch.testing.assert_close(after.own_from_other[2], steps[2] @ steps[1])
    torch.testing.assert_close(after.own_from_other[0], steps[1].inverse())
    assert before.is_same_clip.all() and after.is_same_clip.all()
    for dt_s in (-1, 5):
        before, after = neighbours(motion([0.1, 0.1, dt_s]), 3)
        assert before.is_same_clip.tolist() == [False, True, False]
        assert after.is_same_clip.tolist() == [True, False, False]


def pushes(end_m, dt_s=0.1, sweep=0):
    """Return how the first frame's voxels are pushed by a ray of the next, 2 m farther on."""
    torch.manual_seed(0)
    solid = torch.zeros(2, 6, 40, 9, requires_grad=True)
    rays = torch.zeros(2, 512, 2, 3)
    rays[1, :] = torch.tensor([(0, 0.25, 0.75), end_m])
    codes = torch.zeros(2, 40, 9, 6, dtype=torch.uint8)
    window = {
        "rays_xyz_m": rays,
        "sweep": codes + sweep,
        "live_map": codes,
        "curr_from_prev": torch.tensor(make_pose((-2, 0, 0))).float().expand(2, 4, 4),
        "dt_s": torch.tensor([-1, dt_s]),
    }
    terms, _, _ = lidar_losses(Field(solid, empty(2).top), window, neighbours(window, 2), GRID)
    (gradient,) = torch.autograd.grad(terms["passing"] + terms["stopping"], solid)
    assert math.isclose(gradient[0].abs().sum(), gradient[0, 3, :, 4].abs().sum(), abs_tol=1e-6)
    return (-gradient[0, 3, :, 4]).sign().tolist()


def test_a_neighbours_ray_empties_its_way_fills_its_end_and_leaves_what_is_behind():
    assert pushes((5.25, 0.25, 0.75)) == [0] * 12 + [-1] * 10 + [1] + [0] * 17


def test_a_ray_that_returns_beyond_the_grid_only_empties():
    assert pushes((500, 0.25, 0.75)) == [0] * 12 + [-1] * 28


def test_another_clips_ray_teaches_nothing():
    assert not any(pushes((5.25, 0.25, 0.75), dt_s=-1))


def test_a_frames_own_sweep_outranks_its_neighbours_rays():
    assert max(pushes((5.25, 0.25, 0.75), sweep=1)) == 0
    assert min(pushes((5.25, 0.25, 0.75), sweep=2)) == 0
