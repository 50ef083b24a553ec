"""Movers found with no boxes and no classes: trails against DUFOMap's, and the error of flow.

docs/movers.md defines the measures. Voxel counts are pooled over each clip's frames.
"""

from dataclasses import replace

import numpy as np
from pyarrow import feather

import voxtide as vt
from benchmarks.data import DATA, KITTI_DRIVE, RANGE_M, scans
from benchmarks.mappers import DufoMap, filled
from voxtide.core.log import Log
from voxtide.core.poses import invert, transform
from voxtide.labels.classes import choose_scheme
from voxtide.labels.pipeline import label_frames
from voxtide.readers import default_grid

WITHIN_M = 40.0
MOVING_MPS = 0.5


class Withheld(Log):
    """A log with nothing but its returns and poses."""

    def __init__(self, log):
        self._describe_as(log)
        self.log, self.class_names = log, ()

    def __len__(self):
        return len(self.log)

    def _read(self, index):
        frame = self.log[index]
        sweeps = tuple(replace(sweep, classes=None, moving=None) for sweep in frame.sweeps)
        return replace(frame, sweeps=sweeps, boxes=(), cameras=())


def labels_of(log):
    bare = Withheld(log)
    return (
        labelled.occupancy
        for labelled in label_frames(bare, default_grid(log), choose_scheme(bare))
    )


def holding(occupancy, *clouds):
    """Return which voxels of a frame, within 40 m, hold any of some world points."""
    grid, held = occupancy.grid, np.zeros(occupancy.grid.shape, bool)
    cells, _ = grid.locate(transform(invert(occupancy.world_from_grid), np.concatenate(clouds)))
    cells = cells[np.hypot(*grid.centres_m(cells)[:, :2].T) < WITHIN_M]
    held[tuple(cells.T)] = True
    return held


def kept_by_dufomap(clip):
    """Return the points that DUFOMap calls static."""
    peer, kept = filled(DufoMap(0.1), clip).map, []
    peer.oncePropagateCluster(if_propagate=True)
    for scan in clip:
        points = scan.points[scan.within(RANGE_M)].astype(np.float32)
        moving = peer.segment(points, [*scan.origin, 1, 0, 0, 0], cloud_transform=False)
        kept.append(points[np.asarray(moving) == 0])
    return kept


def voxel_rows(path):
    log, clip = vt.open_log(path)[:10], scans(path, 10)
    kept, counts = kept_by_dufomap(clip), {}
    static = np.concatenate([scan.points[~scan.moving] for scan in clip])
    movers = [scan.points[scan.moving] for scan in clip]
    for index, occupancy in enumerate(labels_of(log)):
        still = holding(occupancy, static)
        lately = holding(occupancy, *(scan.points for scan in clip[max(index - 1, 0) : index + 2]))
        long_ago = holding(
            occupancy, *(cloud for i, cloud in enumerate(movers) if abs(i - index) >= 5)
        )
        measures = {
            "Trail voxels occupied": long_ago & ~still & ~lately,
            "Static voxels occupied": still,
            "Movers' present voxels occupied": holding(occupancy, movers[index]),
        }
        ours, peer = occupancy.state == vt.State.OCCUPIED, holding(occupancy, *kept)
        for measure, voxels in measures.items():
            found = ours[voxels].sum(), peer[voxels].sum(), voxels.sum()
            counts[measure] = np.add(counts.get(measure, 0), found)
    for measure, (ours, peer, total) in counts.items():
        shares = (f"{count / total:.1%}" for count in (ours, peer))
        yield row(f"SemanticKITTI {path.name}", measure, total, *shares, "DUFOMap")


def row(log, measure, count, ours, peer, name):
    names = ("Log", "Measure", "Count", "voxtide", "Against")
    return dict(zip(names, (log, measure, f"{count:,}", ours, f"{peer} ({name})"), strict=True))


def flow_errors(occupancy, points_m, velocity_mps):
    """Return the error and the speed of ego-frame points. Unknown flow counts as zero."""
    cells, inside = occupancy.grid.locate(points_m)
    found, true = np.nan_to_num(occupancy.flow_mps[tuple(cells.T)]), velocity_mps[inside, :2]
    return np.linalg.norm([found - true, true], axis=2)


def argoverse_errors(folder):
    log = vt.open_log(folder)
    first, second = log[0], log[1]
    sweep = feather.read_table(min(folder.glob("sensors/lidar/*.feather")))
    labels = feather.read_table(folder / "flow_labels.feather")
    points = np.column_stack([sweep[axis] for axis in "xyz"]).astype(float)
    later = points + np.column_stack([labels[f"flow_t{axis}_m"] for axis in "xyz"])
    later = transform(invert(first.world_from_ego) @ second.world_from_ego, later)
    velocity = (later - points) / ((second.timestamp_ns - first.timestamp_ns) / 1e9)
    dynamic = np.array(labels["dynamic"])
    occupancy, _ = labels_of(log)
    return flow_errors(occupancy, points[dynamic], velocity[dynamic])


def box_errors(log, occupancies):
    """Yield the errors of the returns in each box that moves, by its places before and after."""
    frames = list(log)
    for index, occupancy in enumerate(occupancies):
        frame, ends = frames[index], frames[max(index - 1, 0) : index + 2]
        before, after = ({b.track_id: b.world_from_box for b in ends[i].boxes} for i in (0, -1))
        span_s = (ends[-1].timestamp_ns - ends[0].timestamp_ns) / 1e9
        ego_from_world, points = invert(frame.world_from_ego), frame.sweeps[0].points_world()
        for box in frame.boxes:
            if box.track_id not in before.keys() & after.keys():
                continue
            step_m = (after[box.track_id] - before[box.track_id])[:3, 3]
            velocity = ego_from_world[:3, :3] @ step_m / span_s
            if np.hypot(*velocity[:2]) > MOVING_MPS:
                local, half = (
                    transform(invert(box.world_from_box), points),
                    np.divide(box.size_m, 2),
                )
                inside = (np.abs(local) < half).all(axis=1) & (local[:, 2] > 0.2 - half[2])
                own = transform(ego_from_world, points[inside])
                yield flow_errors(occupancy, own, np.broadcast_to(velocity, own.shape))


def rows():
    for path in sorted((DATA / "semantickitti/sequences").iterdir()):
        yield from voxel_rows(path)
    kitti = vt.open_log(KITTI_DRIVE)
    flows = {
        "Argoverse 2": argoverse_errors(min((DATA / "argoverse2/val").iterdir())),
        "KITTI 0005": np.hstack(list(box_errors(kitti, labels_of(kitti)))),
    }
    for name, (errors, speeds) in flows.items():
        means = (f"{values.mean():.2f}" for values in (errors, speeds))
        yield row(name, "Movers' flow error (m/s)", len(errors), *means, "no motion")
