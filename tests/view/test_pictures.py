import itertools
from dataclasses import replace

import numpy as np
import pytest

from tests.view.scenes import ODD_GRID, centroid, kind, noise, obstacle_mask, odd, street
from voxtide import Camera, GridSpec, Occupancy, State
from voxtide.core.poses import make_pose
from voxtide.view import camera_view, perspective_view, picture, top_view
from voxtide.view.perspective import choose_viewpoint, look_from
from voxtide.view.scene import make_scene

LEVEL_FROM_CAMERA = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


def camera_at(world_from_level):
    """A camera of focal length 200 that looks along x and sees a black 320 x 200 picture."""
    intrinsics = np.array([[200, 0, 150], [0, 200, 90], [0, 0, 1.0]])
    photo = np.zeros((200, 320, 3), np.uint8)
    return Camera("front", world_from_level @ LEVEL_FROM_CAMERA, intrinsics, 0, lambda: photo)


def test_from_above_every_column_of_an_odd_grid_lands_with_x_up_and_y_left():
    image = np.asarray(top_view(odd((5, 2, 1), (0, 0, 3), unobserved=[(1, 9), (6, 4)])))
    special = {(5, 2): "obstacle", (0, 0): "obstacle", (1, 9): "unobserved", (6, 4): "unobserved"}
    cell_px = 800 / 11
    for x, y in itertools.product(range(7), range(11)):
        row, column = 400 + (3 - x) * cell_px, 400 + (5 - y) * cell_px
        assert kind(image[int(row), int(column)]) == special.get((x, y), "free"), (x, y)
    assert kind(image[100, 400]) == "background"
    ego = centroid((image == 255).all(axis=2) & (np.arange(800) < 700)[:, None])
    assert ego == pytest.approx((3 * cell_px, 400 + 1.5 * cell_px), abs=3)


def test_from_above_a_van_casts_an_unobserved_shadow_and_a_car_a_partial_one():
    boxes = [(4, 8, -4, -2, 2.2), (4, 8, 2, 4, 1.0)]
    image = top_view(street(boxes=boxes, hidden=[(8, 16, -4, -2, 3), (8, 16, 2, 4, 0.9)]))
    at = lambda x, y: image.getpixel((400 - 25 * y, 400 - 25 * x))  # noqa: E731
    assert [kind(at(12, y)) for y in (-3, 0, 3)] == ["unobserved", "free", "partly_seen"]
    assert kind(at(6, -3)) == kind(at(6, 3)) == "obstacle" and at(6, -3) != at(6, 3)


def test_columns_finer_than_pixels_lose_no_obstacle_and_no_unobserved_space():
    grid = GridSpec((5, 5, 0), 0.1, (2400, 30, 2))
    for x in (1500, 1501, 1502):
        state = np.full(grid.shape, State.FREE, np.uint8)
        state[x, 7, 0], state[x - 600, 16] = State.OCCUPIED, State.UNOBSERVED
        kinds = list(
            map(kind, np.asarray(top_view(Occupancy(grid, state)))[:700, 395:405].reshape(-1, 3))
        )
        assert (kinds.count("obstacle"), kinds.count("unobserved")) == (1, 1)


@pytest.mark.parametrize("cell", [(5, 2, 1), (0, 10, 4), (6, 9, 0)])
def test_in_3d_a_voxel_of_an_odd_grid_lands_where_it_projects(cell):
    occupancy = odd(cell)
    pinhole = look_from(choose_viewpoint(make_scene(occupancy)), (1280, 800))
    expected = pinhole.project(ODD_GRID.centres_m([cell]))[0]
    assert centroid(obstacle_mask(perspective_view(occupancy))) == pytest.approx(expected, abs=4)


def test_in_3d_ahead_is_up_left_is_left_and_high_is_up():
    middle, ahead, left, high = (
        centroid(obstacle_mask(perspective_view(odd(cell))))
        for cell in [(3, 5, 1), (6, 5, 1), (3, 9, 1), (3, 5, 4)]
    )
    assert ahead[1] < middle[1] - 50 and left[0] < middle[0] - 100 and high[1] < middle[1] - 50


def test_in_3d_an_unobserved_column_lands_where_it_projects():
    occupancy = odd(unobserved=[(5, 2)])
    pinhole = look_from(choose_viewpoint(make_scene(occupancy)), (1280, 800))
    image = np.asarray(perspective_view(occupancy))
    pixels = pinhole.project(np.array([(1.75, -2.75, -0.5), (1.75, 0.25, -0.5)])).astype(int)
    assert "unobserved" in {kind(p) for p in image[pixels[0, 1], pixels[0, 0] - 4 :][:8]}
    assert kind(image[pixels[1, 1], pixels[1, 0]]) == "free"


def test_a_voxel_covers_the_hand_computed_pixels_of_a_camera_far_from_the_worlds_origin():
    world_from_grid = make_pose((5e6, 4e5, 30), yaw_rad=2.0)
    occupancy = replace(odd((6, 5, 3)), world_from_grid=world_from_grid)
    image = camera_view(occupancy, camera_at(world_from_grid @ make_pose((-3, -0.25, 0.5))))
    rows, columns = np.nonzero(obstacle_mask(image.point(lambda value: 2 * value)))
    # From the camera the voxel is 5 to 5.5 m ahead, 0.75 to 1.25 m right and 0.5 to 1 m up.
    assert (columns.min(), columns.max()) == pytest.approx((150 + 150 / 5.5, 150 + 250 / 5), abs=1)
    assert (rows.min(), rows.max()) == pytest.approx((90 - 200 / 5, 90 - 100 / 5.5), abs=1)
    assert image.size == (320, 200) and image.getpixel((20, 20)) == (0, 0, 0)


def test_a_camera_inside_an_occupied_voxel_still_sees_out():
    camera = camera_at(make_pose((0.25, -0.25, 0.75)))
    assert camera_view(odd((2, 7, 2)), camera).getpixel((150, 40)) == (0, 0, 0)


@pytest.mark.parametrize("view", [top_view, perspective_view])
def test_nothing_is_drawn_free_when_nothing_was_observed(view):
    grid = GridSpec.around_ego()
    image = view(Occupancy(grid, np.zeros(grid.shape, np.uint8)))
    kinds = {kind(colour) for _, colour in image.getcolors(1 << 16)}
    assert "unobserved" in kinds and not kinds & {"free", "partly_seen", "obstacle"}


@pytest.mark.parametrize(
    "grid",
    [ODD_GRID, GridSpec((0, 0, 0), 1, (1, 1, 1)), GridSpec((900, -70, 55), 0.02, (90, 1, 30))],
)
def test_any_grid_makes_a_sheet(grid):
    occupancy = noise(grid, 0)
    plain = picture(occupancy, draft=True)
    full = picture(occupancy, camera=camera_at(np.eye(4)), credit="Someone", draft=True)
    assert plain.width == full.width and plain.height < full.height
    assert (np.asarray(plain)[:670] == np.asarray(full)[:670]).all()


def test_a_title_keeps_its_letters_and_stays_in_its_place():
    sheet = lambda title: np.asarray(picture(odd(), title=title, draft=True))  # noqa: E731
    plain, long = sheet("Koln Strasse"), sheet("</script>\n" + "x" * 9000)
    assert (sheet("Köln Straße") == plain).all()
    rows, columns = np.nonzero((long != plain).any(axis=2))
    assert rows.max() < 70 and 1000 < columns.max() < 1400


def test_a_voxel_lands_where_the_lens_bends_it():
    camera = camera_at(make_pose((-3, 1.5, 0.75)))
    bent = replace(camera, distortion=np.array([-0.4, 0, 0, 0, 0]))
    masks = [
        obstacle_mask(camera_view(odd((6, 5, 2)), c).point(lambda v: 2 * v)) for c in (camera, bent)
    ]
    # The voxel's right edge is 3 m right and 5 m ahead.
    right = [np.nonzero(mask)[1].max() for mask in masks]
    assert right == pytest.approx([150 + 200 * 0.6, 150 + 200 * 0.6 * (1 - 0.4 * 0.36)], abs=1.5)
