import numpy as np
import pytest

from voxtide import GridSpec, VoxtideError

GRID = GridSpec((-1.5, -4, 0.5), 0.5, (7, 11, 5))


@pytest.mark.parametrize(
    ("point", "cell"),
    [
        ((-1.5, -4, 0.5), (0, 0, 0)),
        ((-0.01, -0.01, 0.99), (2, 7, 0)),
        ((0, 0, 1), (3, 8, 1)),
        ((1.999, 1.499, 2.999), (6, 10, 4)),
    ],
)
def test_cells_are_half_open_and_indexed_by_floor(point, cell):
    assert GRID.locate([point])[0].tolist() == [list(cell)]


def test_upper_edge_just_below_the_floor_and_invalid_points_are_outside():
    points = [(2, 0, 1), (0, 1.5, 1), (0, 0, 3), (-1.501, 0, 1), (np.nan, 0, 1), (1e30, 0, 1)]
    cells, inside = GRID.locate(points)
    assert GRID.upper_m == (2, 1.5, 3)
    assert cells.shape == (0, 3)
    assert not inside.any()


def test_every_centre_lies_in_its_own_cell():
    cells = np.argwhere(np.ones(GRID.shape))
    np.testing.assert_array_equal(GRID.locate(GRID.centres_m(cells))[0], cells)


def test_default_grid_is_occ3d():
    assert GridSpec.around_ego() == GridSpec((-40, -40, -1), 0.4, (200, 200, 16))


@pytest.mark.parametrize(
    "arguments",
    [
        ((0, 0), 1, (1, 1, 1)),
        ((0, 0, np.nan), 1, (1, 1, 1)),
        ((0, 0, 0), 0, (1, 1, 1)),
        ((0, 0, 0), 1, (1, 0, 1)),
        ((0, 0, 0), 1, (1, 1.5, 1)),
    ],
)
def test_impossible_grid_is_refused(arguments):
    with pytest.raises(VoxtideError):
        GridSpec(*arguments)


def test_grid_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(VoxtideError, match=r"80,000 x 80,000 x 6,400 voxels would need .* GB"):
        GridSpec.around_ego(0.001).require_memory()
