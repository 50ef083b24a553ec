"""Networks trained with no voxel labels, on simulated streets of seeds never trained on.

    python -m benchmarks.network_rendering --prepare FOLDER
    python -m benchmarks.network_rendering LABELS RAYS [MODEL...] [--data FOLDER]

A model that takes LiDAR gets its RayIoU, and that as a share of the first such model's. Geometry
disregards class, and is all that a model of one class has.

A model that takes only pictures gets the mean relative error of the depth that is rendered from
its stored probabilities and tops, in metres, with no rescaling. Every fourth pixel each way counts
if its true point is inside the grid: the sky and what is farther are left out. Light that nothing
stops ends at the grid's edge. "Decided" renders the occupied voxels alone, as solid. The yardstick
is a flat road and nothing else. Off the ground is every class but road, pavement and terrain.
Of the pixels left out, phantoms are those whose depth is under three quarters of the grid's edge.
"""

import argparse
import multiprocessing
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.network import trials
from benchmarks.network.clips import Clip, Clips
from benchmarks.network.estimators import Classical, Network
from benchmarks.network.judging import as_given, judged
from benchmarks.table import figure, guarded, print_rows
from voxtide.core.classes import GROUND_CLASSES, OCC3D_CLASSES
from voxtide.core.occupancy import State
from voxtide.kernels.threads import thread_count
from voxtide.metrics.ray_iou import RayIoU

FULL, SMALL = 24, 2
_PHANTOM = 0.75
_PIXELS = (..., *[slice(1, None, 4)] * 2)
_GROUND = [index for index, name in enumerate(OCC3D_CLASSES) if name in GROUND_CLASSES]
_CAR = OCC3D_CLASSES.index("car")


def is_filmed(config):
    return not (config.lidar or config.live_map)


def prepared(root, config, count):
    """Return the clips that the other network benchmarks use, with the pictures' depths beside."""
    if not is_filmed(config):
        return Clips(root, config, {"street": count}).prepare()
    clips = Clips(root, config, {"filmed": count}).prepare()
    if missing := [path for path in clips.paths("filmed") if not _depths_of(path).exists()]:
        with ProcessPoolExecutor(thread_count(None), multiprocessing.get_context("spawn")) as pool:
            sizes = [clips.grid] * len(missing), [config.image_size] * len(missing)
            list(pool.map(_write_depths, missing, *sizes))
    return clips


def _depths_of(path):
    return path.with_name(f"depths-{path.name}")


def _write_depths(path, grid, image_size):
    trial, arrays = trials.filmed(int(path.stem.split("-")[1]), grid, image_size), {}
    for index in trial.truths:
        cameras = sorted(trial.frames[index].cameras, key=lambda camera: camera.name)
        arrays[f"{index}.depth_m"] = np.stack([camera.depth() for camera in cameras])[_PIXELS]
        arrays[f"{index}.classes"] = np.stack([camera.mask() for camera in cameras])[_PIXELS]
    partial = _depths_of(path).with_suffix(".part.npz")
    np.savez_compressed(partial, **arrays)
    partial.replace(_depths_of(path))


def ray_rows(estimator, clips, first):
    (verdict,) = judged([estimator], clips, "street", {"given": as_given}, RayIoU)
    scores = {"Geometry RayIoU": verdict.score("given", "ray_iou_geometry"), "RayIoU": None}
    if len(estimator.class_names) > 1:
        scores["RayIoU"] = verdict.score("given", "ray_iou")
    row = {"LiDAR": estimator.name}
    for name, score in scores.items():
        best = first.setdefault(name, score)
        row[name] = figure(score)
        row[f"{name}, share of the first"] = f"{score / best:.1%}" if score and best else "-"
    yield row


def _depths(network, outputs, batch, true_m):
    """Return each way's pixel depths, which true points are in the grid, and its edge."""
    import torch

    from voxtide.learn.render.pinhole import camera_rays
    from voxtide.learn.supervision.field import Field, Rays, depth_of, located, march

    grid, size = network.module.grid, network.config.image_size
    decoded = network.module.decode(outputs, batch)
    field, rig = Field.of_decoded(decoded), batch["image_from_cell"]
    parts = (part.mT.unflatten(2, (-1, *size)) for part in camera_rays(rig, size))
    rays = Rays(*(part[_PIXELS].flatten(2) for part in parts))
    is_solid = decoded.state.permute(0, 3, 1, 2) == State.OCCUPIED.value
    above, rise = rays.origins[:, 2] + grid.lower_m[2] / grid.voxel_size_m, rays.directions[:, 2]
    own = torch.nn.functional.interpolate(outputs.depth[:, :, 0], size, mode="bilinear")
    edge_m = march(field, rays).last
    depths = {
        "rendered": depth_of(field, rays),
        "decided": depth_of(Field(torch.where(is_solid, 30.0, -30.0), field.top), rays),
        "picture encoder": own[_PIXELS].flatten(1).exp(),
        "flat road": torch.where(rise < 0, -above / rise, edge_m).minimum(edge_m),
    }
    true = torch.tensor(np.nan_to_num(true_m, nan=1e4).reshape(1, -1), device=rig.device)
    inside = located(field, rays.at(true))[1]
    arrays = {name: depth_m[0].cpu().numpy() for name, depth_m in depths.items()}
    return arrays, inside[0].cpu().numpy(), edge_m[0].cpu().numpy()


def depth_rows(network, clips):
    errors, phantoms, classes, pixels = defaultdict(list), defaultdict(int), [], 0
    for path in clips.paths("filmed"):
        memory = network.module.initial_state()
        with np.load(_depths_of(path)) as truth:
            for index, batch in enumerate(network.batches(Clip(path, clips.grid))):
                outputs, memory = network.module(batch, memory)
                if f"{index}.depth_m" in truth:
                    true_m = truth[f"{index}.depth_m"].ravel()
                    depths, inside, edge_m = _depths(network, outputs, batch, true_m)
                    for name, depth_m in depths.items():
                        errors[name].append(np.abs(depth_m[inside] / true_m[inside] - 1))
                        phantoms[name] += np.sum((depth_m < _PHANTOM * edge_m) & ~inside)
                    classes.append(truth[f"{index}.classes"].ravel()[inside])
                    pixels += len(inside)
    classes = np.concatenate(classes)
    on_ground = np.isin(classes, _GROUND)
    for name, parts in errors.items():
        error = np.concatenate(parts)
        yield {
            "Pictures": f"{network.name}, {name}",
            "Depth error": f"{error.mean():.1%}",
            "Median": f"{np.median(error):.1%}",
            "On the ground": f"{error[on_ground].mean():.1%}",
            "Off the ground": f"{error[~on_ground].mean():.1%}",
            "Cars": f"{error[classes == _CAR].mean():.1%}" if _CAR in classes else "-",
            "Phantoms": f"{phantoms[name] / (pixels - len(error)):.1%}",
            "Pixels in the grid": f"{len(error) / pixels:.0%}",
            "Of them, ground": f"{on_ground.mean():.0%}",
        }


def free_rows(network, clips):
    counts = np.zeros(3)
    for path in clips.paths("filmed"):
        clip = Clip(path, clips.grid)
        for index, prediction in enumerate(network.run(clip)):
            if (truth := clip.truth(index)) is not None:
                is_free = prediction.state == State.FREE.value
                is_solid = truth.state[is_free] == State.OCCUPIED.value
                counts += is_free.sum(), is_solid.sum(), np.sum(~truth.mask_camera[is_free])
    free, solid, hidden = counts
    yield {
        "Voxels called free by": network.name,
        "Number": f"{free:,.0f}",
        "Occupied": f"{solid / max(free, 1):.1%}",
        "Seen by no camera": f"{hidden / max(free, 1):.1%}",
    }


def rows(models, root, count):
    networks, first = [Network(model) for model in models], {}
    lidars = [(n, prepared(root, n.config, count)) for n in networks if not is_filmed(n.config)]
    for estimator, clips in lidars + [(Classical("sweep"), clips) for _, clips in lidars[:1]]:
        yield from guarded(estimator.name, ray_rows(estimator, clips, first))
    cameras = [(n, prepared(root, n.config, count)) for n in networks if is_filmed(n.config)]
    for table in (depth_rows, free_rows):
        for network, clips in cameras:
            yield from guarded(network.name, table(network, clips))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help=".safetensors or training folder"
    )
    parser.add_argument("--prepare", metavar="FOLDER", help="only make the presets' clips, here")
    parser.add_argument("--data", metavar="FOLDER", help="take the clips from here, or add them")
    parser.add_argument("--small", action="store_true", help="a few clips, for two cores")
    given = parser.parse_args()
    count = SMALL if given.small else FULL
    if given.prepare:
        from voxtide.learn.training.settings import load_config

        for preset in ("rays", "images"):
            prepared(given.prepare, load_config(preset).model, count)
    elif not given.models:
        parser.error("give a model, or --prepare")
    else:
        with TemporaryDirectory() as scratch:
            print_rows(rows(given.models, given.data or scratch, count))


if __name__ == "__main__":
    main()
