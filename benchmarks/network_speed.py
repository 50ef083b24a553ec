"""The camera network with memory beside FlashOcc M0: six 256 x 704 pictures to Occ3D's argmax.

Both get the same treatment, and work out their geometry anew on every frame. Pictures start on the
device, and the result ends there. It needs no data: run `python -m benchmarks.network_speed`.
"""

import subprocess
import sys
from functools import partial
from statistics import median

import numpy as np
import torch
from torch.nn import functional

from benchmarks.flashocc import FlashOcc
from benchmarks.measure import timed
from voxtide.core.poses import invert, make_pose
from voxtide.learn.fast import FastNetwork, as_graph
from voxtide.learn.network import OccupancyNetwork
from voxtide.runtime.config import ModelConfig

CONFIG = ModelConfig(lidar=False, cameras=True)
OURS, PEER = "voxtide", "FlashOcc M0"
MODELS = {OURS: OccupancyNetwork, PEER: FlashOcc}
STAGES = {
    OURS: ("cameras", "cameras.backbone", "cameras.lifter", "trunk", "head"),
    PEER: ("backbone", "splat", "trunk", "head"),
}
RING_DEG = {0: 70, -55: 70, -110: 70, 180: 110, 110: 70, 55: 70}  # yaw: width, as nuScenes'
FRAMES, BURSTS, BURST = 3, 5, 20


def ring(grid, image_size):
    """Return the (6, 3, 4) `image_from_cell` of a ring of cameras."""
    (height, width), matrices = image_size, []
    camera_from_mount = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0]])
    for yaw_deg, width_deg in RING_DEG.items():
        focal = width / 2 / np.tan(np.radians(width_deg) / 2)
        intrinsics = np.array([[focal, 0, width / 2], [0, focal, 0.3 * height], [0, 0, 1]])
        mount_from_ego = invert(make_pose((1.03, 0.02, 1.51), yaw_rad=np.radians(yaw_deg)))
        matrices.append(intrinsics @ camera_from_mount @ mount_from_ego @ grid.grid_from_cell)
    return torch.tensor(np.array(matrices), dtype=torch.float32)


def frame(network, index, device="cpu"):
    """Return a batch of one frame of coloured blotches, from a car that turns."""
    size = network.config.image_size
    blotches = torch.rand(6, 3, 12, 32, generator=torch.Generator().manual_seed(index))
    images = functional.interpolate(255 * blotches, size, mode="bilinear").permute(0, 2, 3, 1)
    inputs = {
        "images": images.byte().contiguous(),
        "image_from_cell": ring(network.grid, size),
        "curr_from_prev": torch.tensor(make_pose((-0.9, 0, 0), yaw_rad=0.02), dtype=torch.float32),
        "dt_s": torch.tensor(0.1 if index else -1.0),
    }
    return {name: value[None].to(device) for name, value in inputs.items()}


def untrained(name):
    """Return a model whose batch norms have seen a frame, so that its output follows its input."""
    torch.manual_seed(0)
    network = MODELS[name](CONFIG)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network(frame(network, 0), network.initial_state())
    return network.eval()


def on_cpu(network):
    """Return the milliseconds of a frame, and the last frame's argmax."""
    fast, results = FastNetwork(network, "cpu"), []
    frames = [frame(network, index) for index in range(FRAMES)]
    seconds = [timed(lambda f: results.append(fast.argmax(f)), inputs) for inputs in frames]
    return 1e3 * min(seconds), results[-1]


def cuda_ms(function):
    def burst():
        for _ in range(BURST):
            function()
        torch.cuda.synchronize()

    burst()
    return 1e3 * median(timed(burst) for _ in range(BURSTS)) / BURST


def on_cuda(run, network):
    """Return the milliseconds of a frame, and what `run` gives for the last frame."""
    frames = [frame(network, index, "cuda") for index in range(FRAMES)]
    results = [run(inputs) for inputs in frames]
    return cuda_ms(partial(run, frames[-1])), results[-1].cpu()


def stage_ms(network, stages):
    """Yield each stage's name and milliseconds, as a CUDA graph of its own."""
    fast, calls = FastNetwork(network, graph=False), {}
    modules = {stage: fast.network.get_submodule(stage) for stage in stages}
    for module in modules.values():
        module.register_forward_pre_hook(calls.__setitem__)
    fast.argmax(frame(network, 0, "cuda"))
    for stage, module in modules.items():
        with torch.no_grad(), fast.precision():
            replay = as_graph(partial(module, *calls[module]))
        yield stage, cuda_ms(replay)


def compile_peer():
    """Fill the compiler's cache on disk, while the main process compiles the other model."""
    network = FlashOcc(CONFIG)
    FastNetwork(network, graph=False, compiled=True).argmax(frame(network, 0, "cuda"))


def row(device, mode, name, ms, ours_ms=None, result=None, wanted=None):
    return {
        "Device": device,
        "Mode": mode,
        "Model": name,
        "ms a frame": f"{ms:.2f}",
        "Times voxtide's": "" if ours_ms is None else f"{ms / ours_ms:.2f}",
        "Argmax as on the CPU": ""
        if result is None
        else f"{(result == wanted).float().mean():.2%}",
    }


def cuda_rows(networks, wanted):
    torch.backends.cudnn.benchmark = True
    device = f"{torch.cuda.get_device_name()}, fp16"

    def compare(mode, runs):
        times_ms = {}
        for name, run in runs.items():
            times_ms[name], result = on_cuda(run, networks[name])
            yield row(device, mode, name, times_ms[name], times_ms[OURS], result, wanted[name])

    def runs(**options):
        return {name: FastNetwork(network, **options).argmax for name, network in networks.items()}

    yield from compare("eager", runs(graph=False))
    yield from compare("graph", runs())
    whole = FastNetwork(networks[OURS])
    yield from compare("graph, with every output", {OURS: lambda inputs: whole(inputs).argmax})
    for name, network in networks.items():
        for stage, ms in stage_ms(network, STAGES[name]):
            yield row(device, f"graph, {stage} alone", name, ms)
    compiled = runs(compiled=True)
    code = "from benchmarks.network_speed import compile_peer; compile_peer()"
    with subprocess.Popen([sys.executable, "-c", code]):
        compiled[OURS](frame(networks[OURS], 0, "cuda"))
    yield from compare("compiled graph", compiled)


def rows():
    networks, times_ms, wanted = {name: untrained(name) for name in MODELS}, {}, {}
    for name, network in networks.items():
        times_ms[name], wanted[name] = on_cpu(network)
        device = f"CPU, {torch.get_num_threads()} threads, fp32"
        yield row(device, "eager", name, times_ms[name], times_ms[OURS])
    if torch.cuda.is_available():
        yield from cuda_rows(networks, wanted)


if __name__ == "__main__":
    for index, values in enumerate(rows()):
        if index == 0:
            print("|", " | ".join(values), "|\n" + "|---" * len(values) + "|")
        print("|", " | ".join(values.values()), "|", flush=True)
