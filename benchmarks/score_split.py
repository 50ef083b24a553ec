"""The whole `voxtide score` on a split of Occ3D's size, with its peak memory.

Each frame is the real label, shifted; its prediction is that, spoiled. A scene's 40 or 41 frames
are links to 200 distinct pairs of files, with poses in an annotations.json, so RayIoU has eight
origins. Start-up, reading, every score and the intervals count. Kernels are already compiled.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.data import DATA
from benchmarks.measure import alone

SPLITS = ((602, 15), (6019, 150))
_DISTINCT = 200
_FREE = 17
_STEP_M = 2.0  # 4 m/s at 2 Hz


def spoiled(semantics, random):
    """Return the classes with a tenth of the solid lost, a tenth renamed and a third thickened."""
    chance, solid = random.random(semantics.shape), semantics != _FREE
    wrong = np.where(solid & (chance < 0.1), _FREE, semantics)
    wrong = np.where(solid & (chance > 0.9), (semantics + 1) % _FREE, wrong)
    return np.where(~solid & (chance < 0.33), np.roll(semantics, 1, 0), wrong).astype(np.uint8)


def write_distinct(folder):
    label = dict(np.load(next(DATA.glob("occ3d/gts/*/*/labels.npz"))))
    random = np.random.default_rng(0)
    for index in range(_DISTINCT):
        shift = (-5 * (index % 40), index // 40)
        arrays = {name: np.roll(array, shift, (0, 1)) for name, array in label.items()}
        np.savez_compressed(folder / f"true{index}.npz", **arrays)
        np.savez_compressed(folder / f"pred{index}.npz", spoiled(arrays["semantics"], random))


def lay_out(root, distinct, frames, scenes):
    (root / "predictions").mkdir(parents=True)
    infos = {}
    for number, indices in enumerate(np.array_split(np.arange(frames), scenes)):
        scene = infos[f"scene-{number:04d}"] = {}
        for step, index in enumerate(indices.tolist()):
            token, source = f"f{index:031x}", (number * 40 + step) % _DISTINCT
            (folder := root / f"gts/scene-{number:04d}/{token}").mkdir(parents=True)
            os.link(distinct / f"true{source}.npz", folder / "labels.npz")
            os.link(distinct / f"pred{source}.npz", root / f"predictions/{token}.npz")
            pose = {"translation": [step * _STEP_M, 0, 0], "rotation": [1, 0, 0, 0]}
            scene[token] = {"timestamp": str(index * 500_000), "ego_pose": pose}
    annotations = {"train_split": [], "val_split": list(infos), "scene_infos": infos}
    (root / "annotations.json").write_text(json.dumps(annotations))


def run(*arguments):
    """Return the result, the seconds and the use of resources of one command."""
    command = [sys.executable, "-m", "voxtide", "score", *map(str, arguments), "--json"]
    start_s = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        text = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return json.loads(text), perf_counter() - start_s, usage


def rows(splits=SPLITS):
    with TemporaryDirectory() as name:
        write_distinct(folder := Path(name))
        run(folder / "pred0.npz", folder / "true0.npz")
        for frames, scenes in splits:
            lay_out(root := folder / str(frames), folder, frames, scenes)
            # A child's peak starts at its parent's size, so the parent must be fresh.
            result, taken_s, usage = alone(
                run, root / "predictions", root / "gts", "--split", "val"
            )
            yield {
                "Frames": f"{result['frames']:,}",
                "Scenes": result["scenes"],
                "Seconds": f"{taken_s:.1f}",
                "CPU (ms a frame)": f"{1e3 * (usage.ru_utime + usage.ru_stime) / frames:.1f}",
                "Peak memory (MB)": f"{usage.ru_maxrss / 1024:.0f}",
                "mIoU": f"{result['miou']:.2f}",
                "RayIoU": f"{result['ray_iou']:.2f}",
            }
