"""Boxes and unexplained obstacles, on hand-made scenes and in the simulator."""

from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import invert, make_pose, transform

GRID = vt.GridSpec((-10, -12, -1), 0.4, (100, 60, 10))
CAR, WALL, MATTRESS = (4.4, 1.8, 1.5), (14, 0.4, 2), (2, 1.2, 0.3)


def box(x, y, size_m=CAR, name="a", category="car"):
    return vt.Box(make_pose((x, y, size_m[2] / 2)), size_m, category, name)


def scene(solids, time_s=0.0, pose=None):
    """Return a level road with boxes on it, as an occupancy."""
    pose = np.eye(4) if pose is None else pose
    centres_m = GRID.centres_m(np.moveaxis(np.indices(GRID.shape), 0, -1))
    columns_m = transform(pose, centres_m[:, :, 0].reshape(-1, 3)).reshape(*GRID.shape[:2], 3)
    height_m = np.zeros((*GRID.shape[:2], 1))
    for solid in solids:
        apart_m = np.abs(columns_m - solid.world_from_box[:3, 3])[..., :2]
        height_m[(apart_m <= np.divide(solid.size_m[:2], 2) + 0.01).all(axis=2)] = solid.size_m[2]
    z_m = centres_m[..., 2]
    filled = (z_m > -0.1) & (z_m - 0.2 < height_m)
    top_m = np.where(filled, np.minimum(z_m + 0.199, height_m), np.nan).astype(np.float32)
    state = np.where(filled, 2, z_m > 0)
    return vt.Occupancy(GRID, state, pose, round(time_s * 1e9), top_m=top_m)


def test_a_box_takes_its_voxels_but_not_the_road_and_the_rest_is_listed():
    solids = [box(10, 4), box(20, 0, MATTRESS), box(12, -7, WALL)]
    objects = vt.ObjectTracker().update(scene(solids), solids[:1], [[3, -1]])
    marked = objects.occupancy
    mine = marked.instance == objects.box_ids[0]
    np.testing.assert_array_equal(mine, scene(solids[:1]).top_m > 0.1)
    assert objects.box_voxel_counts.tolist() == [mine.sum()]
    assert (marked.flow_mps[mine] == (3, -1)).all()
    assert np.isnan(marked.flow_mps[~mine]).all()
    assert {objects.class_names[one] for one in marked.semantics[mine]} == {"car"}
    assert sorted(one.kind for one in objects.unexplained) == ["compact", "long"]
    (found,) = objects.near([[0, 0], [25, 0]], 1.0)
    assert found.centre_m == pytest.approx((20, 0), abs=0.2)
    assert (found.length_m, found.width_m) == pytest.approx((2, 1.2), abs=0.41)
    assert found.height_m == pytest.approx(0.3, abs=0.02)
    assert np.isnan(found.velocity_mps).all()
    assert not objects.near([[0, 0], [15, 0]], 1.0)


@pytest.mark.parametrize("names", [("a", "b"), ("", ""), (-1, -1)])
def test_ids_last_and_velocities_are_over_the_ground_while_the_ego_turns(names):
    tracker, ids = vt.ObjectTracker(), set()
    for step in range(8):
        time_s, way = step / 10, 1 - 2 * (step % 2)
        pose = make_pose((6 * time_s, 0, 0), yaw_rad=0.4 * time_s)
        cars = [box(8 + 12 * time_s, 5, name=names[0]), box(14, -2, name=names[1])]
        objects = tracker.update(scene([*cars, box(22, 1, MATTRESS)], time_s, pose), cars[::way])
        (mattress,) = objects.unexplained
        ids.add((*objects.box_ids[::way].tolist(), mattress.id))
    assert len(ids) == 1
    assert mattress.age_s == pytest.approx(0.7)
    expected = [[12 * np.cos(0.28), -12 * np.sin(0.28)], [0, 0]]
    np.testing.assert_allclose(objects.box_velocities_mps[::way], expected, atol=1e-6)


def test_flow_carries_an_unexplained_movers_id_past_its_own_length():
    tracker, found = vt.ObjectTracker(), []
    for step in range(3):
        flow_mps = np.broadcast_to(np.float32([8, 0]), (*GRID.shape, 2))
        occupancy = scene([box(4 * step, 0, (1, 1, 1))], step / 2)
        found += tracker.update(replace(occupancy, flow_mps=flow_mps)).unexplained
    assert [(one.id, one.velocity_mps) for one in found] == [(found[0].id, (8, 0))] * 3


def test_an_id_survives_a_short_absence_but_not_a_long_one_or_a_restart():
    tracker, there = vt.ObjectTracker(), [box(9, 0, MATTRESS)]
    frames = [(there, 0), ([], 0.3), (there, 0.6), (there, 3), (there, 0)]
    ids = [[one.id for one in tracker.update(scene(*frame)).unexplained] for frame in frames]
    assert ids == [[2], [], [2], [4], [6]]


def test_what_lies_behind_a_moving_box_is_a_trail_unless_it_is_known_to_stand():
    solids = [box(15, 0), box(9, 0, MATTRESS)]
    standing = replace(scene(solids), flow_mps=np.zeros((*GRID.shape, 2), np.float32))
    for occupancy, kind in ((scene(solids), "trail"), (standing, "compact")):
        (found,) = vt.ObjectTracker().update(occupancy, solids[:1], [[10, 0]]).unexplained
        assert found.kind == kind


def test_an_unobserved_grid_has_no_objects():
    empty = vt.Occupancy(GRID, np.zeros(GRID.shape, np.uint8))
    objects = vt.ObjectTracker().update(empty, [box(5, 0)])
    assert objects.box_voxel_counts.tolist() == [0]
    assert objects.unexplained == objects.near([[0, 0]]) == ()


@pytest.mark.parametrize(
    ("boxes", "velocities", "message"),
    [
        ([box(np.nan, 0)], None, "Box 0 has no usable"),
        ([box(0, 0), replace(box(0, 0), world_from_box=np.zeros((4, 4)))], None, "Box 1"),
        ([[1, 2, 3]], None, "Give vt.Box"),
        ([box(0, 0)], [[1, 2], [3, 4]], "Give 1 rows"),
    ],
)
def test_bad_boxes_are_refused(boxes, velocities, message):
    with pytest.raises(vt.VoxtideError, match=message):
        vt.ObjectTracker().update(scene([]), boxes, velocities)


def mapped(log):
    mapper, grid = vt.Mapper(0.4, threads=1), vt.GridSpec.around_ego(half_width_m=30)
    for frame in log:
        mapper.update(frame)
        yield frame, mapper.occupancy(grid, frame.world_from_ego)


def test_simulated_debris_keeps_one_id_as_the_ego_drives_up():
    log = vt.simulate("debris", frames=12, options=vt.SimOptions(azimuth_steps=700))
    tracker, found = vt.ObjectTracker(), []
    for frame, occupancy in mapped(log):
        ahead = tracker.update(occupancy, frame.boxes).near([[0, 0], [25, 0]], 0.9)
        (debris,) = (one for one in ahead if len(one.voxels) > 2)
        found.append(debris)
    assert {(one.id, one.kind) for one in found} == {(debris.id, "compact")}
    assert found[0].centre_m[0] - debris.centre_m[0] > 3
    assert (log.truth(11, occupancy.grid).state[tuple(debris.voxels.T)] == 2).mean() > 0.7


def test_a_box_that_is_left_out_becomes_an_unexplained_obstacle():
    ((frame, occupancy),) = mapped(vt.simulate(frames=1, options=vt.SimOptions(azimuth_steps=700)))
    whole = vt.ObjectTracker().update(occupancy, frame.boxes)
    out = whole.box_voxel_counts.argmax()
    rest = vt.ObjectTracker().update(occupancy, frame.boxes[:out] + frame.boxes[out + 1 :])
    ids = rest.occupancy.instance[whole.occupancy.instance == whole.box_ids[out]]
    assert np.isin(ids, [one.id for one in rest.unexplained]).mean() > 0.9
    largest = next(one for one in rest.unexplained if one.id == np.bincount(ids).argmax())
    place_m = (invert(frame.world_from_ego) @ frame.boxes[out].world_from_box)[:2, 3]
    assert np.hypot(*(place_m - largest.centre_m)) < frame.boxes[out].size_m[0] / 2
