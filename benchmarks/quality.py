"""The default model against OctoMap: nine labelled sweeps in, the tenth held back.

docs/benchmarks.md defines the measures. Counts are pooled over the clips.
"""

import numpy as np

import voxtide as vt
from benchmarks.data import centres_of, labelled_clips, voxels_of
from benchmarks.mappers import OctoMap, Voxtide, filled


def next_surfaces(clip):
    """Return the held-back sweep's static returns within 40 m."""
    return clip[9].points[~clip[9].moving & clip[9].within(40)]


def probes(clip, size_m):
    """Return each measure's voxel centres, and the state that it counts among them."""

    def held(scans, moving):
        return voxels_of(np.concatenate([s.points[s.moving == moving] for s in scans]), size_m)

    surfaces = centres_of(voxels_of(next_surfaces(clip), size_m), size_m)
    trails = held(clip[:4], True) - held(clip[6:], True) - held(clip, False)
    half = np.round(np.array([40, 40, 2]) / size_m)
    middle = np.round(clip[8].origin / size_m)
    box = np.stack(np.meshgrid(*map(np.arange, middle - half, middle + half)), axis=-1)
    return {
        "False-free": (surfaces, vt.State.FREE),
        "Ghosts": (centres_of(trails, size_m), vt.State.OCCUPIED),
        "Free volume": ((box.reshape(-1, 3) + 0.5) * size_m, vt.State.FREE),
        "Surfaces kept": (surfaces, vt.State.OCCUPIED),
    }


def rows():
    for size_m in (0.4, 0.2):
        counts = {}
        for clip in labelled_clips().values():
            mappers = [filled(mapper(size_m), clip[:9]) for mapper in (Voxtide, OctoMap)]
            for measure, (centres, state) in probes(clip, size_m).items():
                found = [np.count_nonzero(mapper.state_at(centres) == state) for mapper in mappers]
                counts[measure] = np.add(counts.get(measure, 0), [*found, len(centres)])
        for measure, (ours, peer, total) in counts.items():
            yield {
                "Voxel (m)": size_m,
                "Measure": measure,
                "Voxels": f"{total:,}",
                "voxtide": f"{ours / total:.1%}",
                "OctoMap": f"{peer / total:.1%}",
                "Ratio": f"{ours / peer:.2f}",
            }
