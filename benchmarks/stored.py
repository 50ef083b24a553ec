"""The ninth frame's ego grid, with the ego turned and tilted against the map's lattice.

OctoMap's false-free share is taken on its own lattice, which spares it any resampling.
"""

import numpy as np

import voxtide as vt
from benchmarks.data import centres_of, labelled_clips, voxels_of
from benchmarks.mappers import OctoMap, Voxtide, filled
from benchmarks.quality import next_surfaces
from voxtide.core.poses import invert, make_pose, transform

TURNED_FROM_WORLD = make_pose((0.13, -0.27, 0.11), roll_rad=0.04, pitch_rad=-0.07, yaw_rad=0.65)


def turned(scan):
    return scan._replace(
        points=transform(TURNED_FROM_WORLD, scan.points),
        world_from_sensor=TURNED_FROM_WORLD @ scan.world_from_sensor,
    )


def states_holding(occupancy, points):
    """Return the states of the distinct cells that hold points."""
    cells, _ = occupancy.grid.locate(transform(invert(occupancy.world_from_grid), points))
    return occupancy.state[tuple(np.unique(cells, axis=0).T)]


def rows():
    for size_m in (0.4, 0.2):
        for name, level_clip in labelled_clips().items():
            clip, last = list(map(turned, level_clip)), turned(level_clip[8])
            # Off the scans' millimetre steps, so that no return lies exactly on a face.
            world_from_grid = last.world_from_sensor @ make_pose((3e-4, 3e-4, 3e-4))
            grid = vt.GridSpec.around_ego(size_m, ground_z_m=-1.73)
            occupancy = filled(Voxtide(size_m), clip[:9]).mapper.occupancy(grid, world_from_grid)
            hit = states_holding(occupancy, last.points[last.within(50)])
            surfaces = next_surfaces(clip)
            ours = np.mean(states_holding(occupancy, surfaces) == vt.State.FREE)
            centres = centres_of(voxels_of(surfaces, size_m), size_m)
            peer = np.mean(filled(OctoMap(size_m), clip[:9]).state_at(centres) == vt.State.FREE)
            yield {
                "Voxel (m)": size_m,
                "Log": name,
                "Cells with a return that are occupied": (
                    f"{np.count_nonzero(hit == vt.State.OCCUPIED):,} of {len(hit):,}"
                ),
                "False-free": f"{ours:.2%}",
                "OctoMap's": f"{peer:.1%}",
                "Ratio": f"{ours / peer:.3f}",
            }
