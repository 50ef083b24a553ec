"""A network's flow and futures, on simulated scenes of seeds never trained on.

    python -m benchmarks.network_futures --prepare FOLDER
    python -m benchmarks.network_futures MODEL [--data FOLDER]

`--prepare` makes the clips for the preset "futures". LiDARs have 64 and 32 beams in turn.

- Streets are scored by `FutureIoU`, with no plan unless a row says so. The baseline is the
  network's own present, moved by the true ego motion.
- At the junction and in the yielding scene, the frames count in which the twins are still alike
  but their cars are far apart at the last horizon. A branch is where one twin's car is then. Its
  share is the probability summed within 3.5 m of that place, over the number of the car's columns.
  The outcome is right if the true one's share is the greater, and over 0.2.
- The planner tries both cars' paths on the occupancy at the last horizon. A gap is a path that
  meets no obstacle. What the car has left is unobserved, and both paths cross that.
- A frame's time is that of the network and its occupancy, without ray casting and tracking.
  It is taken in a CUDA graph if there is a GPU, and otherwise in ONNX Runtime on one core.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import voxtide as vt
from benchmarks.measure import timed
from benchmarks.network.estimators import Network
from benchmarks.network.future_trials import TRUTH_LAYERS, prepare
from benchmarks.table import figure, guarded, print_rows
from voxtide.core.benchmarks import own_benchmark
from voxtide.core.future import THRESHOLD, future_occupancy
from voxtide.kernels.threads import thread_count
from voxtide.learn.data.futures import column_places_m
from voxtide.learn.training.settings import load_config
from voxtide.metrics.futures import ROWS, FutureIoU, FutureSample
from voxtide.planning.collision import check_trajectories
from voxtide.runtime.agreement import made_up_stream
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import input_types, layer_shapes, model_grid
from voxtide.runtime.engine import to_occupancy

FULL = {"street": 80, "junction": 16, "yielding": 24}
SMALL = {"street": 2, "junction": 2, "yielding": 2}
PRESET = load_config("futures").model
_BRANCH_M, _THREADS, _TIMED_FRAMES = 3.5, 4, 30
_NO_FRAME = vt.Frame(0, np.eye(4), ())


def scored_frames(network, path):
    """Yield a clip's occupancies with no plan and with the true one, and what came to be."""
    import torch

    module, config = network.module, network.config
    with np.load(path) as file:
        arrays = dict(file)
    memory = module.initial_state(2)
    for index in range(len(arrays["dt_s"])):
        inputs = {name: np.stack([arrays[name][index]] * 2) for name in input_types(config, 0)}
        if config.plan:
            inputs["plan_xy_m"][0] = np.nan
        batch = {name: torch.tensor(a, device=memory.device) for name, a in inputs.items()}
        outputs, memory = module(batch, memory)
        if index in arrays["scored"]:
            decoded = module.decode(outputs, batch)
            both = {n: getattr(decoded, n).contiguous().cpu().numpy() for n in layer_shapes(config)}
            found = [_occupancy({n: a[k] for n, a in both.items()}, config) for k in range(2)]
            own = f"{index}."
            yield *found, {n.removeprefix(own): a for n, a in arrays.items() if n.startswith(own)}


def _occupancy(layers, config):
    return to_occupancy(layers, model_grid(config), _NO_FRAME, False, config.horizons_s)


def judged(network, paths, judge):
    """Return what `judge` makes of each scored frame."""

    def one(path):
        return [judge(*frame) for frame in scored_frames(network, path)]

    with ThreadPoolExecutor(min(thread_count(None), _THREADS)) as pool:
        return [each for clip in pool.map(one, paths) for each in clip]


def street_rows(network, paths):
    def judge(unplanned, planned, truth):
        layers = zip(*(truth[name] for name in TRUTH_LAYERS), strict=True)
        now, *later = (
            vt.Occupancy(planned.grid, **dict(zip(TRUTH_LAYERS, each, strict=True)))
            for each in layers
        )
        tallies = [FutureIoU(own_benchmark(), network.config.horizons_s) for _ in range(2)]
        for tally, present in zip(tallies, (unplanned, planned), strict=True):
            tally.add(FutureSample(present, now, later=later))
        return tallies

    tallies = zip(*judged(network, paths, judge), strict=True)
    result, planned = (reduce(FutureIoU.merge, each).result() for each in tallies)
    result["marginal, with the plan"] = planned["marginal"]
    for row in (*ROWS, "marginal, with the plan"):
        yield {"Streets, IoU": row.replace("_", " ")} | {
            f"{part.capitalize()}, {horizon_s:g} s": figure(iou)
            for part in ("movers", "static")
            for horizon_s, iou in zip(result["horizons_s"], result[row][part], strict=True)
        }
    titles = "Movers' flow error, m/s", "Their speed, m/s", "Static voxels' flow, m/s"
    yield {
        title: figure(mps, 3) for title, mps in zip(titles, result["flow"].values(), strict=True)
    }


def branch_shares(present, fork):
    """Return the (1 + K, 2) share of each twin's car in the marginal and in each mode."""
    chances = np.concatenate([present.forecast.marginal[None], present.forecast.modes])[:, -1]
    places_m = column_places_m(present.grid)
    near = [np.abs(places_m - complex(*end_m)) < _BRANCH_M for end_m in fork["ends_m"]]
    return np.tensordot(chances, near, ((1, 2), (1, 2))) / fork["columns"].sum((1, 2))


def junction_rows(network, paths):
    def judge(present, _, fork):
        sides, forecast = np.argsort(-fork["ends_m"][:, 1]), present.forecast
        fork = {name: array[sides] for name, array in fork.items()}
        modes = None, *range(len(forecast.modes))
        futures = [future_occupancy(present, forecast.horizons_s[-1], mode) for mode in modes]
        gaps = [not check_trajectories(each, fork["paths"]).collides.all() for each in futures]
        peaks = [forecast.marginal[-1][columns].max() for columns in fork["columns"]]
        return branch_shares(present, fork), gaps, peaks, forecast.mode_probabilities

    shares, gaps, peaks, chances = map(np.array, zip(*judged(network, paths, judge), strict=True))
    title, goes_left = f"Junction, {len(gaps)} frames", shares[..., 0] > shares[..., 1]
    yield {
        title: "marginal",
        "Share on the left": _spread(shares[:, 0, 0]),
        "Share on the right": _spread(shares[:, 0, 1]),
        "Peak on the left": _spread(peaks[:, 0]),
        "Peak on the right": _spread(peaks[:, 1]),
        "A gap": f"{gaps[:, 0].mean():.0%}",
    }
    for mode, chance in enumerate(chances.T, 1):
        others = np.delete(goes_left[:, 1:], mode - 1, 1)
        yield {
            title: f"mode {mode - 1}",
            "Goes left": f"{goes_left[:, mode].mean():.0%}",
            "Another goes the other way": f"{(goes_left[:, mode] != others.T).any(0).mean():.0%}",
            "Share on its branch": _spread(shares[:, mode].max(1)),
            "Probability": _spread(chance),
            "A gap": f"{gaps[:, mode].mean():.0%}",
        }


def _spread(values):
    return "{:.2f} ({:.2f} to {:.2f})".format(values.mean(), *np.quantile(values, (0.05, 0.95)))


def yielding_rows(network, paths):
    def judge(unplanned, planned, fork):
        return [branch_shares(present, fork)[0] for present in (planned, unplanned)]

    shares = np.array(judged(network, paths, judge)).swapaxes(0, 1)
    for name, both in zip(("with the plan", "without"), shares, strict=True):
        yield {
            f"Yielding, {len(both)} frames": name,
            "Right outcome": f"{(both[:, 0] > both[:, 1].clip(THRESHOLD)).mean():.1%}",
            "Share on the true outcome": _spread(both[:, 0]),
            "On the other": _spread(both[:, 1]),
        }


def cost_rows(network):
    for half_width_m in dict.fromkeys((network.config.half_width_m, ModelConfig.half_width_m)):
        config = replace(network.config, half_width_m=half_width_m)
        plain = replace(config, flow=False, live_flow=False, horizons_s=(), modes=0, plan=False)
        steps = [_step(network, each) for each in (plain, config)]
        seconds = [[timed(step) for step in steps] for _ in range(_TIMED_FRAMES)]
        without_ms, with_ms = 1e3 * np.min(seconds, 0)
        yield {
            "A frame's time": "{} x {}".format(*model_grid(config).shape),
            "On": "CUDA" if network.module.range.is_cuda else "one core",
            "Without flow and futures, ms": figure(without_ms, 2),
            "With, ms": figure(with_ms, 2),
            "Added": f"{with_ms / without_ms - 1:.0%}",
        }


def _step(network, config):
    """Return a function that runs one frame of those weights that `config` has."""
    from voxtide.learn.export import to_onnx
    from voxtide.learn.network import OccupancyNetwork
    from voxtide.learn.streaming import TorchEngine
    from voxtide.runtime.session import OnnxEngine

    module, (_, inputs) = OccupancyNetwork(config).eval(), made_up_stream(config, 2)
    module.load_state_dict(network.module.state_dict(), strict=False)
    if network.module.range.is_cuda:
        engine = TorchEngine(module, "cuda")
    else:
        engine = OnnxEngine(Path(network.name), 1, to_onnx(module, inputs))
    return lambda: _occupancy(engine(inputs), config)


def rows(model, root, counts):
    network = Network(model)
    paths = prepare(root, network.config, counts)
    tables = {"street": street_rows, "junction": junction_rows, "yielding": yielding_rows}
    for kind, table in tables.items():
        yield from guarded(kind, table(network, paths[kind]))
    yield from guarded("cost", cost_rows(network))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", nargs="?", metavar="MODEL", help=".safetensors or training folder")
    parser.add_argument("--prepare", metavar="FOLDER", help="only make the clips, in this folder")
    parser.add_argument("--data", metavar="FOLDER", help="take the clips from here, or add them")
    parser.add_argument("--small", action="store_true", help="a few clips, for two cores")
    given = parser.parse_args()
    counts = SMALL if given.small else FULL
    if given.prepare:
        prepare(given.prepare, PRESET, counts)
    elif given.model:
        with TemporaryDirectory() as scratch:
            print_rows(rows(given.model, given.data or scratch, counts))
    else:
        parser.error("give a model, or --prepare")


if __name__ == "__main__":
    main()
