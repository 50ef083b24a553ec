"""Median milliseconds for `Mapper.insert`, default model, against DUFOMap.

Each mapper maps each clip three times, in turns, and its best median counts.
"""

from benchmarks.data import KITTI_DRIVE, labelled_clips, scans
from benchmarks.mappers import DufoMap, Voxtide, median_ms
from benchmarks.measure import alone


def best_ms(threads):
    """Return (ours, DUFOMap's) by voxel size and log. DUFOMap's threads are set once a process."""
    clips, results = {**labelled_clips(), "KITTI raw 0005": scans(KITTI_DRIVE)}, {}
    for size_m in (0.4, 0.2, 0.1):
        for name, clip in clips.items():
            runs = [
                [median_ms(mapper(size_m, threads=threads), clip) for mapper in (Voxtide, DufoMap)]
                for _ in range(3)
            ]
            results[size_m, name] = tuple(map(min, zip(*runs, strict=True)))
    return results


def rows():
    results = {threads: alone(best_ms, threads) for threads in (2, 1)}
    for size_m, name in results[1]:
        row = {"Voxel (m)": size_m, "Log": name}
        for threads, result in results.items():
            ours, peer = result[size_m, name]
            row[f"DUFOMap, {threads} thr."] = f"{peer:.1f}"
            row[f"voxtide, {threads} thr."] = f"{ours:.1f} ({peer / ours:.1f}x)"
        yield row
