"""The futures' test scenes, as files of inputs and of what came to be."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

import voxtide as vt
from benchmarks.network.trials import LIDARS
from voxtide.core.poses import invert, make_pose
from voxtide.kernels.threads import thread_count
from voxtide.learn.data.futures_simulated import SceneFutures
from voxtide.learn.data.simulated import TEST_SEEDS
from voxtide.runtime.description import model_grid
from voxtide.runtime.inputs import Feeder
from voxtide.sim.sensors.rig import PERIOD_S
from voxtide.sim.world import make_scene
from voxtide.sim.world.ego import FRONT_M, WHEELBASE_M

TRUTH_LAYERS = ("state", "interior", "instance", "flow_mps")
_FRAMES, _STREET_FRAMES, _SETTLED = 20, (4, 7), 3
_APART_M = {"junction": 10.0, "yielding": 5.0}
_INSIDE_M = 1.0


def prepare(root, config, counts):
    """Return each kind's files, after making those that are missing."""
    sizes = config.voxel_size_m, *model_grid(config).shape, *config.horizons_s
    folder = Path(root) / "_".join(map(str, ("futures", *sizes)))
    folder.mkdir(parents=True, exist_ok=True)
    paths = {}
    for kind, count in counts.items():
        step = 2 if kind == "junction" else 1  # its twins give the same frames and the same plan
        paths[kind] = [folder / f"{kind}-{TEST_SEEDS + step * n}.npz" for n in range(count)]
    if missing := [path for some in paths.values() for path in some if not path.exists()]:
        with ProcessPoolExecutor(thread_count(None), multiprocessing.get_context("spawn")) as pool:
            list(pool.map(_write, missing, [config] * len(missing)))
    return paths


def _write(path, config):
    kind, seed = path.stem.split("-")
    seed, grid, horizons_s = int(seed), model_grid(config), config.horizons_s
    options = vt.SimOptions(lidar=LIDARS[seed // 2 % len(LIDARS)], boxes=False)
    log = vt.simulate(kind, seed=seed, frames=_FRAMES, options=options)
    mount = make_pose((FRONT_M * (kind == "junction"), 0, 0))
    if kind == "street":
        scored = {index: _truths(log, index, grid, horizons_s) for index in _STREET_FRAMES}
    else:
        twins = log.scene, make_scene(kind, seed ^ 1, _FRAMES * PERIOD_S)
        scored = dict(_forks(twins, mount, grid, horizons_s[-1]))
    feeder, inputs = Feeder(replace(config, lidar=True, live_map=True, plan=True), grid, 1), []
    for index, frame in enumerate(log[: max(scored, default=0) + 1]):
        poses = log.scene.ego.at(np.add(log.time_s(index), (0, *horizons_s))) @ mount
        frame = replace(frame, world_from_ego=frame.world_from_ego @ mount)
        inputs.append(feeder(frame, (invert(poses[0]) @ poses[1:])[:, :2, 3]))
    arrays = {name: np.stack([each[name] for each in inputs]) for name in inputs[0]}
    arrays |= {f"{i}.{name}": array for i, some in scored.items() for name, array in some.items()}
    partial = path.with_suffix(".part.npz")
    np.savez_compressed(partial, scored=list(scored), **arrays)
    partial.replace(path)


def _truths(log, index, grid, horizons_s):
    truths = [log.truth(index, grid, horizon_s) for horizon_s in (0, *horizons_s)]
    return {name: np.stack([getattr(each, name) for each in truths]) for name in TRUTH_LAYERS}


def _forks(twins, mount, grid, horizon_s):
    """Yield the frames in which the twins are still alike, but far apart at the horizon.

    Each has both twins' car: its columns then, and its rear axle's x, y and yaw until then.
    """
    cars = [next(a for a in twin.actors if a.instance == twin.subjects["car"]) for twin in twins]
    alone = [replace(twins[0], actors=(car,)) for car in cars]
    futures = [SceneFutures(scene, grid, [horizon_s]) for scene in alone]
    for index in range(_SETTLED, _FRAMES):
        time_s = index * PERIOD_S
        if not np.allclose(*(car.motion.at(time_s + PERIOD_S) for car in cars)):
            return
        grid_from_world = invert(twins[0].ego.at(time_s) @ mount)
        times_s = time_s + np.linspace(0, horizon_s, 16)
        poses = grid_from_world @ np.array([car.motion.at(times_s) for car in cars])
        ends_m = poses[:, -1, :2, 3]
        is_inside = np.abs(ends_m).max() < grid.upper_m[0] - _INSIDE_M
        if is_inside and np.linalg.norm(ends_m[0] - ends_m[1]) > _APART_M[twins[0].name]:
            ahead = poses[..., :2, 0]
            axles_m = poses[..., :2, 3] - ahead * WHEELBASE_M / 2
            paths = np.dstack([axles_m, np.arctan2(ahead[..., 1], ahead[..., 0])])
            columns = [each(time_s, mount)["target_spans"][:, :, 1, 1] > 0 for each in futures]
            yield index, {"columns": np.array(columns), "paths": paths, "ends_m": ends_m}
