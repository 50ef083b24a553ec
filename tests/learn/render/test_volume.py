import math
import os
from itertools import product

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.learn.render import marching
from voxtide.learn.render.volume import render_volume

GRID = GridSpec((-1.0, 2.0, -0.5), 0.5, (7, 11, 5))


@pytest.fixture(params=["cpu", "chunks", "gpu"])
def device(request, monkeypatch):
    """Use each marcher in turn. With TRITON_INTERPRET=1, Triton's needs no GPU."""
    is_interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    if request.param == "gpu" and not (torch.cuda.is_available() or is_interpreted):
        pytest.skip("needs a GPU or Triton's interpreter")
    module = pytest.importorskip(f"voxtide.learn.render.marchers.{request.param}")
    monkeypatch.setattr(marching, "_marcher", lambda _: module)
    with torch.device("cuda" if request.param != "cpu" and torch.cuda.is_available() else "cpu"):
        yield


def scene(grid=GRID, channels=3, rays=9, batch=2):
    torch.manual_seed(0)
    nx, ny, nz = grid.shape
    density = (torch.randn(batch, nz, nx, ny) * 2).relu()
    lower, extent = torch.tensor(grid.lower_m), torch.tensor(grid.shape) * grid.voxel_size_m
    origins = lower + extent * (torch.rand(batch, rays, 3) * 2 - 0.5)
    directions = (lower + extent * torch.rand(batch, rays, 3) - origins) * 0.4
    values = torch.randn(batch, channels, nz, nx, ny)
    return density.requires_grad_(), origins, directions, values.requires_grad_()


def looped(field, grid, origin, direction, near, far, step_m, stop):
    """One ray through a (1 + C, Z, X, Y) field, a sample at a time."""
    ends = np.sort((np.array([grid.lower_m, grid.upper_m]) - origin) / direction, 0)
    near, far = max(near, ends[0].max()), min(far, ends[1].min())
    length_m = (far - near) * np.linalg.norm(direction)
    count = max(math.ceil(length_m / step_m), 0)
    total, light = field.new_zeros(1 + len(field)), field.new_ones(())
    for i in range(count):
        if light < stop:
            break
        depth = near + (i + 0.5) * (far - near) / count
        at = (origin + depth * direction - grid.lower_m) / grid.voxel_size_m - 0.5
        cells = np.floor(at).astype(int) + np.array(list(product((0, 1), repeat=3)))
        x, y, z = np.clip(cells, 0, np.subtract(grid.shape, 1)).T
        found = field[:, z, x, y] @ torch.tensor((1 - abs(at - cells)).prod(1))
        thickness = found[:1] * length_m / count
        weight = light * (1 - torch.exp(-thickness))
        total = total + torch.cat([thickness, weight * depth, weight * found[1:]])
        light = light * torch.exp(-thickness)
    return total


def stacked(rendered):
    return torch.cat(
        [rendered.optical_depth[..., None], rendered.depth[..., None], rendered.values], -1
    )


@pytest.mark.parametrize(
    ("grid", "channels", "step_m", "stop", "rays"),
    [
        (GRID, 3, 0.5, 0.0, 7),
        (GRID, 0, 0.04, 0.0, 2),
        (GRID, 1, 0.3, 0.4, 5),
        (GridSpec((0, 0, 0), 1.0, (1, 4, 1)), 2, 0.7, 0.0, 3),
    ],
)
def test_values_and_gradients_match_a_loop(device, grid, channels, step_m, stop, rays):
    density, origins, directions, values = scene(grid, channels, rays)
    near, far = torch.rand(2, rays), 2 + 4 * torch.rand(2, rays)
    options = {"near": near, "far": far, "step_m": step_m, "stop_below": stop}
    got = stacked(render_volume(density, grid, origins, directions, values, **options))
    field = torch.cat([density[:, None], values], 1).double()
    o, d, near, far = (each.double().cpu().numpy() for each in (origins, directions, near, far))
    rows = [
        looped(field[i[0]], grid, o[i], d[i], near[i], far[i], step_m, stop)
        for i in np.ndindex(2, rays)
    ]
    wanted, slopes = torch.stack(rows).view_as(got).float(), torch.randn_like(got)
    assert wanted[..., 0].max() > 0.5
    assert_close(got, wanted, atol=2e-5, rtol=1e-4)
    gradients = (torch.autograd.grad(each, (density, values), slopes) for each in (got, wanted))
    assert_close(*gradients, atol=2e-5, rtol=1e-4)


def test_fog_follows_beer_and_lambert(device):
    sigma, entry, length = 0.6, 2.0, 3.5
    fog = torch.full((1, 5, 7, 11), sigma)
    ray = torch.tensor([[[-3.0, 4, 1]]]), torch.tensor([[[1.0, 0, 0]]])
    got = render_volume(fog, GRID, *ray, torch.full((1, 1, 5, 7, 11), 0.25), step_m=0.02)
    left = math.exp(-sigma * length)
    depth = entry + 1 / sigma - left * (entry + length + 1 / sigma)
    wanted = torch.tensor([[[sigma * length, depth, 0.25 * (1 - left)]]])
    assert_close(stacked(got), wanted, atol=1e-4, rtol=0)
    assert got.transmittance.item() == pytest.approx(left, rel=1e-4)
    part = render_volume(fog, GRID, *ray, near=2.5, far=3.2, max_samples=1)
    assert part.optical_depth.item() == pytest.approx(sigma * 0.7, rel=1e-4)
    assert part.depth.item() == pytest.approx(2.85 * part.opacity.item(), rel=1e-4)


def test_empty_space_gets_its_gradient(device):
    density = torch.zeros(1, 5, 7, 11, requires_grad=True)
    ray = torch.tensor([[[-1.0, 2.25, 0.25]]]), torch.tensor([[[1.0, 0, 0]]])
    render_volume(density, GRID, *ray).depth.sum().backward()
    wanted = torch.zeros_like(density)
    wanted[0, 1, :, 0] = (torch.arange(7) + 0.5) * 0.5 * 0.5  # depth times step
    assert_close(density.grad, wanted)


def test_a_wall_hides_what_is_behind_it_from_depth_but_not_from_optical_depth(device):
    grid = GridSpec(GRID.lower_m, 0.5, (9, 3, 5))  # where samples fall on centres with no rounding
    density = torch.full((1, 5, 9, 3), 0.3)
    density[:, :, 2] = 1e7
    density.requires_grad_()
    got = render_volume(density, grid, torch.tensor([[[-1.0, 2.25, 0.25]]]), torch.eye(3)[None, :1])
    light = math.exp(-0.15)
    depth = (1 - light) * (0.25 + light * 0.75) + light**2 * 1.25
    assert got.depth.item() == pytest.approx(depth, rel=1e-5)
    (of_depth,) = torch.autograd.grad(got.depth.sum(), density, retain_graph=True)
    (of_optical,) = torch.autograd.grad(got.optical_depth.sum(), density)
    assert not of_depth[:, :, 3:].any()
    assert_close(of_optical[0, 1, :, 0], torch.full((9,), 0.5))


def test_unusable_rays_give_zeros_and_no_gradient(device):
    density, _, _, values = scene(batch=1)
    inside, along, nan = [0.0, 4, 1], [1.0, 0, 0], math.nan
    rays = [
        (inside, [0, 0, 0], 9),
        (inside, [0, 0, 0], math.inf),
        (inside, [nan, 0, 1], 9),
        (inside, [math.inf, 0, 1], 9),
        ([nan, 4, 1], along, 9),
        ([1e30, 4, 1], along, 9),
        ([0, 4, 2.0], along, 9),  # on the top face, which belongs to no cell
        (inside, along, nan),
        (inside, along, -1),
    ]
    origins, directions, far = (torch.tensor([column]) for column in zip(*rays, strict=True))
    got = stacked(render_volume(density, GRID, origins, directions, values, far=far))
    got.sum().backward()
    assert not (got.any() or density.grad.any() or values.grad.any())
    assert render_volume(density, GRID, origins[:, :0], directions[:, :0]).depth.shape == (1, 0)


def test_a_density_of_nan_is_not_rendered_as_empty(device):
    density = torch.full((1, 5, 7, 11), math.nan)
    got = render_volume(density, GRID, torch.tensor([[[0.0, 4, 1]]]), torch.ones(1, 1, 3))
    assert got.depth.isnan().all()
    assert got.opacity.isnan().all()


def test_threads_and_chunks_change_nothing(monkeypatch):
    grid = GridSpec((0, 0, 0), 0.5, (40, 9, 3))
    density, origins, directions, values = scene(grid, rays=500)

    def run():
        got = stacked(render_volume(density, grid, origins, directions, values))
        return got, *torch.autograd.grad(got.square().sum(), (density, values))

    wanted = run()
    monkeypatch.setattr("voxtide.learn.render.marchers.cpu.threads", lambda: 3)
    monkeypatch.setattr("voxtide.kernels.render.marching._HELD", 5000)
    assert_close(run(), wanted, atol=0, rtol=0)
    monkeypatch.setenv("VOXTIDE_RENDER_KERNELS", "0")
    monkeypatch.setattr("voxtide.learn.render.marchers.chunks._NUMBERS", {"cpu": 50_000, "cuda": 1})
    assert_close(run(), wanted, atol=1e-3, rtol=1e-3)


def test_what_is_saved_for_backward_does_not_grow_with_the_samples():
    density, origins, directions, values = scene()

    def saved(step_m):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), id):
            render_volume(density, GRID, origins, directions, values, step_m=step_m)
        return sum(sizes)

    assert saved(0.5) == saved(0.005) > 0


def test_it_compiles_as_one_graph_and_ignores_autocast():
    density, origins, directions, _ = scene()

    def loss(density):
        return render_volume(density.bfloat16(), GRID, origins, directions, far=3.0).depth.sum()

    with torch.autocast("cpu", torch.bfloat16):
        got = torch.compile(loss, backend="aot_eager", fullgraph=True)(density)
    assert_close(torch.autograd.grad(got, density), torch.autograd.grad(loss(density), density))


def test_a_grid_in_numpy_order_is_refused():
    density, origins, directions, _ = scene()
    with pytest.raises(VoxtideError, match=r"give \(B, 5, 7, 11\)"):
        render_volume(density.movedim(1, 3), GRID, origins, directions)
    with pytest.raises(VoxtideError, match=r"Give \(2, R, 3\)"):
        render_volume(density, GRID, origins[0], directions[0])
