"""A damaged input gives a sound result or a message that names it, and nothing else.

After changing a parser, set VOXTIDE_FUZZ_ROUNDS to 20 or more for a longer run.
"""

import os
import random
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

import voxtide as vt
from tests.fuzz.damage import damaged
from tests.fuzz.samples import LABELS, LOGS, write
from voxtide.formats import open_labels
from voxtide.readers.class_set import read_class_set
from voxtide.readers.path_file import read_path

ROUNDS = int(os.environ.get("VOXTIDE_FUZZ_ROUNDS", "1"))


def assert_placed(pose):
    np.testing.assert_array_less(np.abs(pose), 1e13)
    assert np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max() < 0.05


def check_log(path):
    log = vt.open_log(path, poses="given")
    frames = list(log)
    assert frames
    for frame in frames:
        assert abs(frame.timestamp_ns) < 2**63
        assert_placed(frame.world_from_ego)
        for sweep in frame.sweeps:
            assert_placed(sweep.world_from_sensor)
            assert (sweep.points.dtype, sweep.points.shape[1:]) == (np.float32, (3,))
            for column in (sweep.intensity, sweep.classes, sweep.on_body):
                assert column is None or column.shape == (len(sweep.points),)
            assert sweep.classes is None or (sweep.classes < len(log.class_names)).all()
        for box in frame.boxes:
            assert_placed(box.world_from_box)
            assert all(0 <= side_m < 1e4 for side_m in box.size_m)
        for camera in frame.cameras:
            assert_placed(camera.world_from_camera)
            assert abs(camera.timestamp_ns) < 2**63
            assert camera.intrinsics.diagonal().min() > 0
            assert np.isfinite(np.linalg.inv(camera.intrinsics) @ camera.intrinsics).all()
            assert camera.distortion is None or np.isfinite(camera.distortion).all()
            assert camera.image().shape[2:] == (3,)
            assert all(read().ndim == 2 for read in (camera.mask, camera.depth) if read)
    return frames


def check_labels(path):
    labels = open_labels(path)
    for occupancy in map(labels.read, labels.entries):
        if occupancy.semantics is not None and labels.benchmark.class_names:
            ids = occupancy.semantics[occupancy.state == vt.State.OCCUPIED]
            assert ((ids >= 0) & (ids < len(labels.benchmark.class_names))).all()
        assert occupancy.flow_mps is None or not np.isinf(occupancy.flow_mps).any()


def check_path(path):
    assert np.abs(read_path(path)).max() < 1e10


def text(content, folder):
    return write(folder, {"file.txt": content}) / "file.txt"


CASES = {name: (make, check_log) for name, make in LOGS.items()}
CASES |= {name: (make, check_labels) for name, make in LABELS.items()}
CASES["path"] = partial(text, "x,y\n0,0\n1,0.5\n2,3\n"), check_path
CLASSES = 'ground = ["a1"]\ncustom = ["a1"]\n[classes]\na1 = []\nb2 = ["car", "bus"]\n'
CASES["classes"] = partial(text, CLASSES), read_class_set


@contextmanager
def one_damaged(files, seed):
    rng = random.Random(seed)
    (file,) = rng.choices(files, [1 if f.suffix == ".bin" else 5 for f in files])
    content = file.read_bytes()
    file.write_bytes(damaged(content, file.suffix, rng))
    yield file
    file.write_bytes(content)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", CASES)
def test_damage_gives_a_sound_result_or_names_the_input(tmp_path, name):
    make, check = CASES[name]
    check(path := make(tmp_path))
    files = sorted(file for file in tmp_path.rglob("*") if file.is_file())
    messages = []
    for seed in range(ROUNDS * (4 if name in LABELS else 8 + 4 * len(files))):
        with one_damaged(files, f"{name} {seed}"):
            try:
                check(path)
            except vt.VoxtideError as error:
                messages.append(str(error))
    assert messages
    names = str(tmp_path), f"{path.stem} has"  # a fault of a whole log gives the log's name
    assert [message for message in messages if not any(n in message for n in names)] == []
