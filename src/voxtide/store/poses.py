"""Where a stored frame was, without its voxels."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.poses import as_pose
from voxtide.store.npz import read_npz


def load_pose(path: Path) -> F64:
    """Read a frame's `world_from_grid`."""
    name = "world_from_grid"
    return as_pose(read_npz(path, [name]).get(name, np.eye(4)), f"{path}: {name}")
