from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera, Frame, Sweep
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, make_pose, transform
from voxtide.readers.images import read_image
from voxtide.runtime.cameras import camera_inputs, depth_targets

GRID, SIZE = GridSpec.around_ego(), (64, 176)
WORLD_FROM_EGO = make_pose((5e5, 4e6, 30), yaw_rad=1.0)
MOUNT_FROM_CAMERA = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
SPOT_M = np.array([[9.0, 3.5, 0.6]])


def camera(name="front", size=(451, 803), pitch_rad=0.0, **lens):
    """Return a camera 1.5 m up, whose picture is black but for a blob at the spot."""
    pose = WORLD_FROM_EGO @ make_pose((1, 0, 1.5), pitch_rad=pitch_rad) @ MOUNT_FROM_CAMERA
    focal = size[1] / 2
    intrinsics = np.array([[focal, 0, focal - 7], [0, focal, size[0] / 2 + 5], [0, 0, 1]])
    blind = Camera(name, pose, intrinsics, 0, None, **lens)
    ((column, row),) = blind.project(transform(WORLD_FROM_EGO, SPOT_M))
    rows, columns = np.indices(size)
    blob = 255 * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / (size[1] / 60) ** 2)
    return replace(blind, image=lambda: np.dstack([blob.astype(np.uint8)] * 3))


def frame_of(*cameras, sweeps=()):
    return Frame(0, WORLD_FROM_EGO, sweeps, cameras)


def projected(inputs, point_m):
    scaled = inputs["image_from_cell"][0] @ [*(point_m - GRID.lower_m) / GRID.voxel_size_m, 1]
    return scaled[:2] / scaled[2], scaled[2]


def miss_px(inputs):
    weights = inputs["images"][0, ..., 0] * (inputs["images"][0, ..., 0] > 20.0)
    centre = (np.indices(SIZE)[::-1] * weights).sum((1, 2)) / weights.sum()
    return np.hypot(*(centre - projected(inputs, SPOT_M[0])[0]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": (640, 480)},
        {"size": (90, 400)},
        {"size": (48, 100)},
        {"distortion": np.array([-0.2, 0.05, 0.002, -0.001])},
        {"distortion": np.array([0.03, -0.01, 0, 0]), "fisheye": True},
        {"fisheye": True},
    ],
)
def test_the_matrix_takes_a_point_to_where_the_picture_shows_it(options):
    inputs = camera_inputs(frame_of(camera(**options)), GRID, SIZE)
    assert miss_px(inputs) < 0.2
    assert projected(inputs, SPOT_M[0])[1] == pytest.approx(8, abs=1e-4)


@pytest.mark.parametrize("fisheye", [False, True])
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_file_that_is_decoded_small_keeps_its_geometry(tmp_path, name, fisheye):
    lens = camera(fisheye=fisheye)
    Image.fromarray(lens.image()).convert("L").save(tmp_path / name)
    lens = replace(lens, image=partial(read_image, tmp_path / name))
    assert miss_px(camera_inputs(frame_of(lens), GRID, SIZE)) < 0.2


def test_a_cut_file_is_named(tmp_path):
    path = tmp_path / "cut.jpg"
    Image.fromarray(camera().image()).save(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(VoxtideError, match=r"cut\.jpg"):
        camera_inputs(frame_of(replace(camera(), image=partial(read_image, path))), GRID, SIZE)


@pytest.mark.parametrize("pitch_rad", [-0.1, 0, 0.3])
def test_the_crop_keeps_the_horizon_in_its_upper_third(pitch_rad):
    inputs = camera_inputs(frame_of(camera(size=(800, 600), pitch_rad=pitch_rad)), GRID, SIZE)
    (_, row), _ = projected(inputs, np.array([1000, 0, 1.5]))
    assert row == pytest.approx(0.3 * SIZE[0], abs=1)


def test_cameras_are_sorted_by_name_or_follow_a_list_with_zeros_for_the_missing():
    frame = frame_of(camera("b"), camera("a", pitch_rad=0.1))
    by_name, listed = (camera_inputs(frame, GRID, SIZE, names) for names in (None, ["b", "c", "a"]))
    for key, (first, second) in by_name.items():
        np.testing.assert_array_equal(listed[key], [second, 0 * first, first])
    assert np.isnan(depth_targets(frame, SIZE, ["b", "c", "a"])).all()


def test_a_frame_without_pictures_has_one_missing_camera():
    inputs = camera_inputs(frame_of(), GRID, SIZE)
    assert inputs["images"].shape == (1, *SIZE, 3)
    assert not inputs["image_from_cell"].any()
    assert depth_targets(frame_of(), SIZE).shape == (1, 8, 22)


def heights_m(frame):
    """Return the height of each block's known depth, unprojected."""
    matrix = np.vstack([camera_inputs(frame, GRID, SIZE)["image_from_cell"][0], [0, 0, 0, 1]])
    (depth_m,) = depth_targets(frame, SIZE).astype(float)
    rows, columns = np.nonzero(depth_m < 15)
    scaled = np.array([8 * columns + 3.5, 8 * rows + 3.5, 1 + 0 * rows]) * depth_m[rows, columns]
    return transform(GRID.grid_from_cell @ np.linalg.inv(matrix), scaled.T)[:, 2]


@pytest.mark.parametrize("fisheye", [False, True])
def test_depths_of_a_flat_road_land_on_it_from_an_image_and_from_returns(fisheye):
    lens = camera(size=(225, 400), fisheye=fisheye)
    rays = lens.rays(np.indices((225, 400))[::-1].reshape(2, -1).T)
    points = rays * 1.5 / np.where(rays[:, 1:2] > 0.01, rays[:, 1:2], np.nan)
    dense = replace(lens, depth=lambda: points[:, 2].reshape(225, 400).astype(np.float32))
    sweep = Sweep(points.astype(np.float32), lens.world_from_camera, 0)
    for frame in frame_of(dense), frame_of(lens, sweeps=(sweep,)):
        assert len(heights_m(frame)) > 80
        assert np.quantile(abs(heights_m(frame)), 0.9) < 0.06  # the lens cuts some blocks


def test_returns_that_are_hidden_or_on_the_ego_give_no_depth():
    lens = camera()
    ray = transform(invert(lens.world_from_camera) @ WORLD_FROM_EGO, SPOT_M)
    points = (ray * [[3], [1], [0.1], [-1]]).astype(np.float32)
    sweep = Sweep(points, lens.world_from_camera, 0, on_body=np.array([0, 0, 1, 0], bool))
    depth_m = depth_targets(frame_of(lens, sweeps=(sweep,)), SIZE)
    assert depth_m[np.isfinite(depth_m)].tolist() == [8]
