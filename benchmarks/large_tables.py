"""Open one scene of generated nuScenes-sized tables and read a frame, in a new process.

The tables take 2.5 GB of temporary disk, and the devkit needs many GB of memory.
VOXTIDE_TABLE_SCENES makes them smaller than the 850 scenes of trainval.
"""

import hashlib
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import msgspec
import numpy as np
from PIL import Image

from benchmarks.devkits import NOT_MEASURED, NUSCENES_PYTHON

SCENES = int(os.environ.get("VOXTIDE_TABLE_SCENES", 850))
SAMPLES, TRACKS, TRACK_SAMPLES = 40, 76, 19
VERSION = "v1.0-trainval"
FILES_PER_SAMPLE = {
    "LIDAR_TOP": 10,
    **{f"CAM_{index}": 6 for index in range(6)},
    **{f"RADAR_{index}": 7 if index < 3 else 6 for index in range(5)},
}
MODALITY = {"LID": "lidar", "CAM": "camera", "RAD": "radar"}

OURS = """
import voxtide
log = voxtide.open_log(root, scene=scene, poses="given")
boxes = log[15].boxes
start = perf_counter()
voxtide.open_log(root, scene="scene-0000", poses="given")
"""
DEVKIT = f"""
from nuscenes import NuScenes
tables = NuScenes("{VERSION}", root, verbose=False)
first = next(row for row in tables.scene if row["name"] == scene)["first_sample_token"]
token = tables.get("sample", first)["data"]["LIDAR_TOP"]
for _ in range(15):
    token = tables.get("sample_data", token)["next"]
boxes = tables.get_boxes(token)
start = perf_counter()
"""
PROGRAM = """
import json, re, sys
from time import perf_counter
root, scene = sys.argv[1:]
{}
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([perf_counter() - start, int(peak_kb) / 1024, len(boxes)]))
"""


def token(*parts):
    return hashlib.md5(repr(parts).encode()).hexdigest()


def chain(rows):
    tokens = ["", *(row["token"] for row in rows), ""]
    return [row | {"prev": tokens[i], "next": tokens[i + 2]} for i, row in enumerate(rows)]


def place(rng, digits=17):
    x, y, *rotation = rng.random(6).tolist()
    translation_m = [round(x * 2e3, digits), round(y * 2e3, digits), 0.0]
    return {"translation": translation_m, "rotation": rotation}


def sensor_rows(scene, channel, samples, rng):
    """Yield the tables and rows of one sensor in one scene."""
    step, mount, rows = FILES_PER_SAMPLE[channel], token(scene, channel), []
    lens = np.eye(3).tolist() if channel.startswith("CAM") else []
    row = {"token": mount, "sensor_token": token(channel), "camera_intrinsic": lens}
    yield "calibrated_sensor", [row | {"translation": [1, 0, 1.8], "rotation": [1, 0, 0, 0]}]
    for index in range((SAMPLES - 1) * step + 1):
        name, is_key = token(scene, channel, index), index % step == 0
        time_us = samples[0]["timestamp"] + index * 500_000 // step
        file = f"n015-2018-07-24-11-22-45+0800__{channel}__{time_us}.pcd.bin"
        yield "ego_pose", [{"token": name, "timestamp": time_us} | place(rng)]
        rows.append(
            {"token": name, "sample_token": samples[-(-index // step)]["token"]}
            | {"ego_pose_token": name, "calibrated_sensor_token": mount, "timestamp": time_us}
            | {"fileformat": "pcd", "is_key_frame": is_key, "height": 0, "width": 0}
            | {"filename": f"{'samples' if is_key else 'sweeps'}/{channel}/{file}"}
        )
    yield "sample_data", chain(rows)


def scene_rows(scene, rng):
    """Yield the tables and rows of one scene."""
    start_us, name = 1532402927647951 + scene * 10**8, token(scene)
    samples = [
        {"token": token(scene, i), "timestamp": start_us + i * 500_000, "scene_token": name}
        for i in range(SAMPLES)
    ]
    row = {"token": name, "name": f"scene-{scene:04d}", "log_token": "log"}
    yield "scene", [row | {"first_sample_token": samples[0]["token"]}]
    yield "sample", chain(samples)
    for channel in FILES_PER_SAMPLE:
        yield from sensor_rows(scene, channel, samples, rng)
    for track in range(TRACKS):
        instance = token(scene, "track", track)
        rows = [
            {"token": token(instance, sample["token"]), "sample_token": sample["token"]}
            | {"instance_token": instance, "visibility_token": "4", "attribute_tokens": [name]}
            | {"size": [1.912, 4.623, 1.734], "num_lidar_pts": 12, "num_radar_pts": 0}
            | place(rng, 3)
            for sample in samples[track % (SAMPLES - TRACK_SAMPLES) :][:TRACK_SAMPLES]
        ]
        yield "instance", [{"token": instance, "category_token": "car"}]
        yield "sample_annotation", chain(rows)


def fixed_rows():
    sensors = [
        {"token": token(channel), "channel": channel, "modality": MODALITY[channel[:3]]}
        for channel in FILES_PER_SAMPLE
    ]
    return {
        "sensor": sensors,
        "category": [{"token": "car", "name": "vehicle.car"}],
        "log": [{"token": "log"}],
        "map": [{"token": "map", "log_tokens": ["log"], "filename": "map.png"}],
        "attribute": [],
        "visibility": [],
    }


def write_data_set(root, indented, scanned):
    """Write the tables, and the scans of the scenes in `scanned`. Return the rows in each table."""
    (root / VERSION).mkdir()
    Image.new("L", (8, 8)).save(root / "map.png")
    counts, rng = defaultdict(int), np.random.default_rng(0)
    scan = rng.uniform(-1, 1, (500, 5)) * (50, 50, 2, 0, 0)
    for scene in range(SCENES):
        tables = defaultdict(list, {} if scene else fixed_rows())
        for table, rows in scene_rows(scene, rng):
            tables[table] += rows
        for table, rows in tables.items():
            text = msgspec.json.encode(rows)
            if indented:  # as the real files are: a line for each value, with no margin
                text = msgspec.json.format(text, indent=1)
                text = b"\n".join(map(bytes.lstrip, text.split(b"\n")))
            with (root / VERSION / f"{table}.json").open("ab") as file:
                file.write((b"," if scene else b"[") + text[1:-1].rstrip())
            counts[table] += len(rows)
        for row in tables["sample_data"] if scene in scanned else ():
            if "LIDAR" in row["filename"]:
                (root / row["filename"]).parent.mkdir(parents=True, exist_ok=True)
                scan.astype("<f4").tofile(root / row["filename"])
    for table in counts:
        with (root / VERSION / f"{table}.json").open("ab") as file:
            file.write(b"]")
    return counts


def measure(python, program, root, scene):
    """Return the seconds for the first scene and for another, peak megabytes, and boxes found."""
    start = perf_counter()
    output = subprocess.check_output([python, "-c", PROGRAM.format(program), root, scene])
    another_s, peak_mb, boxes = json.loads(output)
    return perf_counter() - start - another_s, another_s, peak_mb, boxes


def rows():
    for layout in ("indented", "compact"):
        with TemporaryDirectory() as root:
            counts = write_data_set(Path(root), layout == "indented", (0, SCENES // 2))
            size = sum(path.stat().st_size for path in Path(root, VERSION).iterdir())
            scene = f"scene-{SCENES // 2:04d}"
            first_s, another_s, peak_mb, boxes = measure(sys.executable, OURS, root, scene)
            peer = measure(NUSCENES_PYTHON, DEVKIT, root, scene) if NUSCENES_PYTHON else None
        if peer and peer[3] != boxes:
            raise AssertionError(f"the devkit finds {peer[3]} boxes, and voxtide {boxes}")
        yield {
            "Tables": f"{layout}, {size / 1e9:.2f} GB",
            "sample_data rows": f"{counts['sample_data']:,}",
            "Annotations": f"{counts['sample_annotation']:,}",
            "Seconds": f"{first_s:.2f}",
            "Devkit's seconds": f"{peer[0]:.1f}" if peer else NOT_MEASURED,
            "Peak MB": f"{peak_mb:.0f}",
            "Devkit's MB": f"{peer[2]:.0f}" if peer else NOT_MEASURED,
            "Seconds for another scene": f"{another_s:.2f}",
        }
