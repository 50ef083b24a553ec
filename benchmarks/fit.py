"""`voxtide fit` on the KITTI drive's pictures, judged by the LiDAR that it never reads.

The returns are those in the left picture and within 30 m, in every second frame. Each is cast from
the LiDAR through the frame's `state`, to where it enters an occupied voxel: the LiDAR's own map
shows what that costs at each voxel size. A field is rendered along the same rays, less those in
annotated boxes, since it holds only what stands still. False-free counts returns in free voxels.
A trail is an occupied voxel, above the road, that a mover's box held 1 s before and has left.
"""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

import voxtide as vt
from benchmarks.data import KITTI_DRIVE
from voxtide.core.poses import invert, transform
from voxtide.jobs.fit import FitOptions, fit_log
from voxtide.jobs.options import MapOptions
from voxtide.kernels.traversal import first_hit
from voxtide.learn.fit.refining import first_field, stretches, targets_of
from voxtide.learn.fit.surveying import survey
from voxtide.learn.render.volume import render_volume
from voxtide.readers import default_grid
from voxtide.readers.pictures import PicturesOnly
from voxtide.readers.returns import lidar_mount_m, points_ego
from voxtide.store.reader import open_output

_RANGE_M, _EVERY = 30.0, 2


class LeftCamera(PicturesOnly):
    def _read(self, index):
        frame = super()._read(index)
        return replace(frame, cameras=frame.cameras[:1])


def returns(frame):
    """Return the LiDAR's place and the judged returns, in the ego frame."""
    origin, points, camera = np.array(lidar_mount_m(frame)), points_ego(frame), frame.cameras[0]
    pixels = camera.project(transform(frame.world_from_ego, points))
    seen = ((pixels >= 0) & (pixels < camera.image().shape[1::-1])).all(1)
    return origin, points[seen & (np.linalg.norm(points - origin, axis=1) < _RANGE_M)]


def in_boxes(boxes, points_world, margin_m):
    inside = np.zeros(len(points_world), bool)
    for box in boxes:
        local = transform(invert(box.world_from_box), points_world)
        inside |= (abs(local) < np.array(box.size_m) / 2 + margin_m).all(1)
    return inside


def trail(log, index, labels):
    """Return the states of the voxels that movers have left."""
    grid, earlier = labels.grid, log[max(index - 10, 0)].boxes
    centres = grid.centres_m(np.argwhere(labels.state >= 0))
    is_raised = centres[:, 2] > log.ground_z_m + 0.6
    centres = transform(labels.world_from_grid, centres)
    held = np.flatnonzero(in_boxes(earlier, centres, 0) & is_raised)
    return labels.state.ravel()[held[~in_boxes(log[index].boxes, centres[held], 0.6)]]


def depth_columns(shares):
    """Summarise estimated over true ranges, which are infinite where a ray met nothing."""
    errors = abs(shares[np.isfinite(shares)] - 1)
    return {
        "Mean error (%)": f"{100 * errors.mean():.1f}",
        "Median (%)": f"{100 * np.median(errors):.1f}",
        "Hit nothing (%)": f"{100 * (1 - len(errors) / len(shares)):.1f}",
    }


def judged(log, folder):
    output, shares, states, trails = open_output(folder), [], [], []
    for index in range(0, len(log), _EVERY):
        labels, (origin, points) = output.read(index), returns(log[index])
        grid, size_m = labels.grid, labels.grid.voxel_size_m
        cells, inside = grid.locate(points)
        starts = np.tile((origin - grid.lower_m) / size_m, (len(cells), 1))
        solid = labels.state == vt.State.OCCUPIED
        shares.append(first_hit(solid, starts, (points[inside] - origin) / size_m)[1])
        states.append(labels.state[tuple(cells.T)])
        trails += [trail(log, index, labels)] if index % 10 == 8 else []
    return depth_columns(np.concatenate(shares)) | {
        "False-free (%)": f"{100 * np.mean(np.concatenate(states) == vt.State.FREE):.2f}",
        "Trails (%)": f"{100 * np.mean(np.concatenate(trails) == vt.State.OCCUPIED):.1f}",
    }


def rendered(field, frame, world_from_ego):
    origin, points = returns(frame)
    points = points[~in_boxes(frame.boxes, transform(frame.world_from_ego, points), 0.2)][::3]
    grid_from_ego = invert(field.world_from_grid) @ world_from_ego
    origin, points = transform(grid_from_ego, origin), transform(grid_from_ego, points)
    rays = torch.tensor(points[field.grid.locate(points)[1]] - origin)[None]
    with torch.no_grad():
        met = render_volume(field.density(), field.grid, torch.tensor(origin)[None, None], rays)
    return torch.where(met.opacity > 0.5, met.depth / met.opacity, np.inf)[0].numpy()


def field_rows(log):
    grid, steps = default_grid(log), FitOptions().steps
    surveyed = survey(PicturesOnly(log), np.zeros(256, np.uint8), grid.voxel_size_m, 1)
    frames, shares = iter(log), {0: [], steps: []}
    for stretch in stretches(surveyed, grid.voxel_size_m):
        field, targets = first_field(stretch, grid), targets_of(stretch)
        places = [(next(frames), each.seen.world_from_ego) for each in stretch][::_EVERY]
        for count, found in shares.items():
            field.refine(targets, count * len(targets))
            found += [rendered(field, *place) for place in places]
    for count, found in shares.items():
        blank = dict.fromkeys(("False-free (%)", "Trails (%)", "Core-seconds"), "")
        name = {"Source": f"Stereo, the field rendered, {count} steps", "Voxel (m)": 0.2}
        yield name | depth_columns(np.concatenate(found)) | blank


def rows():
    log = vt.open_log(KITTI_DRIVE)
    for name, job, source, options in (
        ("Stereo", fit_log, log, FitOptions()),
        ("Stereo, --steps 0", fit_log, log, FitOptions(steps=0)),
        ("Left camera alone", fit_log, LeftCamera(log), FitOptions()),
        ("The LiDAR's own map", vt.map_log, log, MapOptions()),
        ("Stereo", fit_log, log, FitOptions(voxel_size_m=0.2)),
        ("The LiDAR's own map", vt.map_log, log, MapOptions(voxel_size_m=0.2)),
    ):
        with TemporaryDirectory() as folder:
            start_s = time.process_time()
            job(source, folder, options)
            taken = {"Core-seconds": f"{time.process_time() - start_s:.0f}"}
            row = {"Source": name, "Voxel (m)": options.voxel_size_m}
            yield row | judged(log, Path(folder)) | taken
    yield from field_rows(log)
