"""What cameras cost a frame's labels, on a simulated street's truth.

Each time is the median of five calls on one thread, in milliseconds, with the masks decoded.
"""

import numpy as np

import voxtide as vt
from benchmarks.measure import timed
from voxtide.labels.cameras import Views
from voxtide.labels.classes import choose_scheme
from voxtide.sim import SimOptions, simulate
from voxtide.tracking.scan import Scan


def median_ms(function, *arguments):
    function(*arguments)
    return f"{1e3 * np.median([timed(function, *arguments) for _ in range(5)]):.1f}"


def rows():
    for rig, size in (("stereo", (375, 1242)), ("ring", (450, 800))):
        log = simulate(frames=1, options=SimOptions(cameras=rig, image_size=size))
        frame, scheme, views = log[0], choose_scheme(log), Views(log.class_names)
        for size_m in (0.4, 0.2, 0.1):
            truth = log.truth(0, vt.GridSpec.around_ego(size_m))
            yield {
                "Cameras": len(frame.cameras),
                "Voxel (m)": size_m,
                "Camera mask": median_ms(views.mask, truth, frame.cameras),
                "Votes": median_ms(views.votes, Scan.of(frame), scheme),
                "Trimming": median_ms(views.trim, truth, frame.cameras, scheme),
                "Agreement": median_ms(views.agreement, truth, frame.cameras, scheme),
            }
