"""A data set that is kept on the device, so that a batch costs the host almost nothing."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

from voxtide.learn.data.augment import augmented
from voxtide.learn.data.dataset import Batch, OccupancyDataset
from voxtide.learn.data.sampler import SYMMETRIES, Pick
from voxtide.runtime.inputs import FIRST_DT_S

_READERS = 4
_RIG = "image_from_cell"


def fits(dataset: OccupancyDataset, room_bytes: float) -> bool:
    """Return whether the examples take no more room than this, and all have as many cameras."""
    first = dataset[0]
    if len(dataset) * sum(array.nbytes for array in first.values()) > room_bytes:
        return False
    if _RIG not in first:
        return True
    rigs = (clip.read(frame, [_RIG])[_RIG] for clip in dataset.clips for frame in range(len(clip)))
    return all(len(rig) == len(first[_RIG]) for rig in rigs)


def resident_batches(
    dataset: OccupancyDataset, picks: Iterable[list[Pick]], device: torch.device
) -> Iterator[Batch]:
    """Yield what `batches` would, after reading each example once."""
    held = _load(dataset, device)
    identity = torch.eye(4, device=device)
    for chosen in picks:
        rows = [
            (dataset.row(pick), pick.starts, SYMMETRIES.index(pick.symmetry)) for pick in chosen
        ]
        numbers = torch.tensor(rows, pin_memory=device.type == "cuda")
        row, starts, symmetry = numbers.to(device, non_blocking=True).unbind(1)
        batch = {name: array.index_select(0, row) for name, array in held.items()}
        batch["dt_s"] = torch.where(starts > 0, FIRST_DT_S, batch["dt_s"])
        moved = batch["curr_from_prev"]
        batch["curr_from_prev"] = torch.where(starts[:, None, None] > 0, identity, moved)
        yield augmented(batch, symmetry)


def _load(dataset: OccupancyDataset, device: torch.device) -> Batch:
    held = {
        name: array.new_empty((len(dataset), *array.shape), device=device)
        for name, array in dataset[0].items()
    }

    def read(clip: int) -> None:
        """One copy for a whole clip, since each waits for the device."""
        examples = [dataset[Pick(clip, frame)] for frame in range(dataset.lengths[clip])]
        first = dataset.row(Pick(clip, 0))
        for name, array in held.items():
            array[first : first + len(examples)] = torch.stack([each[name] for each in examples])

    with ThreadPoolExecutor(_READERS) as pool:
        list(pool.map(read, range(len(dataset.clips))))
    return held
