"""The frames of a step, as each other's neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from voxtide.learn.data.dataset import Batch, with_same_rig

_LONGEST_S = 1.5  # between frames that are still compared


class Neighbour(NamedTuple):
    """For each frame of a window, another one of its stream. Frame t of stream b is row t B + b."""

    shift: int
    """Roll an array's rows by this to get the neighbours'."""
    own_from_other: Tensor
    other_from_own: Tensor
    is_same_clip: Tensor


def joined(frames: Sequence[Batch], names: Sequence[str]) -> Batch:
    """Return the named arrays of several batches, and the ego's motion, as one batch."""
    kept = [{name: each[name] for name in (*names, "curr_from_prev", "dt_s")} for each in frames]
    with_same_rig(kept, 1)
    return {name: torch.cat([each[name] for each in kept]) for name in kept[0]}


def neighbours(window: Batch, frames: int) -> list[Neighbour]:
    """Return each frame's `frames - 1` others, from the one before it to the one after it."""
    steps, dt_s = (
        torch.unflatten(window[name], 0, (frames, -1)) for name in ("curr_from_prev", "dt_s")
    )
    clip = ((dt_s <= 0) | (dt_s > _LONGEST_S)).cumsum(0).flatten()
    poses = [steps[0].float()]
    for step in steps[1:]:
        poses.append(product(step, poses[-1]))
    own_from_first = torch.cat(poses)
    first_from_own, found = _inverse(own_from_first), []
    for shift in range(dt_s.shape[1], len(clip), dt_s.shape[1]):
        own_from_other = product(own_from_first, first_from_own.roll(shift, 0))
        is_same = clip == clip.roll(shift, 0)
        found.append(Neighbour(shift, own_from_other, _inverse(own_from_other), is_same))
    return found


def product(first: Tensor, second: Tensor) -> Tensor:
    """Return the matrix product in full precision, whatever the device's settings."""
    return (first[..., None] * second[..., None, :, :]).sum(-2)


def _inverse(poses: Tensor) -> Tensor:
    turn = poses[:, :3, :3].mT
    return torch.cat([torch.cat([turn, -product(turn, poses[:, :3, 3:])], 2), poses[:, 3:]], 1)
