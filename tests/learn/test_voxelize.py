import numpy as np
import pytest
import torch

from voxtide import VoxtideError
from voxtide.learn import voxelize_points

EXTENT, SHAPE = (-1, 5, -1, 1, 0, 1), (2, 6, 4)  # cells of 1 by 0.5 by 0.5 m


def along_x(xs_m, labels, origin_m=None):
    points = np.array([[x, 0.2, 0.7] for x in xs_m]).reshape(-1, 3)
    origin = None if origin_m is None else (origin_m, 0.2, 0.7)
    target = voxelize_points(points, labels, EXTENT, SHAPE, origin=origin)
    row = target[1, :, 2].tolist()
    target[1, :, 2] = 255
    assert (target == 255).all()
    return row


def test_the_majority_wins_in_any_order_and_empty_cells_are_unobserved():
    xs_m, labels = [0.1, 0.2, 0.3, 2.1, 2.2], [7, 7, 3, 5, 4]
    expected = [255, 7, 255, 4, 255, 255]
    assert along_x(xs_m, labels) == along_x(xs_m[::-1], labels[::-1]) == expected


def test_cells_are_half_open_and_nothing_outside_is_pulled_in():
    xs_m = [-1.01, 0, 5, np.nan, np.inf, 1e30]
    assert along_x(xs_m, [1, 2, 3, 4, 5, 6]) == [255, 2, 255, 255, 255, 255]
    assert along_x([], [], 0.5) == along_x([np.nan, np.inf], [1, 1], 0.5) == [255] * 6


def test_rays_free_what_lies_before_a_return_and_never_a_return():
    assert along_x([3.5], [2], 0.5) == [255, 0, 0, 0, 2, 255]
    assert along_x([1.5, 2.5, 2.6, 2.7, 9], [255, 255, 255, 3, 1], -7) == [0, 0, 255, 3, 0, 0]


def test_rays_agree_with_a_test_of_every_cell_against_every_ray():
    origins, points = np.random.default_rng(0).uniform((-2, -1.5, -0.5), (6, 1.5, 1.5), (2, 12, 3))
    size = np.array([1, 0.5, 0.5])
    corners = np.moveaxis(np.indices((6, 4, 2)), 0, -1)[..., None, :] * size + (-1, -1, 0)
    faces = np.stack([corners - origins, corners + size - origins]) / (points - origins)
    crossed = (faces.min(0).max(-1).clip(0) < faces.max(0).min(-1).clip(max=1)).any(-1)
    struck = ((corners <= points) & (points < corners + size)).all(-1).any(-1)
    expected = np.select([struck, crossed], [1, 0], 255).transpose(2, 0, 1)
    assert set(expected.flat) == {0, 1, 255}
    found = voxelize_points(points, np.ones(12, int), EXTENT, SHAPE, origin=origins)
    np.testing.assert_array_equal(found, expected)


def test_tensors_give_a_tensor_fit_for_the_loss():
    points = torch.tensor([[3.5, 0.2, 0.7]], requires_grad=True)
    target = voxelize_points(points, torch.tensor([2]), EXTENT, SHAPE, torch.tensor([0, 0.2, 0.7]))
    assert target.dtype == torch.int64
    assert target[1, :, 2].tolist() == [255, 0, 0, 0, 2, 255]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": [1, 2]}, "labels"),
        ({"labels": [-1]}, "labels"),
        ({"extent": (-1, -1, 0, 5, 1, 1)}, "x_min, x_max"),
        ({"shape": (6, 4)}, "Z, X, Y"),
        ({"origin": (0, np.nan, 0)}, "origin"),
    ],
)
def test_mistaken_arguments_are_named(change, cause):
    with pytest.raises(VoxtideError, match=cause):
        voxelize_points(
            np.zeros((1, 3)), **{"labels": [1], "extent": EXTENT, "shape": SHAPE} | change
        )
