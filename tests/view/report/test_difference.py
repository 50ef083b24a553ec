from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from tests.view.scenes import ODD_GRID, centroid, odd, street
from voxtide import State
from voxtide.view.perspective import draw_perspective
from voxtide.view.report.difference import LEGEND, Kind, classify, difference_scene
from voxtide.view.top import draw_top

CELL = (5, 8, 2)
U, F, X = State


def voxel(state, class_id=0):
    occupancy = replace(odd(), semantics=np.full(ODD_GRID.shape, class_id, np.uint8))
    occupancy.state[CELL] = state
    return occupancy


def shown(prediction, truth, kind, size_px=1100):
    image = draw_top(difference_scene(prediction, truth), size_px)
    return (np.asarray(image) == LEGEND[kind][1]).all(axis=2)


CASES = [
    (voxel(F), voxel(X), Kind.MISSED_FREE),
    (voxel(U), voxel(X), Kind.MISSED_UNOBSERVED),
    (voxel(X), voxel(F), Kind.FALSE_OBSTACLE),
    (voxel(X, 1), voxel(X, 2), Kind.WRONG_CLASS),
    (voxel(X, 2), voxel(X, 2), Kind.AGREED),
    (odd(CELL), voxel(X, 2), Kind.AGREED),
    (voxel(F), voxel(U), Kind.FREE_UNSEEN),
]


@pytest.mark.parametrize(("prediction", "truth", "kind"), CASES)
def test_each_difference_is_drawn_with_x_up_and_y_left(prediction, truth, kind):
    mask = shown(prediction, truth, kind)
    assert mask.sum() == 100 * 100  # 11 columns across 1100 pixels, and 7 rows centred
    assert centroid(mask) == pytest.approx((249.5, 200 + 149.5))


@pytest.mark.parametrize("layer", ["ignored", "interior"])
def test_what_the_truth_does_not_judge_is_no_difference(layer):
    truth = replace(voxel(X), **{layer: np.ones(ODD_GRID.shape, bool)})
    assert not classify(voxel(F), truth).any()


def test_a_miss_shows_from_above_under_an_agreed_obstacle():
    assert shown(odd((5, 8, 4)), odd(CELL, (5, 8, 4)), Kind.MISSED_FREE).sum() == 100 * 100


def test_a_perfect_prediction_shows_no_error_and_a_missed_box_stands_in_3d():
    truth = street(boxes=[(4, 8, 1, 3, 1.5)], hidden=[(8, 14, 1, 3, 1.5)])
    errors = set(Kind) - {Kind.CLEAR, Kind.AGREED}
    assert not any(shown(truth, truth, kind, 240).any() for kind in errors)
    image = draw_perspective(difference_scene(street(), truth), (300, 200), 1)
    column, row = centroid((np.asarray(image) == LEGEND[Kind.MISSED_FREE][1]).all(axis=2))
    assert column < 150
    assert row < 100


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISIONS)
def test_colour_blind_readers_can_tell_the_kinds_apart(vision):
    linear = (np.array([colour for _, colour in LEGEND.values()]) / 255) ** 2.2
    seen = 255 * (linear @ np.transpose(VISIONS[vision])).clip(0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 40
