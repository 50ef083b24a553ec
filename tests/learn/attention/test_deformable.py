import itertools
import math

import pytest
import torch
from torch.testing import assert_close

from benchmarks.network_speed import ring as rig
from voxtide.core.grid import GridSpec
from voxtide.learn.attention.deformable import CrossAttention, DeformableAttention, References, ring

BATCH, HEADS, REFERENCES, POINTS, QUERIES, HEIGHT, WIDTH = 2, 2, 2, 3, 3, 4, 5


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def bilinear(picture, u, v, stops_at_border):
    column, row = ((u + 1) * WIDTH - 1) / 2, ((v + 1) * HEIGHT - 1) / 2
    if stops_at_border:
        column, row = column.clamp(0, WIDTH - 1), row.clamp(0, HEIGHT - 1)
    top, left = math.floor(row.item()), math.floor(column.item())
    total = 0 * picture[:, 0, 0]
    for i, j in itertools.product((top, top + 1), (left, left + 1)):
        if 0 <= i < HEIGHT and 0 <= j < WIDTH:
            total = total + picture[:, i, j] * (1 - (row - i).abs()) * (1 - (column - j).abs())
    return total


def by_loops(module, start, queries, maps, places, scored):
    result = torch.zeros(BATCH, HEADS, maps.shape[3], QUERIES, dtype=maps.dtype)
    for b, head, q in itertools.product(range(BATCH), range(HEADS), range(QUERIES)):
        aims = (module.aim.weight @ queries[b, q] + module.aim.bias).view(3, HEADS, -1, POINTS)
        total = weights = 0
        for r, k in itertools.product(range(REFERENCES), range(POINTS)):
            u, v, u_step, v_step, page, mask = (p if p is None else p[b, r, q] for p in places)
            if mask is None or mask:
                along_u, along_v, logit = aims[:, head, r, k] + start[head, k]
                place = u + along_u * u_step, v + along_v * v_step
                value = bilinear(maps[b, page or 0, head], *place, page is not None)
                weight = (logit + scored * value[0]).exp()
                total, weights = total + weight * value, weights + weight
        result[b, head, :, q] = total / weights if weights else 0
    return result


@pytest.mark.parametrize(("pages", "scored"), [(1, False), (3, False), (3, True)])
def test_values_and_gradients_match_loops(pages, scored):
    start = torch.randn(HEADS, POINTS, 3)
    module = DeformableAttention(4, REFERENCES, start).double()
    for weight in module.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    queries = torch.randn(BATCH, QUERIES, 4).double().requires_grad_()
    maps = torch.randn(BATCH, pages, HEADS, 3, HEIGHT, WIDTH).double().requires_grad_()
    numbers = (2 * torch.rand(4, BATCH, REFERENCES, QUERIES) - 1).double().requires_grad_()
    places = References(*numbers[:2], *numbers[2:] / 2)
    if pages > 1:
        mask = torch.rand(numbers.shape[1:]) > 0.3
        mask[0, :, 0] = False
        places = places._replace(page=torch.randint(pages, mask.shape), mask=mask)
    review = (lambda found: (found, found[:, :, 0])) if scored else None
    ours = module(queries, maps, places, review)
    wanted = by_loops(module, start, queries, maps, places, scored)
    assert_close(ours, wanted)
    leaves, pull = (queries, maps, numbers, *module.parameters()), torch.randn_like(ours)
    ours, wanted = (torch.autograd.grad(each, leaves, pull, True) for each in (ours, wanted))
    assert_close(ours, wanted)
    assert all(gradient.any() for gradient in wanted)


def test_a_ring_gives_each_head_an_arc():
    wanted = [[[1, 1, 0], [-1, 1, 0]], [[-1, -1, 0], [1, -1, 0]]]
    assert_close(ring(2, 2, math.sqrt(2)), torch.tensor(wanted).float())


def test_a_query_reads_its_own_pixel_and_offsets_are_in_cells():
    module = CrossAttention(3, 3, heads=1, points=1, width=3).requires_grad_(False)
    module.values.load_state_dict({"weight": torch.eye(3)[..., None, None], "bias": torch.zeros(3)})
    module.out.weight.copy_(torch.eye(3))
    module.attention.start.copy_(torch.tensor([1.0, -0.5, 0]))
    # Camera 1 looks along x with a focal length of 40 pixels, and cells are 0.5 m.
    looking = 0.5 * torch.tensor([[39.5, -40, 0, 0], [15.5, 0, -40, 0], [1, 0, 0, 0]])
    matrices = torch.stack([0 * looking, looking])[None]
    axes = torch.arange(2.0), torch.arange(4) * 8 + 3.5, torch.arange(10) * 8 + 3.5
    pictures = torch.stack(torch.meshgrid(*axes, indexing="ij"), 1)[None]
    points = torch.tensor([[10.0, 3, -2], [-10, 0, 0]])[None, :, None]
    found = module(torch.zeros(1, 2, 3), points, pictures, matrices)
    assert_close(found, torch.tensor([[[1, 15.5 + 4 * (2 - 0.5), 39.5 - 4 * (3 - 1)], [0, 0, 0]]]))


def test_cross_attention_ignores_the_order_of_cameras_and_trains_in_bfloat16():
    module, grid = CrossAttention(6, 5, references=2), GridSpec((-6, -6, -1), 0.4, (30, 30, 8))
    queries, points = torch.randn(2, 40, 6), torch.rand(2, 40, 2, 3) * torch.tensor(grid.shape)
    pictures, matrices = torch.randn(2, 6, 5, 4, 7), rig(grid, (32, 56)).repeat(2, 1, 1, 1)
    matrices[0, 2] = 0
    wanted = module(queries, points, pictures, matrices)
    with torch.autocast("cpu", torch.bfloat16):
        found = module(queries, points, pictures.flip(1), matrices.flip(1))
    assert wanted.any(2).float().mean() > 0.5
    assert_close(found.float(), wanted, atol=0.01, rtol=0)
    found.float().square().sum().backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in module.parameters())
