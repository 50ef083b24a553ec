import math

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import State
from voxtide.learn.render.gaussians import Gaussians, gaussians_at_voxels
from voxtide.learn.render.occupancy import gaussians_to_occupancy

GRID = GridSpec((-1.0, -3.0, 0.0), 0.5, (7, 11, 9))
EYE = [0.75, -0.25, 0.25]
CAMERA = np.array([[10, 0, 4.5], [0, 10, 4.5], [0, 0, 1]]) @ np.c_[np.eye(3), np.negative(EYE)]


def ceiling():
    density, classes = torch.zeros(1, 9, 7, 11), torch.zeros(1, 3, 9, 7, 11)
    density[:, 6], classes[:, 1, :, :3], classes[:, 2, :, 3:] = 20, 1, 1
    return gaussians_at_voxels(density, GRID, classes)


def one(mean, scales, opacity=1.0, turn=(1.0, 0, 0, 0)):
    return Gaussians(*(torch.tensor([[each]]) for each in (mean, scales, turn, opacity)))


def test_voxels_come_back_and_nothing_is_free_without_a_sensor():
    got = gaussians_to_occupancy(ceiling(), GRID, with_classes=True)
    wanted = np.zeros(GRID.shape)
    wanted[:, :, 6] = State.OCCUPIED
    assert np.array_equal(got.state, wanted)
    assert got.semantics[:, 4, 6].tolist() == [1, 1, 1, 2, 2, 2, 2]
    assert np.array_equal(np.isnan(got.probability), wanted == 0)


def test_an_origin_frees_what_is_before_a_surface_and_nothing_behind():
    state = gaussians_to_occupancy(ceiling(), GRID, origins_m=[EYE]).state
    assert (state[:, :, :6] == State.FREE).all()
    assert not state[:, :, 7:].any()


def test_a_camera_frees_only_its_view():
    cameras = [CAMERA, np.zeros((3, 4))]
    got = gaussians_to_occupancy(ceiling(), GRID, image_from_grid=cameras, image_size=(10, 10))
    wanted = np.zeros((7, 11))
    wanted[2:5, 4:7] = State.FREE  # 0.75 m to each side at 1.5 m
    assert np.array_equal(got.state[:, :, 3], wanted)
    assert not got.state[:, :, [0, 7, 8]].any()


@pytest.mark.parametrize("degrees", [(0, 0), (20, 0), (25, 20)])
def test_a_sheet_between_centres_lets_no_sight_through(degrees):
    turn = Rotation.from_euler("xy", degrees, degrees=True)
    sheet = one([0.0, 0, 2.5], [50, 50, 1e-3], turn=turn.as_quat(scalar_first=True).tolist())
    state = gaussians_to_occupancy(sheet, GRID, origins_m=[EYE]).state
    heights = (GRID.centres_m(np.argwhere(state == State.FREE)) - [0, 0, 2.5]) @ turn.apply(
        [0, 0, 1]
    )
    assert len(heights) > 200
    assert heights.max() < 0


def test_a_speck_fills_its_voxel():
    state = gaussians_to_occupancy(one([0.01, 0.01, 1.01], [1e-3] * 3, 0.6), GRID).state
    assert np.argwhere(state).tolist() == [[2, 6, 2]]


def test_haze_hides_what_is_far_into_it():
    state = gaussians_to_occupancy(one(EYE, [99.0] * 3, 0.2), GRID, origins_m=[EYE]).state
    assert state[3, 5].tolist() == [1, 1, 1, 1, 0, 0, 0, 0, 0]  # 0.8 ** 3 > 0.5 > 0.8 ** 4


def test_a_sheet_outside_the_grid_hides_it_from_a_sensor_beyond():
    sheet = one([0.0, 0, -3], [50, 50, 0.1])
    assert not gaussians_to_occupancy(sheet, GRID, origins_m=[[0, 0, -5]]).state.any()
    assert gaussians_to_occupancy(sheet, GRID, origins_m=[[0, 0, -1]]).state.all()


@pytest.mark.parametrize(
    ("mean", "options", "cause"),
    [
        ([math.nan, 0, 0], {}, "NaN"),
        (EYE, {"image_from_grid": CAMERA}, "image_size"),
        (EYE, {"with_classes": True}, "no values"),
        (EYE, {"origins_m": [math.inf, 0, 0]}, "not finite"),
        (EYE, {"origins_m": [5e6, 5e6, 0]}, "A grid of"),
    ],
)
def test_bad_input_is_named(mean, options, cause):
    with pytest.raises(VoxtideError, match=cause):
        gaussians_to_occupancy(one(mean, [1.0] * 3), GRID, **options)
