"""Median milliseconds for `Mapper.insert`, default model, against DUFOMap.

Each mapper maps each clip three times, in turns, and its best median counts.
"""

from benchmarks.data import KITTI_DRIVE, labelled_clips, scans
from benchmarks.mappers import DufoMap, Voxtide, median_ms


def rows():
    clips = {**labelled_clips(), "KITTI raw 0005": scans(KITTI_DRIVE)}
    for voxel_size_m in (0.4, 0.2, 0.1):
        for name, clip in clips.items():
            row = {"Voxel (m)": voxel_size_m, "Log": name}
            for threads in (2, 1):
                runs = [
                    [median_ms(m(voxel_size_m, threads=threads), clip) for m in (Voxtide, DufoMap)]
                    for _ in range(3)
                ]
                ours, peer = map(min, zip(*runs, strict=True))
                row[f"voxtide, {threads} thr."] = f"{ours:.1f}"
                row[f"DUFOMap, {threads} thr."] = f"{peer:.1f}"
                row[f"Faster, {threads} thr."] = f"{peer / ours:.1f}x"
            yield row
