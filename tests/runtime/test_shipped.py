"""The shipped model, in both of its files."""

import numpy as np
import pytest

import voxtide as vt
from voxtide.runtime.engine import SHIPPED


@pytest.fixture(scope="module")
def drive():
    log = vt.simulate(seed=1_000_003, frames=4, options=vt.SimOptions(lidar="32", boxes=False))
    predictor, mapper = vt.Predictor(log=log), vt.Mapper(0.4, 58.0)
    frames = list(log)
    for frame in frames:
        predicted = predictor.update(frame)
        mapper.update(frame)
    return log, frames, predicted, mapper.occupancy(predicted.grid, predicted.world_from_grid)


def test_both_files_together_are_under_five_megabytes():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.parent.iterdir()) < 5e6


def test_it_completes_obstacles_but_not_free_space(drive):
    log, _, predicted, mapped = drive
    truth = log.truth(3, predicted.grid)
    surface = (truth.state == vt.State.OCCUPIED) & ~truth.interior

    def iou(occupancy):
        occupied = (occupancy.state == vt.State.OCCUPIED) & ~truth.interior
        return (occupied & surface).sum() / (occupied | surface).sum()

    free = predicted.state == vt.State.FREE
    assert iou(predicted) > iou(mapped) + 0.1
    assert free[mapped.state == vt.State.FREE].mean() > 0.9
    assert free[mapped.state != vt.State.FREE].mean() < 0.01
    assert free[surface].mean() < 0.01


def test_the_onnx_file_is_the_export_of_the_weights(drive):
    pytest.importorskip("torch")
    log, frames, predicted, _ = drive
    predictor = vt.Predictor(SHIPPED.with_suffix(".safetensors"), log=log)
    last = [predictor.update(frame) for frame in frames][-1]
    assert np.mean(last.state != predicted.state) < 1e-4
