"""The simulator's speed, and how well its sensors agree with the truth."""

from dataclasses import replace

import numpy as np

import voxtide as vt
from benchmarks.agreement import depth_errors, in_occupied
from benchmarks.measure import timed
from voxtide.sim.sensors.beams import LIDARS

SEEDS = range(4)
EXACT = vt.SimOptions().without_noise()


def logs(frames=40, options=None):
    for seed in SEEDS:
        log = vt.simulate(seed=seed, frames=frames, options=options)
        sense_and_truth(log, 0)
        yield log


def sense_and_truth(log, index):
    return log[index], log.truth(index)


def images(frame):
    return [camera.image() for camera in frame.cameras]


def ms(seconds):
    return f"{1e3 * np.median(seconds):.0f} ms (slowest {1e3 * max(seconds):.0f})"


def frame_s(frames=40, options=None):
    """Time ten frames in a row, from the middle of each drive."""
    indices = range(frames // 2, frames // 2 + 10)
    return [timed(sense_and_truth, log, i) for log in logs(frames, options) for i in indices]


def start_s(seed, frames):
    return timed(lambda: sense_and_truth(vt.simulate(seed=seed, frames=frames), 0))


def step_s(options):
    loops = [vt.ClosedLoop("pedestrian", seed=seed, options=options) for seed in SEEDS]
    return [timed(loop.step, 5.0) for loop in loops if loop.frame for _ in range(10)]


def speeds():
    for lidar in LIDARS:
        yield f"A frame with its truth, LiDAR {lidar}", frame_s(options=vt.SimOptions(lidar=lidar))
    ring = logs(options=vt.SimOptions(cameras="ring"))
    yield "Six 128 x 352 images", [timed(images, log[i]) for log in ring for i in range(0, 40, 8)]
    for frames in (300, 3000):
        yield (
            f"Building a scene of {frames:,} frames, to its first frame",
            [start_s(seed, frames) for seed in SEEDS],
        )
        yield f"A 64-beam frame with its truth, in a drive of {frames:,}", frame_s(frames)
    yield "A closed-loop step, 64 beams", step_s(vt.SimOptions())
    cheap = vt.SimOptions(azimuth_steps=512, boxes=False)
    yield "A closed-loop step, 64 beams, 512 azimuth steps, no boxes", step_s(cheap)


def agreements():
    for what, options in (
        ("no noise", EXACT),
        ("motion during the sweep", replace(EXACT, sweep_motion=True)),
        ("default noise", vt.SimOptions()),
    ):
        each = (log for lidar in LIDARS for log in logs(options=replace(options, lidar=lidar)))
        occupied, moving = np.hstack([in_occupied(log, i) for log in each for i in (5, 20, 35)])
        shares = (100 * occupied[part].mean() for part in (..., ~moving, moving))
        figure = "{:.3f}% (static {:.3f}%, movers {:.1f}%)".format(*shares)
        yield f"Returns in occupied voxels, {what}", figure
    ring = logs(options=replace(EXACT, cameras="ring"))
    errors = abs(np.concatenate([depth_errors(log[20]) for log in ring]))
    figure = f"{100 * np.mean(errors < 0.01):.1f}% within 1%, median {100 * np.median(errors):.4f}%"
    yield "Camera depth against LiDAR depth, hidden returns included", figure


def rows():
    for what, seconds in speeds():
        yield {"What": what, "Result": ms(seconds)}
    for what, figure in agreements():
        yield {"What": what, "Result": figure}
