"""Cached clips as a PyTorch dataset."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate

from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert
from voxtide.learn.data.augment import augmented
from voxtide.learn.data.cache import Clip
from voxtide.learn.data.examples import IGNORE
from voxtide.learn.data.futures import FUTURE_ARRAYS
from voxtide.learn.data.sampler import SYMMETRIES, Pick, Symmetry
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid
from voxtide.runtime.inputs import FIRST_DT_S
from voxtide.runtime.voxels import LIVE_FLOW

Batch = dict[str, Tensor]
_MISSING_CAMERA = {"images": 0, "image_from_cell": 0, "depth_m": torch.nan, "pixel_classes": IGNORE}


class OccupancyDataset(Dataset[Batch]):
    """The inputs that `config` takes, and their targets. Voxels and pictures stay uint8.

    An index is a `Pick`, or a number that counts through all the clips' frames. `also` names
    more of the cached arrays. Without `labels`, only those and the inputs are read.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        config: ModelConfig,
        also: Sequence[str] = (),
        labels: bool = True,
    ) -> None:
        self.clips, self.lengths = clips, [len(clip) for clip in clips]
        self._inputs = ("sweep",) * config.lidar + ("images", "image_from_cell") * config.cameras
        self._inputs += (LIVE_FLOW,) * config.live_flow
        targets = ("live_map", "target", "target_top", *("depth_m",) * config.cameras)
        motion = ("moves", "flow_mps") * config.flow + FUTURE_ARRAYS * bool(config.horizons_s)
        self._needed = (*self._inputs, *also)
        self._names = (*self._needed, *(*targets, *motion) * labels)
        self._choices = config, also, labels
        self._columns = model_grid(config).shape[:2]
        self._classes, self._firsts = 1 + len(config.class_names), np.cumsum([0, *self.lengths])

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, index: Pick | int) -> Batch:
        pick = index if isinstance(index, Pick) else self._pick(index)
        clip, frame = self.clips[pick.clip], pick.frame
        example = clip.read(frame, self._names)
        if missing := [name for name in self._needed if name not in example]:
            raise VoxtideError(f"{clip.folder} has no {missing[0]}. Prepare it for this model.")
        if "live_map" not in example:  # augmentation reads the grid's size from such an array
            example["target_none"] = np.zeros(self._columns, np.uint8)
        curr_from_prev, dt_s = np.eye(4), FIRST_DT_S
        if frame > 0 and not pick.starts:
            curr_from_prev = invert(clip.world_from_grid[frame]) @ clip.world_from_grid[frame - 1]
            dt_s = (clip.timestamps_ns[frame] - clip.timestamps_ns[frame - 1]) / 1e9
        example["curr_from_prev"] = curr_from_prev.astype(np.float32)
        example["dt_s"] = np.array(dt_s, np.float32)
        tensors = {name: torch.from_numpy(array) for name, array in example.items()}
        if pick.symmetry == Symmetry():
            return tensors
        batch = {name: tensor[None] for name, tensor in tensors.items()}
        batch = augmented(batch, torch.tensor([SYMMETRIES.index(pick.symmetry)]))
        return {name: tensor[0] for name, tensor in batch.items()}

    def of(self, clips: Sequence[Clip]) -> "OccupancyDataset":
        """Return the same arrays of other clips."""
        return OccupancyDataset(clips, *self._choices)

    def row(self, pick: Pick) -> int:
        """Return the number of a pick's frame."""
        return int(self._firsts[pick.clip]) + pick.frame

    def class_counts(self) -> Tensor:
        """Return how many voxels are free, and of each class."""
        counts = np.sum([clip.counts[:IGNORE] for clip in self.clips], axis=0)
        return torch.from_numpy(counts[: self._classes])

    def _pick(self, index: int) -> Pick:
        index = range(len(self))[index]
        clip = int(np.searchsorted(self._firsts, index, "right")) - 1
        return Pick(clip, index - int(self._firsts[clip]))


def collate(examples: list[Batch]) -> Batch:
    """Stack examples. Those with fewer cameras than the others are filled with missing ones."""
    with_same_rig(examples, 0)
    batch: Batch = default_collate(examples)
    return batch


def with_same_rig(examples: Sequence[Batch], axis: int) -> None:
    """Add missing cameras, along this axis, to the examples that have fewer than the others."""
    for name in _MISSING_CAMERA.keys() & examples[0].keys():
        most = max(example[name].shape[axis] for example in examples)
        for example in examples:
            shape = list(example[name].shape)
            if lacking := most - shape[axis]:
                shape[axis] = lacking
                filler = example[name].new_full(shape, _MISSING_CAMERA[name])
                example[name] = torch.cat([example[name], filler], axis)


def batches(
    dataset: OccupancyDataset, picks: Iterable[list[Pick]], loaders: int, device: torch.device
) -> Iterable[Batch]:
    """Yield batches on the device, whose copies there overlap its work."""
    pinned = device.type == "cuda"
    loader = DataLoader(
        dataset, batch_sampler=picks, num_workers=loaders, collate_fn=collate, pin_memory=pinned
    )
    for batch in loader:
        yield {name: tensor.to(device, non_blocking=pinned) for name, tensor in batch.items()}
