"""The eight flips and quarter turns of a square grid that is centred on the ego."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from voxtide.learn.data.sampler import SYMMETRIES

_COLUMNS = ("sweep", "live_map", "moves", "flow_mps", "target")
"""How the names of arrays begin whose first axes are the grid's x and y."""
_VECTORS = ("flow_mps", "_xy_m", "_xyz_m")
"""How those end whose last axis is along the grid's."""


class _Tables(NamedTuple):
    """Each has a row for each of `SYMMETRIES`."""

    new_from_old: Tensor
    old_from_new_cell: Tensor
    old_column: Tensor
    old_axis: Tensor
    sign: Tensor


def augmented(batch: Mapping[str, Tensor], symmetries: Tensor) -> dict[str, Tensor]:
    """Return a batch as it would be if each example's world were flipped and turned.

    `symmetries` are (B,) indices into `SYMMETRIES`, on the batch's device. Pictures stay as they
    are: their calibration takes each new cell to its old pixel.
    """
    side = next(array.shape[1] for name, array in batch.items() if name.startswith(_COLUMNS))
    tables = _Tables(*(table[symmetries] for table in _tables(side, symmetries.device)))
    firsts = torch.arange(len(symmetries), device=symmetries.device)[:, None] * side**2
    rows, new = (tables.old_column + firsts).flatten(), dict(batch)
    for name, array in batch.items():
        if name.startswith(_COLUMNS):
            new[name] = array.reshape(len(rows), -1).index_select(0, rows).view(array.shape)
        if name.endswith(_VECTORS):  # picked and not multiplied, so that a NaN stays in its place
            axes, shape = slice(array.shape[-1]), (len(array), *[1] * (array.ndim - 2), -1)
            picked = new[name].gather(-1, tables.old_axis[:, axes].reshape(shape).expand_as(array))
            new[name] = picked * tables.sign[:, axes].reshape(shape)
    if "curr_from_prev" in batch:
        turn = tables.new_from_old
        new["curr_from_prev"] = turn @ batch["curr_from_prev"] @ turn.mT
    if "image_from_cell" in batch:
        new["image_from_cell"] = batch["image_from_cell"] @ tables.old_from_new_cell[:, None]
    return new


@lru_cache(maxsize=4)
def _tables(side: int, device: torch.device) -> _Tables:
    turns = np.array([symmetry.new_from_old for symmetry in SYMMETRIES], np.float32)
    backs = turns.transpose(0, 2, 1).copy()
    backs[:, :2, 3] = side / 2 * (1 - backs[:, :2, :2].sum(2))
    columns = np.arange(side**2).reshape(side, side)
    old = [np.rot90(columns[:, :: 1 - 2 * flip], turns).ravel() for turns, flip in SYMMETRIES]
    axes, signs = np.abs(turns).argmax(2), turns.sum(2).astype(np.int8)
    tables = turns, backs, np.array(old), axes, signs
    return _Tables(*(torch.from_numpy(table).to(device) for table in tables))
