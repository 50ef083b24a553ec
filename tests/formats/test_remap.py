import numpy as np
import pytest

import voxtide as vt
from voxtide.core.benchmarks import OCC3D, SURROUNDOCC
from voxtide.formats import to_benchmark


def block(lower_m, voxel_size_m=0.4):
    """A row along x of two occupied voxels and a free one, with classes 0, 1 and 0."""
    state, semantics = (np.array(v, np.uint8).reshape(3, 1, 1) for v in ((2, 2, 1), (0, 1, 0)))
    return vt.Occupancy(vt.GridSpec(lower_m, voxel_size_m, (3, 1, 1)), state, semantics=semantics)


def test_an_aligned_grid_is_placed_and_the_rest_is_unobserved():
    placed = to_benchmark(block((0.4, -0.8, 0.2)), ["Road", "sofa"], OCC3D)
    assert np.argwhere(placed.state).tolist() == [[101, 98, 3], [102, 98, 3], [103, 98, 3]]
    assert placed.semantics[101:103, 98, 3].tolist() == [11, 0]


def test_what_overhangs_the_grid_is_cut():
    placed = to_benchmark(block((-40.4, -40, -1)), ["car", "bus"], OCC3D)
    assert (placed.state[:3, 0, 0].tolist(), placed.semantics[0, 0, 0]) == ([2, 1, 0], 3)


@pytest.mark.parametrize(
    ("occupancy", "target"),
    [
        (block((0, 0, 0)), OCC3D),
        (block((0, 0, -1), 0.2), OCC3D),
        (block((80, 0, -1)), OCC3D),
        (block((0, 0, 0), 0.5), SURROUNDOCC),
    ],
)
def test_another_lattice_or_frame_is_refused(occupancy, target):
    with pytest.raises(vt.VoxtideError, match="Make it on that grid"):
        to_benchmark(occupancy, ["car", "bus"], target)


@pytest.mark.parametrize(("names", "cause"), [(["car"], "class 1"), (["a", "b"], "none of its")])
def test_classes_that_cannot_be_matched_are_refused(names, cause):
    with pytest.raises(vt.VoxtideError, match=cause):
        to_benchmark(block((0, 0, -1)), names, OCC3D)
