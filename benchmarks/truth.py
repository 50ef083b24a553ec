"""A simulated street's exact truth, on Occ3D's grid and on finer ones.

Each time is the median of five frames along the drive, on one thread, in milliseconds.
"""

import numpy as np

import voxtide as vt
from benchmarks.measure import alone, status_mb, timed
from voxtide.sim.truth import Truth
from voxtide.sim.world import make_scene


def measure(size_m, duration_s):
    scene, grid = make_scene("street", 0, duration_s), vt.GridSpec.around_ego(size_m)
    truth = Truth(scene)
    truth.at(0.0, vt.GridSpec.around_ego(4.0), np.eye(4))  # loads the kernels
    times_s = [timed(truth.at, t, grid, scene.ego.at(t)) for t in np.linspace(0, duration_s, 5)]
    return {
        "Voxel (m)": size_m,
        "Drive (s)": duration_s,
        "Static triangles": f"{len(scene.static.faces):,}",
        "Actors": len(scene.actors),
        "Frame": f"{1e3 * np.median(times_s):.0f}",
        "Peak memory (MB)": f"{status_mb('VmHWM'):.0f}",
    }


def rows():
    for size_m, duration_s in ((0.4, 10), (0.4, 100), (0.2, 10), (0.1, 10)):
        yield alone(measure, size_m, duration_s)
