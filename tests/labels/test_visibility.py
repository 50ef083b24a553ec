from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import make_pose
from voxtide.labels.cameras import Views

GRID = vt.GridSpec((-8.0, -8.0, -1.0), 0.4, (40, 40, 12))
SIZE = (120, 200)
FORWARD = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def camera(place=(0.13, 0.07, 1.53), turn_deg=(0, 0, 0), focal_px=140.0, **lens):
    pose = make_pose(place)
    pose[:3, :3] = Rotation.from_euler("ZYX", turn_deg, degrees=True).as_matrix() @ FORWARD
    intrinsics = np.array([[focal_px, 0, 97.0], [0, focal_px, 62.0], [0, 0, 1]])
    return Camera("front", pose, intrinsics, 0, lambda: np.zeros((*SIZE, 3), np.uint8), **lens)


def road(grid=GRID):
    state = np.full(grid.shape, State.FREE, np.uint8)
    state[:, :, :2], state[:, :, 2] = State.UNOBSERVED, State.OCCUPIED
    return state


def clutter(grid):
    state, rng = road(grid), np.random.default_rng(0)
    for _ in range(60):
        x, y, z = rng.integers(grid.shape)
        wide, long, tall = rng.integers(1, 4, 3)
        state[x : x + wide, y : y + long, z : z + tall] = rng.choice([0, 2, 2])
    state[18:23, 18:23, 3:] = State.FREE
    return state


def cast_every_pixel(occupancy, camera, size=SIZE, step_px=0.5):
    """Walk rays face by face, all at once, with nothing from the kernels."""
    grid, state = occupancy.grid, occupancy.state
    axes = (np.linspace(-0.499, n - 0.501, round(n / step_px)) for n in size[::-1])
    rays = camera.rays(np.stack(np.meshgrid(*axes), -1).reshape(-1, 2))
    pose = np.linalg.inv(occupancy.world_from_grid) @ camera.world_from_camera
    rays = rays[np.isfinite(rays[:, 0])] @ pose[:3, :3].T
    origin = (pose[:3, 3] - grid.lower_m) / grid.voxel_size_m
    cells, seen = np.tile(np.floor(origin).astype(int), (len(rays), 1)), np.zeros(grid.shape, bool)
    while len(rays):
        below, above = cells < 0, cells >= grid.shape
        inside = ~(below | above).any(axis=1)
        seen[tuple(cells[inside].T)] = True
        going = ~(below & (rays <= 0) | above & (rays >= 0)).any(axis=1)
        going[inside] = state[tuple(cells[inside].T)] != State.OCCUPIED
        rays, cells = rays[going], cells[going]
        crossed = np.arange(len(rays)), np.abs((cells + (rays > 0) - origin) / rays).argmin(axis=1)
        cells[crossed] += np.sign(rays[crossed]).astype(int)
    return seen & (state != State.UNOBSERVED)


RIGS = {
    "level": camera(),
    "tilted and rolled": camera(turn_deg=(130, 20, 35)),
    "looking straight down": camera((0.13, 0.07, 3.5), (0, 90, 0)),
    "looking up": camera(turn_deg=(10, -75, 0)),
    "outside the grid": camera((-11.1, 9.3, 1.7), (-35, 0, 0)),
    "above the grid": camera((-3.1, 0.3, 7.1), (5, 50, 0)),
    "distorted": camera(distortion=np.array([-0.25, 0.06, 0.002, -0.001])),
    "folding inside the picture": camera(distortion=np.array([-0.4, 0.0, 0.0, 0.0])),
    "fisheye": camera(focal_px=75.0, distortion=np.array([0.02, 0, 0, 0]), fisheye=True),
    "fisheye that sees both poles": camera(focal_px=35.0, distortion=np.zeros(4), fisheye=True),
}


@pytest.mark.parametrize("rig", RIGS)
def test_mask_agrees_with_casting_every_pixel(rig):
    occupancy = Occupancy(GRID, clutter(GRID))
    mask, slow = Views().mask(occupancy, [RIGS[rig]]), cast_every_pixel(occupancy, RIGS[rig])
    assert slow.sum() > 100
    assert (slow & ~mask).sum() < 0.01 * slow.sum()
    assert (mask & ~slow).sum() < 0.03 * slow.sum()


def test_columns_taller_than_a_word_agree_too():
    grid = vt.GridSpec((-2.0, -2.0, -1.0), 0.1, (40, 40, 75))
    occupancy, fisheye = Occupancy(grid, clutter(grid)), RIGS["fisheye"]
    fisheye = replace(fisheye, world_from_camera=camera(turn_deg=(0, 0, 90)).world_from_camera)
    mask, slow = Views().mask(occupancy, [fisheye]), cast_every_pixel(occupancy, fisheye)
    assert (mask ^ slow).sum() < 0.03 * slow.sum()


def test_h21_the_first_surface_and_the_space_before_it_are_visible_and_nothing_else():
    state = road()
    state[30:32, :, 2:] = State.OCCUPIED
    mask = Views().mask(Occupancy(GRID, state), [camera()])
    assert mask[30, 15:26, 3:10].all()
    assert mask[21:30, 20, 6].all()
    assert not mask[31:].any()
    assert not mask[:20].any()
    assert not mask[22, 30].any()


def test_a_wall_whose_voxels_touch_only_at_their_edges_lets_nothing_through():
    state, (x, y, _) = road(), np.indices(GRID.shape)
    state[x + y == 49] = State.OCCUPIED
    mask = Views().mask(Occupancy(GRID, state), [camera((0, 0, 1.4), (45, 0, 0))])
    assert mask[x + y == 49].sum() > 50
    assert not mask[x + y > 49].any()


def test_unobserved_voxels_are_never_in_the_mask_and_hide_nothing():
    state = road()
    clear = Views().mask(Occupancy(GRID, state), [camera()])
    state[25, :, 3:] = State.UNOBSERVED
    mask = Views().mask(Occupancy(GRID, state), [camera()])
    assert clear[25, :, 3:].any()
    assert np.array_equal(mask, clear & (state != State.UNOBSERVED))


def test_the_far_road_and_the_air_above_it_have_no_holes():
    grid = vt.GridSpec.around_ego()
    mask = Views().mask(Occupancy(grid, road(grid)), [camera()])
    assert mask[150:, 70:130, 2:].all()


def test_cameras_add_up_and_utm_coordinates_change_nothing():
    state, world_from_grid = clutter(GRID), make_pose((5e5, 9e6, 300), yaw_rad=1.0)
    pair = [RIGS["level"], replace(RIGS["distorted"], name="other"), RIGS["outside the grid"]]
    each = [Views().mask(Occupancy(GRID, state), [one]) for one in pair]
    moved = [replace(c, world_from_camera=world_from_grid @ c.world_from_camera) for c in pair]
    both = Views().mask(Occupancy(GRID, state, world_from_grid), moved)
    assert np.array_equal(both, np.any(each, axis=0))


def test_only_the_first_picture_of_a_camera_is_needed():
    def missing():
        raise VoxtideError("7.png does not exist.")

    views, occupancy, broken = Views(), Occupancy(GRID, road()), replace(camera(), image=missing)
    with pytest.raises(VoxtideError, match=r"'front'.*size.*7\.png"):
        views.mask(occupancy, [broken])
    assert np.array_equal(views.mask(occupancy, [camera()]), views.mask(occupancy, [broken]))


def test_a_camera_with_no_focal_length_is_refused():
    with pytest.raises(VoxtideError, match="intrinsics"):
        Views().mask(Occupancy(GRID, road()), [camera(focal_px=0.0)])
