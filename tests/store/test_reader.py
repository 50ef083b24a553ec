import json
import shutil

import numpy as np
import pytest

import voxtide as vt
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output

GRID = {"lower_m": [-1.3, 2.1, -0.7], "voxel_size_m": 0.3, "shape": [7, 11, 5]}


@pytest.fixture
def foreign(tmp_path, make_occupancy):
    """A folder written with plain NumPy and JSON, holding no more than the format demands."""
    (tmp_path / "frames").mkdir()
    (tmp_path / "meta.json").write_text(json.dumps({"format_version": 1, "grid": GRID}))
    for number in (0, 2, 10):
        np.savez(
            tmp_path / "frames" / f"{number:06d}.npz",
            state=make_occupancy(number).state,
            world_from_grid=np.eye(4),
            timestamp_ns=np.int64(number),
        )
    return tmp_path


def test_another_programs_minimal_folder_opens(foreign, grid, make_occupancy):
    output = vt.open_output(foreign)
    assert output.numbers == output.timestamps_ns() == [0, 2, 10]
    assert [occupancy.timestamp_ns for occupancy in output[1:]] == [2, 10]
    assert output[-1].grid == grid
    np.testing.assert_array_equal(output[-1].state, make_occupancy(10).state)


def test_a_bare_frame_takes_its_grid_from_its_folder_or_says_it_has_none(foreign, grid):
    assert vt.open_output(foreign / "frames/000002.npz")[0].grid == grid
    with pytest.raises(vt.VoxtideError, match="where its grid lies"):
        vt.open_output(shutil.copy(foreign / "frames/000002.npz", foreign / "copy.npz"))


def test_frames_are_read_only_when_asked_for(foreign):
    (foreign / "frames/000002.npz").write_bytes(b"rubbish")
    output = vt.open_output(foreign)
    assert output[2].timestamp_ns == 10
    with pytest.raises(vt.VoxtideError, match=r"000002\.npz"):
        output[1]


def test_our_folder_comes_back_and_its_frames_open_away_from_it(tmp_path, grid, make_occupancy):
    meta = Meta(grid, ("road", "café"), "map", {"keep_all": True}, "n", "/log", "credit", 1)
    with write_output(tmp_path / "out", meta) as writer:
        writer.append(make_occupancy(0))
    assert json.loads((tmp_path / "out/meta.json").read_text())["grid"] == GRID
    assert vt.open_output(tmp_path / "out").meta == meta
    (alone,) = vt.open_output(shutil.copy(tmp_path / "out/frames/000000.npz", tmp_path / "a.npz"))
    assert alone.grid == grid
    np.testing.assert_array_equal(alone.state, make_occupancy(0).state)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps({"format_version": 2}), "Upgrade voxtide"),
        (json.dumps({"format_version": 1}), "lacks 'grid'"),
        (json.dumps({"format_version": 1, "grid": GRID | {"shape": [7, 11]}}), "shape is"),
        (json.dumps({"format_version": 1, "grid": GRID | {"lower_m": None}}), "does not describe"),
        ("[]", "does not describe"),
        ('{"format_version": 1, "gr', "does not describe"),
        ("[" * 100_000, "does not describe"),
        (" " * 2_000_000, "over 1 MB"),
    ],
    ids=range(8),
)
def test_a_bad_meta_file_is_refused_with_its_cause(foreign, text, cause):
    (foreign / "meta.json").write_text(text)
    with pytest.raises(vt.VoxtideError, match=rf"meta\.json.*{cause}"):
        vt.open_output(foreign)
