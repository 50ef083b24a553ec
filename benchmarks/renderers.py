"""Both renderers beside dense `grid_sample` and `cumprod`, on a simulated street.

Every volume renderer takes the same samples of the same rays. The CPU gets one grid, and a GPU 16.
It needs no data: run `python -m benchmarks.renderers [cpu|cuda]`.
"""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path
from time import perf_counter, process_time
from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional

from benchmarks.measure import status_mb
from benchmarks.network_speed import ring
from benchmarks.table import guarded, print_rows
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import State
from voxtide.learn.render.compositing import Rendered
from voxtide.learn.render.gaussians import gaussians_at_voxels
from voxtide.learn.render.pinhole import camera_rays, from_cells
from voxtide.learn.render.splatting import splat
from voxtide.learn.render.volume import render_volume
from voxtide.sim.truth import Truth
from voxtide.sim.world import make_scene

GRID = GridSpec.around_ego(half_width_m=25.6)
RAYS, SAMPLES, IMAGE_SIZE, REPEATS = 10_000, 64, (256, 704), 3
SOLID, AIR = 15.0, 1e-3  # per metre. A trained field is nowhere exactly empty.
DENSE, OURS, PLAIN = "dense grid_sample and cumprod", "volume", "volume, plain PyTorch"


@cache
def street():
    scene = make_scene("street", 0, 1.0)
    return Truth(scene).at(0.0, GRID, scene.ego.at(0.0))


def fields(batch, channels, device):
    """Return the street's density, and a random value for each class or else None."""
    solid = torch.from_numpy(street().state == State.OCCUPIED).permute(2, 0, 1)
    classes = torch.from_numpy(street().semantics.astype(np.int64)).permute(2, 0, 1)
    values = torch.rand(channels, 256, generator=torch.Generator().manual_seed(0))[:, classes]
    density, values = (
        each.to(device).expand(batch, *each.shape).contiguous().requires_grad_()
        for each in (torch.where(solid, SOLID, AIR), values)
    )
    return density, values if channels else None


def lidar_rays(batch, device):
    draws = torch.rand(2, batch, RAYS, generator=torch.Generator().manual_seed(0))
    yaw, pitch = 2 * np.pi * draws[0], 0.6 * draws[1] - 0.45
    rays = torch.stack([yaw.cos() * pitch.cos(), yaw.sin() * pitch.cos(), pitch.sin()], -1)
    return torch.tensor([1.0, 0, 1.8]).expand_as(rays).to(device), rays.to(device)


def dense(density, values, origins_m, directions):
    """The textbook renderer, with `SAMPLES` equal steps inside the grid."""
    lower, upper = directions.new_tensor([GRID.lower_m, GRID.upper_m])
    far = torch.maximum((lower - origins_m) / directions, (upper - origins_m) / directions)
    step = far.amin(-1, keepdim=True) / SAMPLES
    depths = step * (torch.arange(SAMPLES, device=step.device) + 0.5)
    start, move = (2 * each / (upper - lower) for each in (origins_m - lower, directions))
    start, move = (each[..., None, [1, 0, 2]] for each in (start - 1, move))
    places = torch.addcmul(start, move, depths[..., None])[:, None]
    field = density[:, None] if values is None else torch.cat([density[:, None], values], 1)
    found = functional.grid_sample(field, places, padding_mode="border", align_corners=False)
    sigma, colours = found.squeeze(2).split([1, field.shape[1] - 1], 1)
    thickness = sigma.squeeze(1) * (step * directions.norm(dim=-1, keepdim=True))
    passed = torch.exp(-thickness) + 1e-10
    weights = (1 - passed) * functional.pad(passed[..., :-1], (1, 0), value=1).cumprod(-1)
    mixed = (colours * weights[:, None]).sum(-1).mT
    return Rendered((weights * depths).sum(-1), thickness.sum(-1), mixed)


def ours(density, values, origins_m, directions, **options):
    options = {"step_m": 1e-3, "max_samples": SAMPLES} | options
    return render_volume(density, GRID, origins_m, directions, values, **options)


def plainly(render):
    return patch.dict(os.environ, VOXTIDE_RENDER_KERNELS="0")(render)


def milliseconds(call, device):
    """Return the least time: on the CPU, that of its one thread."""
    clock, wait = (process_time, int) if device == "cpu" else (perf_counter, torch.cuda.synchronize)
    seconds = []
    for _ in range(1 + REPEATS):
        start = clock()
        call()
        wait()
        seconds.append(clock() - start)
    return 1e3 * min(seconds)


def megabytes(call, device):
    """Return how far a call raises the memory in use, gradients included."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return (torch.cuda.max_memory_allocated() - before) / 2**20
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget this process's peak
    before = status_mb("VmRSS")
    call()
    return status_mb("VmHWM") - before


def compared(job, renderers, given, device):
    """Yield a row for each renderer. The first is the one that the others are set beside."""
    leaves, first = [each for each in given if each is not None], None
    for name, render in renderers.items():

        def both_ways(render=render):
            got = render(*given)
            torch.autograd.grad(got.depth.sum() + got.opacity.sum() + got.values.sum(), leaves)

        with torch.no_grad():
            forward_ms = milliseconds(lambda render=render: render(*given), device)
            got = render(*given)
        costs = np.array(
            [forward_ms, milliseconds(both_ways, device), megabytes(both_ways, device)]
        )
        depth = (got.depth / got.opacity).flatten()
        first = first or (costs, depth, got.opacity.flatten() > 0.9)
        cells = (f"{a:.1f} ({b:.1f}x)" for a, b in zip(costs, first[0] / costs, strict=True))
        yield {
            "Device": "CPU, 1 thread" if device == "cpu" else torch.cuda.get_device_name(),
            "Job": job,
            "Renderer": name,
            **dict(zip(("Forward ms", "With backward ms", "MB"), cells, strict=True)),
            "Median depth off dense": f"{(depth / first[1] - 1)[first[2]].abs().nanmedian():.1%}",
        }


def ray_rows(batch, channels, device):
    rays = lidar_rays(batch, device)
    renderers = {DENSE: lambda *f: dense(*f, *rays), OURS: lambda *f: ours(*f, *rays)}
    renderers[PLAIN] = plainly(renderers[OURS])
    job = f"{batch} x {RAYS:,} rays, {channels} values"
    yield from compared(job, renderers, fields(batch, channels, device), device)


def picture_rows(batch, device):
    camera = from_cells(ring(GRID, IMAGE_SIZE)[:1], GRID).to(device).expand(batch, 1, 3, 4)
    rays = camera_rays(camera, IMAGE_SIZE)

    def splatted(density, values):
        return splat(gaussians_at_voxels(density, GRID, values), camera, IMAGE_SIZE)

    renderers = {
        DENSE: lambda *f: dense(*f, *rays),
        OURS: lambda *f: ours(*f, *rays),
        "volume, a sample a voxel, stopping early": lambda *f: ours(
            *f, *rays, step_m=None, max_samples=None, stop_below=1e-4
        ),
        "splatting, with placing the Gaussians": splatted,
    }
    if device == "cpu":
        renderers["splatting, plain PyTorch"] = plainly(splatted)
    job = "{} x {} x {} pixels, 3 values".format(batch, *IMAGE_SIZE)
    yield from compared(job, renderers, fields(batch, 3, device), device)


def rows(devices=None):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for device in devices or ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
        batch = 1 if device == "cpu" else 16
        for channels in 0, 3:
            yield from guarded("rays", ray_rows(batch, channels, device))
        yield from guarded("pictures", picture_rows(batch, device))
    torch.set_num_threads(threads)


if __name__ == "__main__":
    print_rows(rows(sys.argv[1:]))
