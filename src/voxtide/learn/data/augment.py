"""The eight flips and quarter turns of a square grid that is centred on the ego."""

from typing import NamedTuple

import numpy as np

from voxtide.core.arrays import F64, Array
from voxtide.learn.data.examples import Example

_VOXELS = ("sweep", "live_map", "target", "target_top", "mask_camera", "flow_mps")
_POSES = ("curr_from_prev", "world_from_grid")


class Symmetry(NamedTuple):
    """A mirror of y if `flip`, and then `turns` quarter turns to the left."""

    turns: int = 0
    flip: bool = False

    @property
    def new_from_old(self) -> F64:
        """The 4x4 matrix, in the grid's frame."""
        turn = np.eye(4)
        turn[:2, :2] = np.linalg.matrix_power([[0, -1], [1, 0]], self.turns)
        return turn @ np.diag([1.0, -1.0 if self.flip else 1.0, 1.0, 1.0])


def augmented(example: Example, symmetry: Symmetry) -> Example:
    """Return the example as it would be if the whole world were flipped and turned.

    Pictures stay as they are: their calibration takes each new cell to its old pixel.
    """
    if symmetry == Symmetry():
        return example
    new_from_old = symmetry.new_from_old
    new = example | {name: _moved(example[name], symmetry) for name in example.keys() & _VOXELS}
    for name in example.keys() & _POSES:
        new[name] = (new_from_old @ example[name] @ new_from_old.T).astype(example[name].dtype)
    if "image_from_cell" in example:
        old_from_new_cell = new_from_old.T.copy()
        centre = np.divide(example["target"].shape[:2], 2)
        old_from_new_cell[:2, 3] = centre - old_from_new_cell[:2, :2] @ centre
        new["image_from_cell"] = (example["image_from_cell"] @ old_from_new_cell).astype(np.float32)
    if "flow_mps" in example:  # picked and not multiplied, so that a NaN stays in its place
        flow, axes = new["flow_mps"], np.abs(new_from_old[:3, :3]).argmax(1)
        signs, count = new_from_old[:3, :3].sum(1).astype(flow.dtype), flow.shape[-1]
        new["flow_mps"] = flow[..., axes[:count]] * signs[:count]
    return new


def _moved(voxels: Array, symmetry: Symmetry) -> Array:
    """Move whole columns, which is many times quicker than moving voxels."""
    rows = np.ascontiguousarray(voxels).reshape(*voxels.shape[:2], -1)
    columns = rows.view(f"V{rows[0, 0].nbytes}")[..., 0]
    columns = np.rot90(columns[:, ::-1] if symmetry.flip else columns, symmetry.turns).copy()
    return columns.view(voxels.dtype).reshape(*columns.shape, *voxels.shape[2:])
