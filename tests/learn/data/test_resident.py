from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from voxtide.learn import OccupancyDataset, SequenceSampler, load_config, prepare
from voxtide.learn.data.dataset import batches
from voxtide.learn.data.resident import fits, resident_batches


def test_batches_kept_on_the_device_are_those_that_a_loader_gives(tmp_path):
    config = load_config("tiny", overrides={"model.flow": True, "model.cameras": True})
    model, clips, _ = prepare(config.model, replace(config.data, cache=str(tmp_path), workers=1))
    dataset, cpu = OccupancyDataset(clips, model), torch.device("cpu")
    picks = list(islice(SequenceSampler(dataset.lengths, 3), 12))
    loaded = list(batches(dataset, picks, 0, cpu))
    for held, expected in zip(resident_batches(dataset, picks, cpu), loaded, strict=True):
        torch.testing.assert_close(held, expected, rtol=0, atol=1e-3, equal_nan=True)
    assert fits(dataset, 1e9)
    assert not fits(dataset, 1e3)
    with np.load(path := clips[-1].folder / "000002.npz") as frame:
        arrays = dict(frame)
    np.savez(path, **arrays | {"image_from_cell": arrays["image_from_cell"][:-1]})
    assert not fits(dataset, 1e9)  # a camera drops out in mid-clip
