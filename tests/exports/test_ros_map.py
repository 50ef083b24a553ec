from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import voxtide as vt
from tests.view.scenes import odd
from voxtide.core.poses import make_pose

yaml = pytest.importorskip("yaml")


def load(path):
    """Return the YAML and the (X, Y) values, by map_server's rules."""
    keys = yaml.safe_load(path.read_bytes())
    grey = np.asarray(Image.open(path.parent / keys["image"]))[::-1].T.astype(int)
    if keys["mode"] == "raw":
        return keys, np.where(grey > 100, -1, grey)
    p = (255 - grey) / 255
    return keys, np.select([p > keys["occupied_thresh"], p < keys["free_thresh"]], [100, 0], -1)


def test_an_odd_grid_loads_with_its_cells_and_pose(tmp_path):
    pose = make_pose((5e6, 20, 3), yaw_rad=np.pi / 2)
    occupancy = replace(odd((5, 2, 1), unobserved=[(1, 9)]), world_from_grid=pose)
    vt.write_ros_map(occupancy, tmp_path / "map.pgm")
    keys, values = load(tmp_path / "map.yaml")
    assert values.shape == (7, 11) and np.count_nonzero(values) == 2
    assert (values[5, 2], values[1, 9]) == (100, -1)
    assert keys["origin"] == pytest.approx([5e6 + 4, 19, np.pi / 2], abs=1e-6)
    assert keys["resolution"] == 0.5


def test_costs_and_tiny_numbers_survive(tmp_path):
    costs = np.arange(-1, 101).reshape(6, 17)
    vt.write_ros_map(vt.Raster(costs, 0.1, (1e-5, 0, 0)), tmp_path / "map.yaml")
    keys, values = load(tmp_path / "map.yaml")
    assert (values == costs).all() and keys["origin"] == [1e-5, 0, 0]


@pytest.mark.parametrize("stem", ["a: b #c", '!x "y" \\', "*Köln\n😀\x85", "[1]"])
def test_a_file_name_stays_text(tmp_path, stem):
    vt.write_ros_map(odd((5, 2, 1)), tmp_path / f"{stem}.yaml")
    assert load(tmp_path / f"{stem}.yaml")[0]["image"] == f"{stem}.pgm"


@pytest.mark.parametrize("written", [True, False])
@pytest.mark.parametrize(("named", "other"), [("m.yaml", "m.pgm"), ("m.pgm", "m.yaml")])
def test_a_foreign_or_retouched_sibling_is_replaced_only_if_asked(tmp_path, named, other, written):
    for _ in range(2 * written):
        vt.write_ros_map(odd((5, 2, 1)), tmp_path / named)
    with (tmp_path / other).open("ab") as file:
        file.write(b"# mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(vt.VoxtideError, match="--overwrite"):
        vt.write_ros_map(odd((1, 1, 1)), tmp_path / named)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    vt.write_ros_map(odd((1, 1, 1)), tmp_path / named, overwrite=True)
    assert load(tmp_path / "m.yaml")[1][1, 1] == 100


def test_a_run_that_stopped_between_the_two_files_is_finished(tmp_path):
    text, _ = vt.write_ros_map(odd((5, 2, 1)), tmp_path / "map.yaml")
    whole = text.read_bytes()
    text.unlink()
    vt.write_ros_map(odd((5, 2, 1)), text)
    assert text.read_bytes() == whole
