from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt

GRID = vt.GridSpec((-4, -6, -1), 0.4, (50, 28, 12))
PLACE = 10.2, 1.0


def scene(bottom_m=0.0, top_m=0.5, on_body=False):
    """Return a road with a block at PLACE, as voxels and as the returns that made them."""
    state, tops = np.ones(GRID.shape, np.uint8), np.full(GRID.shape, np.nan, np.float32)
    state[..., :2], state[..., 2], tops[..., 2] = 0, 2, 0
    points = np.array([(*PLACE, z) for z in np.linspace(bottom_m, top_m, 11)], np.float32)
    for cell, z in zip(map(tuple, GRID.locate(points)[0]), points[:, 2], strict=True):
        state[cell], tops[cell] = 2, z
    sweep = vt.Sweep(points, np.eye(4), 0, on_body=np.full(11, on_body))
    return vt.Occupancy(GRID, state, top_m=tops), vt.Frame(0, np.eye(4), (sweep,))


ROAD, NOTHING = scene(top_m=0.0)


def test_a_block_that_reaches_the_costmap_is_not_lost():
    occupancy, frame = scene()
    found = vt.trace(occupancy, PLACE, frame)
    assert (found.lost_at, found.cells["obstacle"], found.returns.count) == (None, 1, 11)
    assert found.occupied[0].height_m == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("occupancy", "frame", "options", "stage", "words"),
    [
        (ROAD, replace(NOTHING, sweeps=()), {}, "returns", "No return came"),
        (ROAD, NOTHING, {}, "returns", "No return above the ground"),
        (ROAD, scene(on_body=True)[1], {}, "returns", "body"),
        (ROAD, scene()[1], {"max_range_m": 8}, "returns", "--max-range"),
        (ROAD, scene(0.3)[1], {}, "voxels", "not occupied"),
        (replace(ROAD, top_m=None), scene(top_m=0.19)[1], {}, "ground", "no top_m"),
        (*scene(top_m=0.1), {}, "ground", "0.10 m is within the step limit"),
        (*scene(2.5, 2.9), {}, "costmap", "above the vehicle"),
        (ROAD, None, {}, None, "only the log's returns"),
    ],
)
def test_each_way_of_losing_a_block_is_named(occupancy, frame, options, stage, words):
    found = vt.trace(occupancy, PLACE, frame, **options)
    assert found.lost_at == stage
    assert words in found.verdict


def test_a_block_past_the_edge_is_lost_to_the_grid():
    sweep = vt.Sweep(np.array([[10, 5.9, 0.5]], np.float32), np.eye(4), 0)
    found = vt.trace(ROAD, (10, 5.9), vt.Frame(0, np.eye(4), (sweep,)))
    assert (found.lost_at, found.returns.outside_grid) == ("grid", 1)
