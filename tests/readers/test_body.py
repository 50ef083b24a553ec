"""H6: the ego's body leaves no trail, and nothing else is taken for it."""

import numpy as np
import pytest

from voxtide.core.poses import invert, make_pose, transform
from voxtide.readers import open_log

ROAD = ((-500, -500, -1), (500, 500, 0))
WORLDS = {
    "open road": [],
    "wall": [((-500, 1.4, 0), (500, 2, 4))],
    "guard rail": [((-500, -1.45, 0.45), (500, -1.35, 0.75))],
    "corridor": [
        ((-500, 1.4, 0), (500, 2, 3)),
        ((-500, -2, 0), (500, -1.4, 3)),
        ((-500, -2, 2.3), (500, 2, 3)),
    ],
    "parked car": [((-1, 1.4, 0), (3, 3.1, 1.5))],
    "posts": [((x, 1.4, 0), (x + 0.1, 1.5, 2)) for x in range(-6, 30)],
}
CAR = ((-1.6, -0.85, -1.2), (2.3, 0.85, -0.4))


def cast(boxes, world_from_sensor, beams):
    """Return what a spinning LiDAR sees of axis-aligned boxes, in its own frame."""
    up, around = np.meshgrid(np.radians(np.linspace(-45, 45, beams)), np.radians(np.arange(360.0)))
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)
    rays = rays.reshape(-1, 3) + 1e-9
    rays_world, range_m = rays @ world_from_sensor[:3, :3].T, np.full(len(rays), np.inf)
    for box in boxes:
        faces = (np.array(box)[:, None] - world_from_sensor[:3, 3]) / rays_world
        enter, leave = faces.min(0).max(1), faces.max(0).min(1)
        range_m = np.where((enter > 0) & (enter < leave), np.minimum(range_m, enter), range_m)
    return (rays * range_m[:, None])[range_m < 40]


def straight(count, step_m, **angles):
    return [make_pose((i * step_m, 0, 1.7), **angles) for i in range(count)]


def masks(write_folder, scans, poses):
    rows = [np.column_stack([scan, np.zeros(len(scan))]) for scan in scans]
    return [frame.sweeps[0].on_body for frame in open_log(write_folder(rows, poses))]


def with_body(scans, count, box=CAR):
    rng = np.random.default_rng(1)
    return [np.concatenate([rng.uniform(*box, (count, 3)), scan]) for scan in scans]


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("count", "step_m", "beams"), [(5, 0.3, 64), (10, 1, 16), (24, 0.5, 32)])
def test_resampled_body_goes_and_the_world_stays(write_folder, world, count, step_m, beams):
    poses = straight(count, step_m)
    scans = with_body([cast([ROAD, *WORLDS[world]], pose, beams) for pose in poses], 400)
    for on_body in masks(write_folder, scans, poses):
        assert on_body[:400].all()
        assert not on_body[400:].any()


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("count", "step_m"), [(5, 0.25), (6, 1), (20, 0.2)])
@pytest.mark.parametrize("beams", [16, 48])
def test_nothing_goes_where_there_is_no_body(write_folder, world, count, step_m, beams):
    poses = straight(count, step_m, pitch_rad=0.1)
    scans = [cast([ROAD, *WORLDS[world]], pose, beams) for pose in poses]
    assert not np.concatenate(masks(write_folder, scans, poses)).any()


@pytest.mark.parametrize("points", [30, 100])
@pytest.mark.parametrize("yaw_rad", [0, 1.57])
def test_sparse_bonnet_goes_however_the_sensor_is_turned(write_folder, points, yaw_rad):
    poses = straight(6, 0.8, yaw_rad=yaw_rad)
    bonnets = with_body([np.empty((0, 3))] * 6, points, ((1, -0.8, -0.9), (2.2, 0.8, -0.8)))
    turn = invert(make_pose(yaw_rad=yaw_rad))
    scans = [
        np.concatenate([transform(turn, bonnet), cast([ROAD], pose, 32)])
        for bonnet, pose in zip(bonnets, poses, strict=True)
    ]
    for on_body in masks(write_folder, scans, poses):
        assert on_body[:points].all()
        assert not on_body[points:].any()


def test_an_edge_that_returns_now_and_then_goes_and_a_small_thing_on_the_way_stays(write_folder):
    poses, edge = straight(12, 0.5), [[2.9, 0.5, -0.9]]
    thing = ((5.0, -1.5, 0.5), (5.15, -1.35, 0.65))
    scans = with_body([cast([ROAD, thing], pose, 64) for pose in poses], 400)
    scans = [np.concatenate([scan, edge]) if i % 4 == 0 else scan for i, scan in enumerate(scans)]
    for index, on_body in enumerate(masks(write_folder, scans, poses)):
        assert on_body[-1] == (index % 4 == 0)
        assert not on_body[400:-1].any()


@pytest.mark.parametrize("xs_m", [[0] * 8, [0, 0.3, 0.6, 0.9, 1.2], [0, 0.5, 1, 0.5, 0]])
def test_table_ahead_stays_while_the_sensor_stands_nears_or_backs_off(write_folder, xs_m):
    poses = [make_pose((x, 0, 1.7)) for x in xs_m]
    scans = [cast([ROAD, ((1.6, -0.8, 0), (3.2, 0.8, 1))], pose, 64) for pose in poses]
    assert not np.concatenate(masks(write_folder, scans, poses)).any()


def test_small_room_stays(write_folder):
    walls = [
        ((-2, 1, 0), (3, 2, 3)),
        ((-2, -2, 0), (3, -1, 3)),
        ((-2, -2, 0), (-1.5, 2, 3)),
        ((2.5, -2, 0), (3, 2, 3)),
        ((-2, -2, 2.4), (3, 2, 3)),
    ]
    poses = straight(6, 0.2)
    scans = [cast([ROAD, *walls], pose, 64) for pose in poses]
    assert not np.concatenate(masks(write_folder, scans, poses)).any()


def test_long_wait_before_driving_off_neither_hides_the_body_nor_takes_a_post(write_folder):
    poses = straight(40, 0) + straight(8, 1)
    post = ((0, 1.5, 0), (0.2, 1.7, 2))
    scans = with_body([cast([ROAD, post], pose, 16) for pose in poses], 400)
    for on_body in masks(write_folder, scans, poses):
        assert on_body[:400].all()
        assert not on_body[400:].any()


@pytest.mark.parametrize("count", [5, 10, 40])
def test_real_scans_as_a_plain_folder_lose_the_known_car_and_no_more(write_folder, drive, count):
    sweeps = [frame.sweeps[0] for frame in open_log(drive, deskew=False)[:count]]
    poses = [sweep.world_from_sensor for sweep in sweeps]
    learned = np.concatenate(masks(write_folder, [sweep.points for sweep in sweeps], poses))
    known = np.concatenate([sweep.on_body for sweep in sweeps])
    assert learned[known].mean() > 0.97
    assert not learned[~known].any()
