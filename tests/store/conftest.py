import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import make_pose


@pytest.fixture
def grid():
    """Off-centre and with three different sides, so that swapped axes show."""
    return vt.GridSpec((-1.3, 2.1, -0.7), 0.3, (7, 11, 5))


@pytest.fixture
def make_occupancy(grid):
    def make(seed):
        rng = np.random.default_rng(seed)
        top_m = rng.random(grid.shape, np.float32)
        return vt.Occupancy(
            grid,
            rng.integers(0, 3, grid.shape, np.uint8),
            make_pose((5e6 + seed, -4e5, 12.3), yaw_rad=0.7, pitch_rad=0.1),
            timestamp_ns=1_317_042_272_335_337_762 + seed,
            semantics=np.asfortranarray(rng.integers(0, 17, grid.shape, np.uint8)),
            flow_mps=rng.random((*grid.shape, 2), np.float32),
            probability=rng.random(grid.shape, np.float32),
            top_m=np.where(top_m > 0.5, top_m, np.nan),
        )

    return make
