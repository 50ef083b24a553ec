"""Every feature on inputs that nothing was tuned to, through Python and the command line.

    python -m benchmarks.untuned [INPUT ...] [--logs DIR]

The logs are simulated, and saved as bare scans and poses. So that the whole run takes minutes, the
ten-minute one is light: 16 beams at 256 steps that reach 25 m, on a grid 25.6 m wide. Its commands
take all 6,000 frames and Python the first 600, which shows how time grows. `predict` takes 100 of
them, in Python alone. It always has the shipped model's own grid.

Python's time is that of the job's function in a process that has run it before, files included.
The command's includes start-up, with kernels already compiled, and the peak is its process's.
`score` judges the map by the labels, and `plan`, `view` (a page) and `convert` (an OctoMap of the
last frame) read the map. The peers only insert the first sweeps, at the same voxel size and range,
and write nothing. False-free is the share of the last frame's true surface voxels that is free.
"""

import argparse
import math
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter

import voxtide as vt
from benchmarks.data import scans
from benchmarks.mappers import DufoMap, OctoMap, Voxtide
from benchmarks.measure import alone
from benchmarks.table import figure, guarded, print_rows
from benchmarks.untuned_logs import INPUTS
from voxtide.sim.truth import Truth

NAMES = ("start-up", *INPUTS)
_PYTHON_FRAMES, _PREDICTED_FRAMES, _PEER_FRAMES, _WARM_FRAMES = 600, 100, 12, 3
_MAPPERS = ("map", "label")
_OUTS = {"view": "view.html", "convert": "map.bt", "score": "score.html"}
_COLUMNS = (
    *("Input", "Frames", "Feature", "Python (ms a frame)", "Command (s)", "Peak (MB)"),
    *("DUFOMap (ms a frame)", "OctoMap (ms a frame)", "False-free (%)"),
)


def jobs(case, log, folder):
    """Return each feature's call, given its output, and its command's arguments."""
    mapped, labels = folder / "map", folder / "label"
    flags = [
        part
        for name, size_m in case.sizes.items()
        for part in ("--" + name.removesuffix("_m").replace("_", "-"), size_m)
    ]
    return {
        "check": (lambda _: vt.check_log(log), [log]),
        "map": (lambda out: vt.map_log(log, out, vt.MapOptions(**case.sizes)), [log, *flags]),
        "label": (lambda out: vt.label_log(log, out, vt.LabelOptions(**case.sizes)), [log, *flags]),
        "predict": (lambda out: vt.predict_log(log, out), [log]),
        "plan": (lambda out: vt.plan_output(mapped, out), [mapped]),
        "score": (lambda out: vt.score(mapped, labels, out=out), [mapped, labels]),
        "view": (lambda out: vt.view_output(mapped, out), [mapped]),
        "convert": (lambda out: vt.convert_output(mapped, out), [mapped]),
    }


def python_ms(case, path, folder):
    """Return each feature's milliseconds a frame, after a short run that loads what it needs."""
    taken_ms = {}
    for most in (_WARM_FRAMES, _PYTHON_FRAMES):
        (place := folder / str(most)).mkdir()
        for feature in jobs(case, path, place):
            frames = min(case.frames, most, _PREDICTED_FRAMES if feature == "predict" else most)
            start = perf_counter()
            call, _ = jobs(case, vt.open_log(path)[:frames], place)[feature]
            call(place / _OUTS.get(feature, feature))
            taken_ms[feature] = 1e3 * (perf_counter() - start) / frames
    taken_ms["convert"] *= frames
    return taken_ms


def insert_ms(case, path):
    """Return the mean milliseconds a sweep of voxtide, DUFOMap and OctoMap."""
    size_m, range_m = case.voxel_size_m, math.ceil(case.half_width_m * 2**0.5)
    clip = scans(path, _PEER_FRAMES)
    Voxtide(size_m, range_m=range_m).insert(clip[0])  # loads the kernels
    mappers = (kind(size_m, range_m=range_m) for kind in (Voxtide, DufoMap, OctoMap))
    return [1e3 * mean(map(mapper.insert, clip)) for mapper in mappers]


def command(*arguments, **environment):
    """Return the columns of one run of the command line."""
    line, start = [sys.executable, "-m", "voxtide", *map(str, arguments)], perf_counter()
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, env=os.environ | environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), line)
    return {
        "Command (s)": f"{perf_counter() - start:.2f}",
        "Peak (MB)": f"{usage.ru_maxrss / 1024:,.0f}",
    }


def false_free(case, outputs):
    """Return the percentage for each output folder."""
    log, shares = case.simulated(), []
    world = Truth(log.scene)
    for output in map(vt.open_output, outputs):
        last = output[len(output) - 1]
        truth = world.at(log.time_s(len(output) - 1), last.grid, last.world_from_grid)
        surface = (truth.state == vt.State.OCCUPIED) & ~truth.interior
        shares.append(100 * (last.state[surface] == vt.State.FREE).mean())
    return shares


def _row(title, frames, feature, columns):
    named = {"Input": title, "Frames": frames, "Feature": feature}
    return dict.fromkeys(_COLUMNS, "") | named | columns


def input_rows(case, path, folder):
    """Work is done in other processes, since a command's peak counts what its parent holds."""
    if not (path / "poses.txt").exists():
        alone(case.save, path)
    ours_ms, *peers_ms = alone(insert_ms, case, path)
    taken_ms = {"Mapper.insert": ours_ms} | alone(python_ms, case, path, folder)
    table = {name: {"Python (ms a frame)": figure(ms)} for name, ms in taken_ms.items()}
    for feature in ("Mapper.insert", *_MAPPERS):
        for column, ms in zip(_COLUMNS[6:8], peers_ms, strict=True):
            table[feature][column] = f"{ms:.1f} ({ms / taken_ms[feature]:.1f}x)"
    for feature, (_, arguments) in jobs(case, path, folder).items():
        if feature != "predict" or case.frames <= _PREDICTED_FRAMES:
            out = ["--out", folder / _OUTS.get(feature, feature)] * (feature != "check")
            table[feature] |= command(feature, *arguments, *out)
    judged = [feature for feature in (*_MAPPERS, "predict") if (folder / feature).exists()]
    shares = alone(false_free, case, [folder / feature for feature in judged])
    for feature, share in zip(judged, shares, strict=True):
        table[feature]["False-free (%)"] = figure(share, 2)
    for feature, columns in table.items():
        yield _row(case.title, f"{case.frames:,}", feature, columns)


def start_up_rows(folder):
    yield _row("", "", "--help", command("--help"))
    for feature in ("demo, compiling", "demo, again"):
        cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        yield _row("", "", feature, command("demo", "--out", folder / "demo", **cache))


def rows(names=NAMES, logs=None):
    for name in names:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if name in INPUTS:
                path = logs / name if logs else folder / "log"
                yield from guarded(name, input_rows(INPUTS[name], path, folder))
            else:
                yield from start_up_rows(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.untuned")
    parser.add_argument("names", nargs="*", metavar="INPUT", help=", ".join(NAMES))
    parser.add_argument("--logs", type=Path, help="keep the logs here, and use them again")
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"there is no input {', '.join(unknown)}; choose from {', '.join(NAMES)}")
    print_rows(rows(given.names or NAMES, given.logs))
