"""Reading a map into a grid, against brute force over the voxels that `state_at` gives."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import voxtide as vt
from tests.mapping.scenes import (
    ALL_ROUND,
    FREE,
    OCCUPIED,
    ROAD,
    UNOBSERVED,
    Lidar,
    centres,
    room,
    voxels_of,
)
from tests.solids import Cuboid
from voxtide.core.frame import Frame, Sweep
from voxtide.core.poses import invert, make_pose, pad_poses, transform

SIZE_M = 0.2
SENSOR = (0.3, -0.2, 0.1)
HALL = [*room((-4.1, 4.3), (-3.7, 4.5), (-2.5, 9.1)), Cuboid((1.1, 1.9), (0.3, 1.1), (-3, 7))]
RETURNS = Lidar(150, (-90, 90), 1.2).scan(HALL, SENSOR)
ROTATIONS = {
    "level": make_pose(),
    "turned": make_pose(yaw_rad=0.6),
    "barely tilted": make_pose(yaw_rad=-2.0, pitch_rad=0.02, roll_rad=-1e-9),
    "quarter turn": make_pose(yaw_rad=np.pi / 2),
    "on its side": make_pose(pitch_rad=np.pi / 2),
    "upside down": make_pose(roll_rad=np.pi, yaw_rad=0.3),
    **{f"random {i}": pad_poses(Rotation.random(random_state=i).as_matrix()) for i in range(3)},
}
models = pytest.mark.parametrize("model", ["safe", "octomap"])


@cache
def hall(model):
    mapper = vt.Mapper(SIZE_M, 20, model)
    mapper.insert(RETURNS, SENSOR, 0)
    return mapper


def overlapped_states(mapper, grid, world_from_grid):
    """Return (cells, M): the states of all the voxels in the box around each cell."""
    offsets = np.array(list(product((-0.5, 0.5), repeat=3))) * grid.voxel_size_m
    corners = transform(world_from_grid, centres(grid)[:, None] + offsets)
    low = voxels_of(corners.min(axis=1) + 1e-6 * SIZE_M, SIZE_M)
    high = voxels_of(corners.max(axis=1) - 1e-6 * SIZE_M, SIZE_M)
    steps = product(range((high - low).max() + 1), repeat=3)
    return np.transpose(
        [mapper.state_at((np.minimum(low + s, high) + 0.5) * SIZE_M) for s in steps]
    )


@models
@pytest.mark.parametrize("cell_m", [0.07, 0.2, 0.45])
@pytest.mark.parametrize("rotation", ROTATIONS)
def test_a_cell_is_free_exactly_if_all_the_voxels_around_it_are(model, cell_m, rotation):
    grid = vt.GridSpec(np.multiply((-4.3, -6.1, -11.7), cell_m), cell_m, (9, 13, 23))
    for position in (0.9, 0.4, -0.7), (0.7, -0.1, 6.3):  # the second spans two layers of tiles
        pose = make_pose(position) @ ROTATIONS[rotation]
        state = hall(model).occupancy(grid, pose).state.ravel()
        voxels = overlapped_states(hall(model), grid, pose)
        assert (state == FREE).any()
        np.testing.assert_array_equal(state == FREE, (voxels == FREE).all(axis=1))
        assert (voxels[state == OCCUPIED] == OCCUPIED).any(axis=1).all()


@models
@pytest.mark.parametrize("rotation", ["level", "quarter turn", "on its side"])
@pytest.mark.parametrize("shape", [(7, 11, 5), (40, 37, 150)])
def test_an_off_centre_grid_on_the_lattice_holds_what_state_at_gives(model, rotation, shape):
    grid = vt.GridSpec((-0.6, -0.8, -0.4), SIZE_M, shape)
    pose = make_pose((1.2, 0.4, 0)) @ ROTATIONS[rotation]
    state = hall(model).occupancy(grid, pose).state.ravel()
    assert len(np.unique(state)) == 3
    np.testing.assert_array_equal(state, hall(model).state_at(transform(pose, centres(grid))))


@pytest.mark.parametrize("cell_m", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("rotation", ["turned", "barely tilted", "upside down", "random 0"])
def test_occupied_cells_are_those_with_a_return_and_top_m_is_the_highest(cell_m, rotation):
    grid = vt.GridSpec((-5, -4.5, -3), cell_m, [round(m / cell_m) for m in (8, 10, 6)])
    pose = make_pose((0.13, 0.27, 0.31)) @ ROTATIONS[rotation]
    occupancy = hall("safe").occupancy(grid, pose)
    points = transform(invert(pose), RETURNS)
    cells, inside = grid.locate(points)
    top_m = np.full(grid.shape, np.nan)
    np.fmax.at(top_m, tuple(cells.T), points[inside, 2])

    expected = np.isfinite(top_m)
    assert (occupancy.state[expected] == OCCUPIED).all()
    # Remembered returns are rounded to 1/512 of a voxel, which moves a few across a face.
    assert (occupancy.state == OCCUPIED).sum() < 1.01 * expected.sum()
    assert np.mean(abs(occupancy.top_m - top_m)[expected] < 1e-3) > 0.99
    np.testing.assert_array_equal(np.isfinite(occupancy.top_m), occupancy.state == OCCUPIED)


@pytest.mark.parametrize("size_m", [0.2, 0.4])
def test_every_return_of_every_lidar_of_the_latest_frame_is_occupied(size_m):
    scene = [ROAD, Cuboid((6, 9), (2, 4), (0, 2)), Cuboid((-30, 30), (-9, -8), (0, 6))]
    mapper, grid = vt.Mapper(size_m), vt.GridSpec.around_ego(size_m, half_width_m=15)
    for i in range(4):
        ego = make_pose((0.7 * i, 0.1 * i, 0), yaw_rad=0.3 * i + 0.2, pitch_rad=0.05, roll_rad=0.03)
        sweeps = []
        for mount in make_pose((1, 0, 1.8)), make_pose((-1, 0.8, 1), roll_rad=0.5):
            pose = ego @ mount
            points = ALL_ROUND.scan(scene, pose[:3, 3], i, pose[:3, :3])
            sweeps.append(Sweep(np.float32(transform(invert(pose), points)), pose, i * 10**8))
        mapper.update(Frame(i * 10**8, ego, tuple(sweeps)))
        state = mapper.occupancy(grid, ego).state
        for sweep in sweeps:
            cells, _ = grid.locate(transform(invert(ego), sweep.points_world()))
            assert len(cells) > 1000
            assert (state[tuple(cells.T)] == OCCUPIED).all()


@models
def test_cells_are_half_open_also_at_negative_coordinates_and_the_grids_edge(model):
    mapper = vt.Mapper(0.25, sensor_model=model)
    mapper.insert([[-2, -1, -0.25], [-1.01, -0.01, 0], [2, 1, 0]], (0.1, 0.1, 3), 0)
    state = mapper.occupancy(vt.GridSpec((-2, -1, -0.5), 0.25, (16, 9, 4))).state
    assert np.argwhere(state == OCCUPIED).tolist() == [[0, 0, 1], [3, 3, 2]]
    assert mapper.state_at([[2.2, 1.2, 0.2], [-1.8, -0.8, -0.05]]).tolist() == [OCCUPIED] * 2
    assert OCCUPIED not in mapper.state_at([[1.99, 1, 0], [-2.01, -1, -0.25], [-2, -1, -0.26]])


@models
def test_a_return_a_rounding_error_under_a_face_is_in_the_voxel_below(model):
    mapper = vt.Mapper(0.2, sensor_model=model)
    points = [[3.1, 0.1, -1e-17], [-1e-17, 3.1, 0.1], [2.1, np.nextafter(1, 0), 0.1]]
    mapper.insert(points, (0.1, 0.1, 1.8), 0)
    assert (mapper.state_at(points) == OCCUPIED).all()
    assert OCCUPIED not in mapper.state_at(np.add(points, 0.01))


@models
def test_an_empty_map_and_far_places_are_unobserved(model):
    grid = vt.GridSpec((-1, -1, -1), 0.2, (7, 11, 5))
    empty = vt.Mapper(sensor_model=model)
    assert not empty.occupancy(grid).state.any()
    assert empty.state_at([[0, 0, 0]]).tolist() == [UNOBSERVED]
    assert empty.state_at([]).shape == (0,)
    # Powers of two are where a packed key would wrap round onto the hall.
    for far in (np.eye(3)[:, None] * SIZE_M * 2.0 ** np.arange(8, 46)[:, None]).reshape(-1, 3):
        assert not hall(model).state_at([far, -far]).any()
        assert not hall(model).occupancy(grid, make_pose(far)).state.any()
    assert not hall(model).state_at([[np.nan, 0, 0], [0, np.inf, 0], [0, 0, -1e300]]).any()
