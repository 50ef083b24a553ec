import numpy as np
import pytest

from voxtide import GridSpec, Occupancy, State, VoxtideError

GRID = GridSpec((0, 0, 0), 1, (7, 11, 5))
BLANK = np.zeros(GRID.shape, np.int64)


def test_fresh_array_is_unobserved():
    assert [State.UNOBSERVED, State.FREE, State.OCCUPIED] == [0, 1, 2]
    assert Occupancy(grid=GRID, state=BLANK).state.dtype == np.uint8


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"state": BLANK.T}, r"\(X, Y, Z\)"),
        ({"state": BLANK + 17}, "0 unobserved"),
        ({"state": BLANK + 0.5}, "integers"),
        ({"state": BLANK, "flow_mps": BLANK}, "flow_mps"),
        ({"state": BLANK + 2, "semantics": BLANK + 300}, "300 in an occupied voxel"),
        ({"state": BLANK + 2, "semantics": BLANK + 0.5}, "whole numbers"),
        ({"state": BLANK, "semantics": BLANK.astype(str)}, "Give numbers"),
        ({"state": BLANK, "world_from_grid": np.zeros((4, 4))}, "world_from_grid"),
    ],
)
def test_array_that_does_not_fit_is_refused(fields, message):
    with pytest.raises(VoxtideError, match=message):
        Occupancy(grid=GRID, **fields)


def test_layers_are_converted_to_their_types_and_copied_only_then():
    state = np.random.default_rng(0).integers(0, 3, GRID.shape[::-1]).T
    classes, top_m = np.where(state == 2, 7.0, -1), np.ones(GRID.shape, np.float32)
    flow_mps = np.ones((*GRID.shape, 2)).tolist()
    made = Occupancy(GRID, state, semantics=classes, flow_mps=flow_mps, top_m=top_m)
    assert made.state.flags.c_contiguous and (made.state == state).all()
    assert made.semantics.dtype == np.uint8 and (made.semantics[state == 2] == 7).all()
    assert made.flow_mps.dtype == np.float32 and made.top_m is top_m
