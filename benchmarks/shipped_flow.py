"""A model's flow on real logs, against whole-log labels and against KITTI's boxes.

`python -m benchmarks.shipped_flow [MODEL...]` takes the shipped model by default. Figures are means
in metres a second, over every frame. Flow that the model does not know, as on the first frame or
where it misses a mover, counts as none. A labelled mover goes at over 1 m/s. What is static has no
labelled flow at all, and counts where the model finds it too.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import voxtide as vt
from benchmarks.data import KITTI_DRIVE
from benchmarks.movers import box_errors
from benchmarks.shipped import LOGS, labelled
from benchmarks.table import figure, guarded, print_rows

MOVER_MPS = 1.0


def voxel_errors(prediction, labels):
    """Return the errors and the speeds of movers' voxels, and the speeds given to static ones."""
    cells = np.flatnonzero(labels.state == vt.State.OCCUPIED.value)
    given, true = (each.flow_mps.reshape(-1, 2)[cells] for each in (prediction, labels))
    speeds, errors = np.hypot(*true.T), np.hypot(*(np.nan_to_num(given) - true).T)
    moving, found = speeds > MOVER_MPS, prediction.state.ravel()[cells] == vt.State.OCCUPIED.value
    return errors[moving], speeds[moving], errors[found & (speeds == 0)]


def row(name, model, judge, errors, speeds, static=None):
    return {
        "Log": name,
        "Model": model or "shipped",
        "Judged by": judge,
        "Movers' error": figure(errors.mean(), 2),
        "Their speed": figure(speeds.mean(), 2),
        "Share": figure(errors.mean() / speeds.mean(), 2),
        "Static voxels": figure(None if static is None else static.mean(), 3),
    }


def log_rows(name, model, folder):
    log = vt.open_log(LOGS[name])
    predictor = vt.Predictor(model, log=log)
    predictions = list(map(predictor.update, log))
    by_frame = map(voxel_errors, predictions, labelled(name, log, Path(folder), predictor.config))
    yield row(name, model, "labels", *map(np.concatenate, zip(*by_frame, strict=True)))
    if LOGS[name] == KITTI_DRIVE:
        yield row(name, model, "boxes", *np.hstack(list(box_errors(log, predictions))))


def rows(models=(None,)):
    with TemporaryDirectory() as scratch:
        for name in [name for name in LOGS if "Argoverse" not in name]:  # it has two sweeps
            for model in models:
                folder = os.environ.get("VOXTIDE_LABELS", scratch)
                yield from guarded(name, log_rows(name, model, folder))


if __name__ == "__main__":
    print_rows(rows(sys.argv[1:] or (None,)))
