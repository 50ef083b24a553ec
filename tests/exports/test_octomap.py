from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.view.scenes import ODD_GRID, noise, street
from voxtide.core.poses import invert, make_pose, transform

octomap = pytest.importorskip("octomap")


def read(path):
    tree = octomap.OcTree(1.0)
    assert tree.readBinary(bytes(path))
    return tree


def states(tree, points):
    return tree.getLabels(np.ascontiguousarray(points.reshape(-1, 3))) + 1


def centres(grid, margin=0):
    cells = np.indices(np.add(grid.shape, 2 * margin)) - margin
    return grid.centres_m(np.moveaxis(cells, 0, -1)).reshape(-1, 3)


def test_one_voxel_gives_the_hand_computed_bytes(tmp_path):
    vt.write_octomap(vt.Occupancy(vt.GridSpec((0, 0, 0), 1, (1, 1, 1)), [[[2]]]), tmp_path / "a.bt")
    nodes = b"\x00\xc0" + b"\x03\x00" * 14 + b"\x02\x00"
    assert (tmp_path / "a.bt").read_bytes().endswith(b"size 17\nres 1.0\ndata\n" + nodes)


@pytest.mark.parametrize(
    ("lower_m", "size_m", "resolution_m", "shift_m"),
    [
        (ODD_GRID.lower_m, 0.5, 0.5, (0, 0, 0)),
        ((-1.2, 0.8, -1), 0.4, 0.2, (0, 0, 0)),
        ((-1.2, 0.8, -1.93), 0.4, 0.4, (0, 0, -0.07)),
        ((0.25, 0.1, 0), 0.5, 0.25, (0, -0.1, 0)),
        ((5e6, -3, 0), 0.5, 0.5, (-5e6 - 1.5, 0, 0)),
    ],
)
def test_octomap_finds_the_same_voxels_and_any_shift_is_stated(
    tmp_path, lower_m, size_m, resolution_m, shift_m
):
    occupancy, path = noise(vt.GridSpec(lower_m, size_m, (7, 11, 5)), 0), tmp_path / "a.bt"
    placement = vt.write_octomap(occupancy, path)
    assert placement.shift_m == pytest.approx(shift_m)
    assert (b"file = true + (" in path.read_bytes()) == any(shift_m)
    tree = read(path)
    assert tree.getResolution() == resolution_m
    for offset in (-0.45 * size_m, 0.45 * size_m):
        found = states(tree, centres(occupancy.grid, 1) + shift_m + offset)
        assert (found == np.pad(occupancy.state, 1).ravel()).all()


def test_the_tree_is_merged_into_octomaps_own_bytes(tmp_path):
    occupancy = street(vt.GridSpec((-8, -6, -2), 0.5, (40, 23, 20)), boxes=[(0, 4, 0, 4, 5)])
    vt.write_octomap(occupancy, tmp_path / "ours.bt")
    tree = octomap.OcTree(0.5)
    for state in (vt.State.FREE, vt.State.OCCUPIED):
        points = occupancy.grid.centres_m(np.argwhere(occupancy.state == state))
        tree.updateNodes(points, state == vt.State.OCCUPIED)
    tree.writeBinary(bytes(tmp_path / "peer.bt"))
    ours, peer = ((tmp_path / f"{n}.bt").read_bytes().split(b"\nid ", 1) for n in ("ours", "peer"))
    assert ours[1] == peer[1]


def test_an_unobserved_grid_is_an_empty_tree(tmp_path):
    vt.write_octomap(vt.Occupancy(ODD_GRID, np.zeros(ODD_GRID.shape, int)), tmp_path / "a.bt")
    assert read(tmp_path / "a.bt").size() == 0


@pytest.mark.parametrize("position_m", [(3.1, -7.3, 0.2), (5e6, 4e5, 30)])
def test_the_worlds_frame_loses_no_obstacle_and_invents_no_free_space(tmp_path, position_m):
    random, grid = np.random.default_rng(0), replace(ODD_GRID, shape=(17, 21, 15))
    pose = make_pose(position_m, roll_rad=0.1, pitch_rad=-0.2, yaw_rad=0.7)
    occupancy = vt.Occupancy(grid, random.choice(3, grid.shape, p=(0.02, 0.96, 0.02)), pose)
    shift_m = vt.write_octomap(occupancy, tmp_path / "a.bt", coordinates="world").shift_m
    points = transform(pose, random.uniform((-2, -5, -2), (9, 8, 8), (100_000, 3)))
    cells, inside = grid.locate(transform(invert(pose), points))
    truth = np.zeros(len(points), int)
    truth[inside] = occupancy.state[tuple(cells.T)]
    found = states(read(tmp_path / "a.bt"), points + shift_m)
    assert (found[truth == 2] == 2).all() and (truth[found == 1] == 1).all()
    assert (found == 1).sum() > 0.3 * (truth == 1).sum()


def test_a_quarter_turn_into_the_world_is_exact(tmp_path):
    pose = make_pose((10, -2.5, 1), yaw_rad=np.pi / 2)
    occupancy = replace(noise(ODD_GRID, 1), world_from_grid=pose)
    vt.write_octomap(occupancy, tmp_path / "a.bt", coordinates="world")
    found = states(read(tmp_path / "a.bt"), transform(pose, centres(ODD_GRID, 1)))
    assert (found == np.pad(occupancy.state, 1).ravel()).all()


def test_a_mapper_read_on_its_own_lattice_is_written_voxel_for_voxel(tmp_path):
    mapper, grid = vt.Mapper(0.2, 8.0), vt.GridSpec((-6, -6, -6), 0.2, (60, 60, 60))
    rays = np.random.default_rng(0).normal(size=(20_000, 3))
    mapper.insert(5 * rays / np.linalg.norm(rays, axis=1, keepdims=True), (0.1, 0.1, 0.1), 0)
    vt.write_octomap(mapper.occupancy(grid), tmp_path / "a.bt")
    found = states(read(tmp_path / "a.bt"), centres(grid))
    assert (found == mapper.state_at(centres(grid))).all() and set(found) == {0, 1, 2}
