"""The heads' latency and peak memory on the 80 m grid, and a whole frame's memory at 0.1 m.

    python -m benchmarks.network_heads
    python -m benchmarks.network_heads COARSE_TO_FINE_MODEL... [--clips N]

The first needs no data. The heads are untrained, since their work does not depend on their weights.
Each takes 32 features and a simulated sweep, and gives the shipped model's six classes. Peak memory
is what a head and its decoding add to a process, or to CUDA's allocator.

The second tells what a trained model's pruning keeps, in simulated clips of seeds never trained on.
Thin is as in `voxtide score`. A thin voxel is sensed if the live map has a return within a voxel of
it, and kept if the head refines it down to its own size.
"""

import argparse
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import voxtide as vt
from benchmarks.measure import alone, status_mb, timed
from benchmarks.table import guarded, print_rows
from voxtide.core.benchmarks import own_benchmark
from voxtide.jobs.models import model_file
from voxtide.metrics.obstacles import find_obstacles
from voxtide.runtime.config import BASIC_CLASSES, ModelConfig
from voxtide.runtime.description import model_grid, trunk_grid
from voxtide.runtime.lidar import SweepVoxels
from voxtide.runtime.voxels import LOWEST

HEADS = "conv3d", "channels", "coarse_to_fine"
CONFIG = ModelConfig(class_names=BASIC_CLASSES)
FINEST = replace(CONFIG, voxel_size_m=0.1, head="coarse_to_fine")
RUNS, FRAMES, CLIP_FRAMES = 3, 8, 6


def _calls(config, sweep, device):
    """Return a head alone and with its decoding, in the precision of `FastNetwork`."""
    import torch

    from voxtide.learn.fast import FastNetwork
    from voxtide.learn.network import OccupancyNetwork

    torch.manual_seed(0)
    fast = FastNetwork(OccupancyNetwork(config), device)
    inputs = {"sweep": torch.tensor(sweep, device=device)[None]}
    bev = torch.randn(1, *trunk_grid(config).shape[:2], config.widths[0], device=device)

    @torch.no_grad()
    def head():
        with fast.precision():
            return fast.network.head(bev.permute(0, 3, 1, 2), inputs, None)

    def decoded():
        return [layer.contiguous() for layer in fast.network.decode(head(), inputs)[:5]]

    return head, decoded


def on_cpu(config, sweep):
    """Return the head's milliseconds, those with decoding, and the peak's megabytes."""
    few = replace(config, half_width_m=1.6)
    side = model_grid(few).shape[0]
    _calls(few, sweep[:side, :side], "cpu")[1]()  # so that loading code is not counted
    calls, before_mb = _calls(config, sweep, "cpu"), status_mb("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # this process's peak starts anew
    calls[1]()
    peak_mb = status_mb("VmHWM") - before_mb
    return *(1e3 * min(timed(call) for _ in range(RUNS)) for call in calls), peak_mb


def on_cuda(config, sweep):
    """The same, each as one CUDA graph."""
    import torch

    from benchmarks.network_speed import cuda_ms
    from voxtide.learn.fast import as_graph

    torch.backends.cudnn.benchmark = True
    calls = _calls(config, sweep, "cuda")
    calls[1]()  # cuDNN tries out kernels with large workspaces
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    calls[1]()
    peak_mb = (torch.cuda.max_memory_allocated() - before) / 2**20
    return *(cuda_ms(as_graph(call)) for call in calls), peak_mb


def head_rows(device, measure):
    frame = vt.simulate(seed=0, frames=1)[0]
    for size_m in (0.4, 0.2):
        config, costs = replace(CONFIG, voxel_size_m=size_m), {}
        sweep = SweepVoxels(model_grid(config))(frame)
        for head in HEADS:
            head_ms, ms, peak_mb = costs[head] = measure(replace(config, head=head), sweep)
            dense_head_ms, dense_ms, dense_mb = costs["conv3d"]
            yield {
                "Device": device,
                "Voxel (m)": size_m,
                "Head": head,
                "Head alone (ms)": f"{head_ms:.2f}",
                "Speed-up alone": f"{dense_head_ms / head_ms:.1f}",
                "With decoding (ms)": f"{ms:.2f}",
                "Speed-up with decoding": f"{dense_ms / ms:.1f}",
                "Peak (MB)": f"{peak_mb:.0f}",
                "Of 3D's": f"{peak_mb / dense_mb:.2f}",
            }


def _write_models(weights, exported):
    import torch

    from voxtide.learn.checkpoint import save_model
    from voxtide.learn.export import to_onnx
    from voxtide.learn.network import OccupancyNetwork
    from voxtide.runtime.agreement import made_up_stream

    torch.manual_seed(0)
    network = OccupancyNetwork(FINEST).eval()
    save_model(network, weights)
    exported.write_bytes(to_onnx(network, next(made_up_stream(FINEST, 1))))


def _streamed(model):
    predictor = vt.Predictor(model, road_z_m=0.0)
    for frame in vt.simulate(seed=0, frames=FRAMES):
        predictor.update(frame)


def _stored(model):
    with TemporaryDirectory() as folder:
        vt.predict_log(vt.simulate(seed=0, frames=FRAMES), Path(folder) / "out", model)


def _cost(job, model):
    return timed(job, model), status_mb("VmHWM")


def frame_rows():
    with TemporaryDirectory() as folder:
        models = Path(folder) / "model.safetensors", Path(folder) / "model.onnx"
        alone(_write_models, *models)
        for name, job in (("Predictor", _streamed), ("voxtide predict", _stored)):
            for runtime, model in zip(("PyTorch", "ONNX Runtime"), models, strict=True):
                seconds, peak_mb = alone(_cost, job, model)
                yield {
                    "41 million voxels on the CPU": f"{name}, {runtime}",
                    f"Seconds for {FRAMES} frames, with start-up": f"{seconds:.1f}",
                    "Peak of the process (MB)": f"{peak_mb:.0f}",
                }


def rows():
    import torch

    if torch.cuda.is_available():
        yield from guarded("CUDA", head_rows(f"{torch.cuda.get_device_name()}, fp16", on_cuda))
    yield from head_rows(f"CPU, {torch.get_num_threads()} threads, fp32", partial(alone, on_cpu))
    yield from frame_rows()


def _thin_voxels(example, config):
    """Return the flat indices of the truth's thin voxels."""
    from voxtide.learn.data.examples import IGNORE

    target = example["target"]
    state = np.where(target == IGNORE, 0, np.minimum(target, 1) + 1).astype(np.uint8)
    semantics = (target - 1) * (state == vt.State.OCCUPIED)
    truth = vt.Occupancy(model_grid(config), state, semantics=semantics)
    obstacles = find_obstacles(truth, 3 * state, own_benchmark(config.class_names))
    return obstacles.cells[obstacles.thin]


def _last_frame(network, seed):
    """Return the last example of a clip, and the head's levels for it."""
    import torch

    from voxtide.core.poses import invert
    from voxtide.learn.data.simulated import simulated_clip
    from voxtide.runtime.description import input_types

    memory, before = network.initial_state(), None
    for example in simulated_clip(network.config, seed, CLIP_FRAMES):
        pose, time_s = example["world_from_grid"], example["timestamp_ns"] / 1e9
        motion = (invert(pose) @ before[0], time_s - before[1]) if before else (np.eye(4), -1)
        example["curr_from_prev"], example["dt_s"] = (np.array(part, "f4") for part in motion)
        names, before = input_types(network.config, 1), (pose, time_s)
        inputs = {name: torch.tensor(example[name], device=memory.device)[None] for name in names}
        outputs, memory = network(inputs, memory)
    return example, outputs.fine


def _pruning(network, seed):
    """Return each measure's part and whole for one clip."""
    from scipy.ndimage import maximum_filter

    from voxtide.learn.data.examples import IGNORE
    from voxtide.learn.heads.coarse_to_fine import level_shapes
    from voxtide.learn.heads.octree import CHILDREN, surface_logit

    (example, levels), config = _last_frame(network, seed), network.config
    target, thin = example["target"], _thin_voxels(example, config)
    is_surface, kept = (target != 0) & (target != IGNORE), np.zeros(target.size, bool)
    kept[levels[-1].cells.cpu().numpy()] = True
    sensed = thin[maximum_filter(example["live_map"], 3).ravel()[thin] >= LOWEST]
    voxels = {"Thin": thin, "Sensed thin": sensed, "Surface": np.flatnonzero(is_surface)}
    counts = {f"{name} voxels kept": (kept[at].sum(), len(at)) for name, at in voxels.items()}
    for level, finer, shape in zip(levels, levels[1:], level_shapes(config), strict=False):
        side, whole = len(target) // shape[0], math.prod(shape)
        blocks = is_surface.reshape(shape[0], side, shape[1], side, shape[2], side)
        name = f"{side * config.voxel_size_m:.1f} m cells"
        counts[f"{name} with a surface"] = blocks.any((1, 3, 5)).sum(), whole
        likely = surface_logit(level.outputs.logits) > 0
        counts[f"{name} that may hold one"] = int(likely.sum()), whole
        counts[f"{name} refined"] = finer.cells.shape[1] // CHILDREN, whole
    return counts


def pruning_rows(model, clips=24):
    import torch

    from voxtide.learn.checkpoint import load_model
    from voxtide.learn.data.simulated import TEST_SEEDS

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = load_model(model_file(model)).to(device).requires_grad_(False)
    if network.config.head != "coarse_to_fine":
        raise SystemExit(f"{model} has the {network.config.head} head, which prunes nothing.")
    counts = [_pruning(network, TEST_SEEDS + clip) for clip in range(clips)]
    for name in counts[0]:
        part, whole = np.sum([each[name] for each in counts], 0)
        share = f"{part / whole:.2%}" if whole else "-"
        yield {"Model": model, "Measure": name, "Share": share, "Of": f"{whole:,}"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--clips", type=int, default=24)
    arguments = parser.parse_args()
    for path in arguments.models:
        print_rows(pruning_rows(path, arguments.clips))
    if not arguments.models:
        print_rows(rows())
