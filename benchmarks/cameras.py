"""What cameras cost a frame's labels, in a simulated street.

Each time is the median of five calls on one thread, in milliseconds, with the masks decoded.
"""

import numpy as np

import voxtide as vt
from benchmarks.measure import timed
from voxtide.labels.cameras import Views
from voxtide.labels.classes import choose_scheme
from voxtide.labels.pipeline import label_frames
from voxtide.labels.stages import Stages
from voxtide.sim import SimOptions, simulate
from voxtide.tracking.scan import Scan


def median_ms(function, *arguments):
    function(*arguments)
    return f"{1e3 * np.median([timed(function, *arguments) for _ in range(5)]):.1f}"


def rows():
    for rig, size in (("stereo", (375, 1242)), ("ring", (450, 800))):
        log = simulate(frames=5, options=SimOptions(cameras=rig, image_size=size))
        frame, scheme, views = log[0], choose_scheme(log), Views(log.class_names)
        for size_m in (0.4, 0.2, 0.1):
            grid = vt.GridSpec.around_ego(size_m)
            labels = next(label_frames(log, grid, scheme, Stages(images=False), 1)).occupancy
            yield {
                "Cameras": len(frame.cameras),
                "Voxel (m)": size_m,
                "Camera mask": median_ms(views.mask, labels, frame.cameras),
                "Votes": median_ms(views.votes, Scan.of(frame), scheme),
                "Trimming": median_ms(views.trim, labels, frame.cameras, scheme),
                "Agreement": median_ms(views.agreement, labels, frame.cameras, scheme),
            }
