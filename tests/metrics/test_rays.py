import numpy as np
import pytest

from tests.metrics import plain_scores as plain
from voxtide.core.benchmarks import OCC3D
from voxtide.core.grid import GridSpec
from voxtide.kernels.fans import solid_of
from voxtide.metrics.rays import cast_from, choose_origins, directions


def cast(solid, origin_m, grid):
    """Return voxels and metres in the order of the plain caster: pitch, then azimuth."""
    side = solid_of(solid.astype(np.uint8) + 1)
    cells, exits = cast_from(np.array(origin_m, float), grid, side, side, (0, 360))
    assert np.array_equal(cells[0], cells[1])
    return (a[0].reshape(360, 39).T.ravel() for a in (cells, exits * grid.voxel_size_m))


def test_directions_are_the_published_14040():
    rays = directions()
    pitches = np.arcsin(rays[[0, 1, 9, 10, 18, 38], 0, 2])
    expected = [-0.785398, -0.463648, -0.099669, -0.088680, -0.000772, 0.219]
    assert pitches == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(rays.reshape(14040, 3), plain.directions())


def test_origins_are_spread_over_the_positions_within_39_m():
    positions = np.array([[x, 0, 99] for x in range(-41, 42, 2)], float)
    assert choose_origins(positions)[:, 0].tolist() == [-37, -27, -15, -5, 5, 15, 27, 37]
    assert len(choose_origins([[1, 0, 2]] * 3 + [[0, 39, 2]])) == 3


def test_distance_is_to_where_the_ray_leaves_the_wall():
    wall = np.zeros(OCC3D.grid.shape, bool)
    wall[110] = True
    cells, distances_m = cast(wall, (0.2, 0.2, 1.6), OCC3D.grid)
    level = 18 * 360
    assert np.unravel_index(cells[level], wall.shape) == (110, 100, 6)
    assert distances_m[level] == pytest.approx(4.2, abs=1e-4)
    assert cells[level + 180] < 0


@pytest.mark.parametrize(
    ("shape", "size_m", "origin"),
    [
        ((60, 50, 16), 0.4, (31.3, 20.9, 7.1)),
        ((60, 50, 16), 0.5, (30, 25, 8)),  # on a corner, where crossings tie
        ((60, 50, 16), 0.5, (30.5, 25.5, 8.5)),
        ((60, 50, 16), 0.4, (0, 49.999, 15.5)),
        ((41, 37, 13), 0.2, (20, 18.25, 3)),
        ((40, 30, 131), 0.1, (20.2, 15, 70.7)),  # more layers than a word has bits
        ((20, 20, 8), 0.4, (10.2, 9.1, 9.5)),
        ((20, 20, 8), 0.4, (-3.4, -0.5, -0.6)),
    ],
)
@pytest.mark.parametrize("density", [0.004, 0.05])
def test_every_ray_ends_where_a_plain_walk_does(shape, size_m, origin, density):
    grid = GridSpec((-8, -4, -1), size_m, shape)
    solid = np.random.default_rng(1).random(shape) < density
    origin_m = np.multiply(origin, size_m) + grid.lower_m
    voxels, expected_m = plain.cast(solid, origin_m, grid)
    hit = solid[voxels] & (expected_m != -size_m)
    cells, distances_m = cast(solid, origin_m, grid)
    assert hit.any()
    assert np.array_equal(cells.clip(-1), np.where(hit, np.ravel_multi_index(voxels, shape), -1))
    np.testing.assert_allclose(distances_m[hit], expected_m[hit], atol=1e-9)
