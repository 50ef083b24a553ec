import math

import pytest
import torch

from voxtide import VoxtideError
from voxtide.learn import occupancy_iou


def scores(guess, truth, **options):
    logits = torch.eye(4)[guess].T.reshape(1, 4, 1, 1, -1)
    binary, classes = occupancy_iou(logits, torch.tensor(truth).view(1, 1, 1, -1), **options)
    return [binary, *classes.tolist()]


def test_iou_is_the_hand_count_without_ignored_voxels_or_absent_classes():
    guess, truth = [0, 0, 1, 1, 2, 0, 3], [0, 0, 0, 1, 1, 2, 255]
    classes = [2 / 4, 1 / 3, 0, math.nan]
    assert scores(guess, truth) == pytest.approx([2 / 4, *classes], nan_ok=True)
    assert scores(guess, truth, free_class=2) == pytest.approx([4 / 6, *classes], nan_ok=True)


def test_what_is_on_neither_side_has_no_score():
    assert scores([0], [0]) == pytest.approx([math.nan, 1, *[math.nan] * 3], nan_ok=True)
    assert all(map(math.isnan, scores([1], [255])))


def test_a_target_beyond_the_classes_is_refused():
    with pytest.raises(VoxtideError, match="from 0 to 3"):
        scores([0], [17])
