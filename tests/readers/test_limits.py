"""Input past a limit of docs/limits.md is refused before it is read."""

import os
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from voxtide import VoxtideError, open_log
from voxtide.readers import clouds, files, images, table
from voxtide.readers.argoverse2.feather import read_columns
from voxtide.readers.class_set import read_class_set
from voxtide.readers.folder.rig import read_rig


def assert_refused(read, path):
    tracemalloc.start()
    try:
        with pytest.raises(VoxtideError, match=rf"{path.name} .*the limit"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 2e7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "limit_mb", "read"),
    [
        *((f"scan{suffix}", 1000, clouds.read_cloud) for suffix in clouds.SUFFIXES),
        ("poses.npy", 1000, files.read_array),
        ("poses.txt", 256, table.read_table),
        ("rig.toml", 1, read_rig),
        ("classes.toml", 1, read_class_set),
        ("scan.feather", 256, lambda path: read_columns(path, {})),
    ],
)
def test_a_file_one_byte_too_large_is_not_read(tmp_path, name, limit_mb, read):
    (tmp_path / name).touch()
    os.truncate(tmp_path / name, limit_mb * 10**6 + 1)  # a hole, which takes no room
    assert_refused(read, tmp_path / name)


def test_too_many_lines_are_not_parsed(tmp_path):
    (tmp_path / "poses.txt").write_text("\n" * 5_000_001)
    assert_refused(table.read_table, tmp_path / "poses.txt")


def test_too_many_folders_are_named_as_the_reason_that_no_log_is_found(tmp_path):
    for number in range(5001):
        (tmp_path / str(number)).mkdir()
    with pytest.raises(VoxtideError, match="over 5,000 folders"):
        open_log(tmp_path)


def test_too_many_points_are_not_packed(tmp_path):
    columns = dict.fromkeys("xyz", np.broadcast_to(np.int8(1), 50_000_001))
    assert_refused(lambda path: clouds.cloud_from_fields(columns, str(path)), tmp_path / "a.npz")


def test_too_many_pixels_are_not_decoded(tmp_path):
    Image.new("L", (8, 8)).save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes().replace(b"\x08\0\x08\0\x08", b"\x08\x23\0\x23\0"))
    assert_refused(images.read_image, path)
