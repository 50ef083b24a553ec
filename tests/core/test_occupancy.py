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
        ({"state": BLANK, "world_from_grid": np.zeros((4, 4))}, "world_from_grid"),
    ],
)
def test_array_that_does_not_fit_is_refused(fields, message):
    with pytest.raises(VoxtideError, match=message):
        Occupancy(grid=GRID, **fields)
