from itertools import product

import numpy as np
import pytest

import voxtide as vt
from tests.sim.truth import exact
from tests.sim.truth.exact import CAR, LEAF, ROAD, WALL, box, car, level, scene
from voxtide.core.occupancy import LAYERS
from voxtide.core.poses import invert, make_pose, transform
from voxtide.sim.truth import TOLERANCE_M, Truth
from voxtide.sim.truth.tiles import tiles_of

GRID = vt.GridSpec((-1.0, 2.0, -1.0), 0.5, (7, 11, 5))
"""x from -1 to 2.5, y from 2 to 7.5 and z from -1 to 1.5."""


def truth(*parts, actors=(), time_s=0.0, pose=None):
    return Truth(scene(*parts, actors=actors)).at(time_s, GRID, np.eye(4) if pose is None else pose)


def cells(*blocks):
    mask = np.zeros(GRID.shape, bool)
    for block in blocks:
        mask[block] = True
    return mask


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected)


def test_a_box_on_a_road_fills_the_cells_counted_by_hand():
    found = truth(level(-0.2), box((0.1, 3.1, -0.3), (1.4, 5.4, 1.2), CAR, 3))
    earth, road, body, core = np.s_[..., 0], np.s_[..., 1], np.s_[2:5, 2:7, 1:], np.s_[3, 3:6, 1:4]
    same(found.state, 1 + cells(earth, road, body))
    same(found.interior, cells(earth, core))
    same(found.semantics, np.where(cells(body), CAR, ROAD * cells(earth, road)))
    same(found.instance, 3 * cells(body))
    same(np.isfinite(found.top_m), cells(road, body) & ~cells(core))
    np.testing.assert_allclose(found.top_m[0, 0, 1], -0.2, atol=1e-6)
    np.testing.assert_allclose(found.top_m[2, 2, 1:], [0, 0.5, 1, 1.2], atol=1e-6)
    same(found.flow_mps[found.state == 2], 0)
    assert np.isnan(found.flow_mps[found.state == 1]).all()


def test_a_wire_and_a_leaf_far_thinner_than_a_voxel_are_occupied():
    leaf = exact.sheet([(2.1, 2.1, 1.1), (2.11, 2.1, 1.1), (2.1, 2.11, 1.11)])
    found = truth(box((0.1, 7.1, -0.4), (0.102, 7.102, 0.9)), leaf)
    same(found.state, 1 + cells(np.s_[2, 10, 1:4], np.s_[6, 0, 4]))
    assert found.semantics[6, 0, 4] == LEAF
    assert not found.interior.any()


def test_a_road_on_a_voxel_face_holds_returns_rounded_to_either_side():
    found = truth(level(0.0))
    same(found.state, 1 + cells(np.s_[..., :3]))
    same(found.interior, cells(np.s_[..., 0]))
    same(found.top_m[..., 1:3], 0)
    same(truth(level(-0.001)).state, 1 + cells(np.s_[..., :2]))


@pytest.mark.parametrize(("gap_m", "buried"), [(-0.1, True), (0.0, True), (0.01, False)])
def test_a_wall_between_two_houses_is_interior_unless_there_is_a_gap(gap_m, buried):
    houses = box((-9, -9, -0.2), (0.7, 9, 9)), box((0.7 + gap_m, -9, -0.2), (9, 9, 9))
    found = truth(level(-0.2), *houses)
    same(found.state, 2)
    same(~found.interior, cells() if buried else cells(np.s_[3, :, 1:]))


def test_a_face_that_two_solids_share_on_the_outside_is_a_surface():
    found = truth(box((-9, -9, -9), (9, 9, 1.2)), box((-8, -8, -8), (8, 8, 1.2)))
    same(~found.interior, cells(np.s_[..., 4]))


def test_an_upright_step_in_the_ground_is_a_surface_with_earth_behind_it():
    step = exact.quad((0.7, -50, -0.7), (0.7, 50, -0.7), (0.7, 50, 1.2), (0.7, -50, 1.2))
    found = truth(level(-0.7, east=0.7), step, level(1.2, west=0.7, label=13))
    same(found.state, 1 + cells(np.s_[..., 0], np.s_[3:]))
    same(found.interior, cells(np.s_[4:, :, :4]))
    same(found.semantics[4:], 13)


def test_a_grid_wholly_in_a_solid_the_earth_or_the_air_meets_no_face():
    assert truth(box((-90, -90, -90), (90, 90, 90))).interior.all()
    assert truth(level(30)).interior.all()
    same(truth(level(-30)).state, 1)
    same(truth(level(0), pose=make_pose((500, 0, 0))).state, 1)
    same(truth().state, 1)


def test_an_object_owns_a_shared_voxel_in_any_order():
    parts = level(-0.1), box((0.1, 3.1, -0.4), (0.2, 3.2, -0.05)), level(-0.2, label=13)
    for found in (truth(*parts), truth(*parts[::-1])):
        same(found.semantics[..., 1], np.where(cells(np.s_[2, 2])[..., 1], WALL, ROAD))


def test_flow_is_the_rigid_velocity_along_the_axes_of_a_turned_grid():
    turning = car((-4.2, -0.3, 0.1, 0, 0, -0.25), (-4.2, 1.7, 0.1, 0, 0, 0.25))
    pose = make_pose(yaw_rad=np.pi / 2)
    found = truth(level(-0.2), actors=[turning], time_s=0.5, pose=pose)
    body = cells(np.s_[2:5, 3:6, 2:5])
    same(found.instance, 7 * body)
    x, y, _ = (GRID.centres_m(np.argwhere(body)) - (0.7, 4.2, 0)).T
    expected = np.column_stack([2 - 0.5 * y, 0.5 * x, 0 * x])
    np.testing.assert_allclose(found.flow_mps[body], expected, atol=1e-5)
    same(found.flow_mps[..., :2, :], 0)


def test_a_future_frame_shows_a_car_that_has_come_from_afar_and_stopped():
    arriving = [car((-99, 4.2, 0.1, 0, 0, 0), (0.7, 4.2, 0.1, 0, 0, 0))]
    same(truth(actors=arriving).state, 1)
    future = truth(actors=arriving, time_s=1.5)
    same(future.instance, 7 * cells(np.s_[2:5, 3:6, 2:5]))
    same(future.flow_mps[future.state == 2], 0)
    assert future.timestamp_ns == 1_500_000_000


def test_a_track_gives_the_centre_and_velocity_of_its_box():
    moving = car((1, 2, 0, 0, 0, 0), (4, 6, 0, 0, 0, 0))
    (track,) = Truth(scene(actors=[moving])).tracks([0, 0.5, 2])
    assert (track.instance, track.category) == (7, "car")
    same(track.world_from_box[:, :3, 3], [(1, 2, 0.5), (2.5, 4, 0.5), (4, 6, 0.5)])
    np.testing.assert_allclose(track.velocity_mps, [(3, 4, 0), (3, 4, 0), (0, 0, 0)], atol=1e-6)


def hills_and_clutter(rng):
    z = rng.uniform(-1, 0.5, (5, 5))
    ground = [
        exact.quad(*((2.5 * a - 5, 2.5 * b - 5, z[a, b]) for a, b in square))
        for i, j in product(range(4), repeat=2)
        for square in [((i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1))]
    ]
    solids = [exact.hull(rng.uniform(-1.5, 1.5, 3) + rng.normal(0, 0.8, (9, 3))) for _ in range(7)]
    leaves = exact.sheet(rng.uniform(-2, 2, (30, 1, 3)) + rng.normal(0, 0.2, (30, 3, 3)))
    return [*ground, *solids, leaves]


@pytest.mark.parametrize("seed", range(6))
def test_a_grid_turned_any_way_agrees_with_the_slow_reference(seed):
    rng = np.random.default_rng(seed)
    parts, size_m = hills_and_clutter(rng), rng.uniform(0.15, 0.22)
    grid = vt.GridSpec((-1.9, -2.3, -1.4), size_m, (17, 21, 13))
    roll, pitch, yaw = rng.uniform(-np.pi, np.pi, 3) * (seed / 5, seed / 5, 1)
    pose = make_pose(rng.uniform(-0.2, 0.2, 3), roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw)
    found = Truth(scene(*parts)).at(0, grid, pose)
    same(found.state, 1 + exact.occupied(parts, grid, pose, TOLERANCE_M))

    points = transform(invert(pose), exact.outer_points(parts, rng, per_m2=700))
    hit, within = grid.locate(points)
    assert (found.top_m[tuple(hit.T)] >= points[within, 2] - 1e-5).all()  # NaN if interior
    sampled = np.zeros(grid.shape, bool)
    sampled[tuple(hit.T)] = True
    outer = (found.state == 2) & ~found.interior
    assert 0.85 * outer.sum() < sampled.sum() <= outer.sum()  # samples miss the slivers
    assert found.interior.sum() > 300


def test_a_longer_street_gives_the_same_bytes_from_the_same_faces():
    def street(length_m):
        return scene(*(box((x, 3, 0.1), (x + 1.7, 4, 0.9)) for x in range(-40, length_m, 2)))

    short, long = street(40), street(400)
    before, after = (Truth(s).at(0, GRID, np.eye(4)) for s in (short, long))
    for name in ("state", *LAYERS):
        same(getattr(before, name), getattr(after, name))
    (run,) = tiles_of(long.static).near(np.array([(-1, 2), (2.5, 7.5)]))
    assert run.stop - run.start == 8 * 12


def test_a_time_or_a_grid_beyond_reason_is_refused():
    with pytest.raises(vt.VoxtideError, match="time_s is nan"):
        truth(time_s=np.nan)
    with pytest.raises(vt.VoxtideError, match="larger voxels"):
        Truth(scene()).at(0, vt.GridSpec.around_ego(0.001), np.eye(4))
