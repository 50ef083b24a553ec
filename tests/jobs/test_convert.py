import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import voxtide as vt
from tests.view.scenes import ODD_GRID, odd
from voxtide.store.meta import Meta, write_meta


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "out/frames").mkdir(parents=True)
    write_meta(Meta(ODD_GRID, log_path=str(tmp_path / "log")), tmp_path / "out/meta.json")
    for x in range(3):
        vt.save_occupancy(odd((x, 0, 1)), tmp_path / f"out/frames/{x:06}.npz")
    return tmp_path / "out"


@pytest.mark.parametrize(("frame", "x"), [(None, 2), (0, 0), (-2, 1)])
def test_the_chosen_frame_is_written(stored, tmp_path, frame, x):
    vt.convert_output(stored, tmp_path / "new/map.YAML", frame=frame)
    assert np.argwhere(np.asarray(Image.open(tmp_path / "new/map.pgm")) == 0).tolist() == [[10, x]]


def test_an_mcap_holds_every_frame(stored, tmp_path):
    assert vt.convert_output(stored, tmp_path / "a.mcap").numbers == [0, 1, 2]


def test_neither_a_frame_nor_its_log_is_overwritten(stored, tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/0.ply").write_bytes(b"a scan")
    vt.save_occupancy(odd(), tmp_path / "frame.bt")
    for source, out in ((stored, "log/0.ply"), (tmp_path / "frame.bt", "frame.bt")):
        before = (tmp_path / out).read_bytes()
        with pytest.raises(vt.VoxtideError, match="part of the input"):
            vt.convert_output(source, tmp_path / out, overwrite=True)
        assert (tmp_path / out).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.ot", {}, "ending in .bt"),
        ("a.bt", {"frame": 7}, "no frame 7"),
        ("a.bt", {"free": True}, "--free is for .ply"),
        ("a.bt", {"coordinates": "ego"}, "grid or world"),
    ],
)
def test_a_bad_request_names_its_remedy(stored, tmp_path, name, options, message):
    with pytest.raises(vt.VoxtideError, match=message):
        vt.convert_output(stored, tmp_path / name, **options)
    assert not (tmp_path / name).exists()


def test_the_command_states_a_shift(tmp_path):
    grid = vt.GridSpec((0, 0, -1.93), 0.4, (7, 11, 5))
    vt.save_occupancy(vt.Occupancy(grid, odd().state), tmp_path / "a.npz")
    command = [sys.executable, "-m", "voxtide", "convert", "a.npz", "--out", "a.bt"]
    assert "true + (0.0, 0.0, -0.07) m" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_the_note_finds_the_road_on_solid_earth_as_the_map_does(tmp_path):
    vt.save_occupancy(vt.simulate("open-road", frames=1).truth(0), tmp_path / "truth.npz")
    note = vt.convert_output(tmp_path / "truth.npz", tmp_path / "map.yaml").note
    assert "Obstacles are 0.2 to 2 m above the road" in note
