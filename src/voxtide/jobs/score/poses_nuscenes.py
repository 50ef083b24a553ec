"""The poses of key frames in the nuScenes tables, for many scenes in a few passes."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath

import numpy as np

from voxtide.core.benchmarks import Benchmark
from voxtide.jobs.score.track import Place, Track
from voxtide.readers.nuscenes.records import Sample, SampleData
from voxtide.readers.nuscenes.tables import Capture, Tables

_SCENES_AT_ONCE = 25  # a pass has a fixed cost, and each scene's rows take 2 MB


def table_places(folder: Path, names: Collection[str], benchmark: Benchmark) -> dict[str, Place]:
    """Return every key frame of the scenes that hold `names`, named as `benchmark` names them."""
    tables = Tables(folder)
    scenes = sorted(
        {sample.scene_token for sample in _samples(tables, names, benchmark)} & set(tables.scenes)
    )
    places: dict[str, Place] = {}
    for start in range(0, len(scenes), _SCENES_AT_ONCE):
        for token, scans in _by_scene(tables, scenes[start : start + _SCENES_AT_ONCE]).items():
            track = _track(scans, benchmark, tables.scenes[token].name)
            places |= {_name(s.row, benchmark): Place(track, k) for k, s in enumerate(scans)}
    return places


def _name(scan: SampleData, benchmark: Benchmark) -> str:
    if benchmark.name == "surroundocc":
        return PurePosixPath(scan.filename).name.removesuffix(".pcd.bin")
    return scan.token if benchmark.name == "openoccupancy" else scan.sample_token or ""


def _samples(tables: Tables, names: Collection[str], benchmark: Benchmark) -> list[Sample]:
    if benchmark.frame == "lidar":
        key = "filename" if benchmark.name == "surroundocc" else "token"
        values = (
            [f"samples/LIDAR_TOP/{name}.pcd.bin" for name in names] if key == "filename" else names
        )
        scans = tables.select("sample_data", SampleData, key, values)
        names = [scan.sample_token or "" for scan in scans]
    return tables.select("sample", Sample, "token", names)


def _by_scene(tables: Tables, scenes: Collection[str]) -> dict[str, list[Capture]]:
    scene_of = {
        s.token: s.scene_token for s in tables.select("sample", Sample, "scene_token", scenes)
    }
    found = defaultdict(list)
    for scan in tables.key_scans_of(scene_of):
        found[scene_of[scan.row.sample_token or ""]].append(scan)
    return found


def _track(scans: list[Capture], benchmark: Benchmark, scene: str) -> Track:
    poses = np.array([scan.world_from_ego for scan in scans])
    mounts = np.array([scan.ego_from_sensor for scan in scans])
    times_ns = np.array([scan.timestamp_ns for scan in scans], np.int64)
    if benchmark.frame == "lidar":
        return Track(poses @ mounts, times_ns, scene=scene)
    return Track(poses, times_ns, mounts[:, :3, 3], scene)
