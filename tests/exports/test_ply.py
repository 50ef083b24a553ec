from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.view.scenes import ODD_GRID, noise, odd, street
from voxtide.core.poses import make_pose

trimesh = pytest.importorskip("trimesh")


def properties(path):
    return trimesh.load(path).metadata["_ply_raw"]["vertex"]["data"]


def test_all_three_states_of_an_odd_grid_come_back(tmp_path):
    occupancy = noise(ODD_GRID, 0)
    vt.write_ply(occupancy, tmp_path / "a.ply", free=True)
    state = np.zeros(ODD_GRID.shape, np.uint8)
    cells, _ = ODD_GRID.locate(trimesh.load(tmp_path / "a.ply").vertices)
    state[tuple(cells.T)] = properties(tmp_path / "a.ply")["state"]
    assert (state == occupancy.state).all()


@pytest.mark.parametrize(
    ("coordinates", "expected"),
    [("world", (5e6 + 2.751, 21.75, 30.25, 30.125)), ("grid", (1.75, -2.75, 0.25, 0.125))],
)
def test_a_voxel_keeps_its_millimetres_class_and_top(tmp_path, coordinates, expected):
    occupancy = replace(
        odd((5, 2, 1)),
        world_from_grid=make_pose((5e6 + 0.001, 20, 30), yaw_rad=np.pi / 2),
        semantics=np.full(ODD_GRID.shape, 1, np.uint8),
        top_m=np.full(ODD_GRID.shape, 0.125, np.float32),
    )
    names = ("x\nend_header\n", "Fußgänger element")
    vt.write_ply(occupancy, tmp_path / "a.ply", coordinates=coordinates, class_names=names)
    (row,) = properties(tmp_path / "a.ply")
    assert [row[name] for name in ("x", "y", "z", "top")] == pytest.approx(expected, abs=1e-5)
    assert row["class"] == 1


def test_the_road_is_grey_and_an_obstacle_warm(tmp_path):
    vt.write_ply(street(boxes=[(4, 6, 2, 4, 1.0)]), tmp_path / "a.ply")
    cloud = trimesh.load(tmp_path / "a.ply")
    warm = cloud.colors[:, 0] > cloud.colors[:, 2]
    assert warm[cloud.vertices[:, 2] > -1.5].all() and warm.sum() <= 25 * 4
