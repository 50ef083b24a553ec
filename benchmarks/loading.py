"""What one LiDAR example on Occ3D's grid costs a loading process."""

import tempfile
import time
from dataclasses import replace
from itertools import islice

from voxtide.learn import OccupancyDataset, SequenceSampler, collate, load_config, prepare


def rows():
    config = load_config("gpu")
    with tempfile.TemporaryDirectory() as cache:
        data = replace(config.data, cache=cache, clips=1, val_clips=1, frames=6, workers=1)
        model, clips, _ = prepare(config.model, data)
        dataset = OccupancyDataset(clips, model)
        picks = list(islice(SequenceSampler(dataset.lengths, 8), 20))
        start_s = time.thread_time()
        for batch in picks:
            collate([dataset[pick] for pick in batch])
        cost_s = (time.thread_time() - start_s) / sum(map(len, picks))
        stored = [path.stat().st_size for path in clips[0].folder.glob("0*.npz")]
    yield {
        "Read, augment and stack (ms)": f"{1e3 * cost_s:.1f}",
        "Examples a second on one core": f"{1 / cost_s:.0f}",
        "Cached (kB)": f"{sum(stored) / len(stored) / 1e3:.0f}",
    }
