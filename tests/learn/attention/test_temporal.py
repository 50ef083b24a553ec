import pytest
import torch
from torch.testing import assert_close

from tests.learn.test_fusion import EXTENT, STILL, moved
from voxtide.learn.attention.temporal import TemporalAttention
from voxtide.learn.fusion import TemporalOccupancyFusion

ONES, TENTH = torch.ones(1, 8, 12, 8), torch.tensor([0.1])
NEW = 0 * ONES[:, :1]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def spot(i, j):
    bev = torch.zeros_like(ONES)
    bev[..., i, j] = 1
    return bev


def wild(shut=True, **times):
    """Offsets of a few cells that follow the features, behind a gate that lets nothing in."""
    memory = TemporalAttention(8, EXTENT, **times)
    with torch.no_grad():
        memory.attention.aim.weight.normal_(std=0.5)
        if shut:
            memory.gate.weight.zero_()
            memory.gate.bias.fill_(-30)
    return memory


def aimed(*offsets_xy, **times):
    """Each of the four heads reads one place, this many cells away."""
    memory = wild(**times).requires_grad_(False)
    memory.attention.aim.weight.zero_()
    start = memory.attention.start.view(3, 4, 2)
    start[:2] = torch.tensor(offsets_xy).float().T.flip(0)[..., None]
    return memory


def test_translation_and_yaw_land_in_the_hand_computed_cell_of_an_off_centre_grid():
    # (3.5, 2.5) is (1.5, 3.5) from the new place; facing left, that is 3.5 ahead and 1.5 right.
    pose = moved(2, -1, degrees=(0, 0, 90))
    assert_close(aimed((0, 0))(0 * ONES, spot(5, 5), pose), spot(5, 1))
    untrained = TemporalAttention(8, EXTENT)(0 * ONES, spot(5, 5), pose)
    assert untrained.flatten(2).argmax(2).eq(5 * 8 + 1).all()


def test_with_no_offsets_it_is_the_gate():
    memory, gate = (
        aimed((0, 0), half_life_s=1, max_age_s=1),
        TemporalOccupancyFusion(8, EXTENT, 1, 1),
    )
    memory.gate = gate.gate
    given = *torch.randn(2, *ONES.shape), 5 * torch.rand_like(NEW), moved(1.3, 0.4), TENTH
    assert_close(memory.step(*given), gate.step(*given))


def test_each_head_takes_its_features_and_their_age_from_its_own_place():
    memory = aimed((2, 0), (0, 1), (0, 0), (0, 0))
    fused, age_s = memory.step(0 * ONES, spot(7, 3), 4 * spot(7, 3)[:, :1], STILL, 0 * TENTH)
    wanted = torch.cat([spot(5, 3)[:, :2], spot(7, 2)[:, :2], spot(7, 3)[:, :4]], 1)
    assert_close(fused, wanted)
    assert_close(age_s, 4 * wanted.mean(1, keepdim=True))


def test_what_is_read_beyond_the_old_extent_is_the_present():
    fused, _ = aimed((1.5, 0)).step(5 * ONES, ONES, NEW, STILL, TENTH)
    assert fused[0, 0, -3:, 4].tolist() == pytest.approx([1, 3, 5], abs=1e-4)


@torch.no_grad()
def test_the_memory_never_leaves_the_range_of_what_it_was_shown():
    memory, held, age_s = wild(shut=False), 2 * ONES, NEW
    for _ in range(100):
        pose = moved(0.7, degrees=(0, 0, 10))
        held, age_s = memory.step(2 + torch.rand_like(ONES), held, age_s, pose, TENTH)
        assert 2 - 1e-4 <= held.min() < held.max() <= 3 + 1e-4


@pytest.mark.parametrize("frames", [2, 20])
@torch.no_grad()
def test_it_halves_in_a_half_life_at_any_frame_rate_even_in_bfloat16(frames):
    memory, held, age_s = wild(half_life_s=1.0), ONES, NEW
    with torch.autocast("cpu", torch.bfloat16):
        for _ in range(frames):
            held, age_s = memory.step(0 * ONES.bfloat16(), held, age_s, STILL, 10 * TENTH / frames)
    assert 0.4 < held.max() <= 0.5 + 1e-5


@torch.no_grad()
def test_offsets_cannot_make_an_old_memory_young():
    memory, held, age_s = wild(max_age_s=0.45), ONES, NEW
    for _ in range(4):
        held, age_s = memory.step(0 * ONES, held, age_s, STILL, TENTH)
    assert held[..., 4:8, 3:5].min() > 0.5
    held, age_s = aimed((1, -1), max_age_s=0.45).step(0 * ONES, ONES, NEW + 0.4, STILL, TENTH)
    assert held.abs().max() < 1e-5


def test_only_broken_streams_restart_and_with_finite_gradients_whatever_they_held():
    memory = wild(shut=False, half_life_s=1.0, max_age_s=2.0)
    dt_s = torch.tensor([0.1, -1, torch.nan, 2.5, torch.inf])
    curr, prev = torch.randn(2, 5, 8, 12, 8)
    age_s, poses = torch.zeros(5, 1, 12, 8), moved(0.3).repeat(5, 1, 1)
    prev[1:], age_s[1:], poses[2] = torch.nan, torch.nan, torch.nan
    fused, new_age_s = memory.step(curr, prev.requires_grad_(), age_s, poses, dt_s)
    assert torch.equal(fused[1:], curr[1:])
    assert torch.equal(memory(curr, prev, poses, dt_s)[1:], curr[1:])
    assert not new_age_s[1:].any()
    assert_close(fused[:1], memory.step(curr[:1], prev[:1], NEW, poses[:1], TENTH)[0])
    fused.sum().backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in memory.parameters())
    assert prev.grad[0].any()
    assert not prev.grad[1:].any()


def test_it_learns_to_follow_what_moves_which_the_gate_cannot():
    def last_error(memory):
        optimiser = torch.optim.Adam(memory.parameters(), 0.03)
        for _ in range(60):
            past = torch.nn.functional.avg_pool2d(3 * torch.randn(2, 4, 13, 9), 2, 1)
            fused = memory(0 * past, past, STILL.expand(2, 4, 4))
            error = (fused[:, :, 1:] - past[:, :, :-1]).square().mean()
            optimiser.zero_grad()
            error.backward()
            optimiser.step()
        return error

    gate, attention = TemporalOccupancyFusion(4, EXTENT), TemporalAttention(4, EXTENT)
    assert last_error(attention) < last_error(gate) / 2
