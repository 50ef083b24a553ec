from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box, Frame, Sweep
from voxtide.core.poses import make_pose, transform
from voxtide.labels.boxes import follow_boxes
from voxtide.sim import simulate
from voxtide.sim.options import SimOptions
from voxtide.tracking.motion import PASSING, STATIC, Motion
from voxtide.tracking.scan import Scan

CAR = (4.0, 2.0, 1.6)
SENSOR = make_pose((0, -20, 2))


def box(x=0.0, y=0.0, yaw=0.0, size=CAR, name="a", lift=0.0):
    return Box(make_pose((x, y, size[2] / 2 + lift), yaw_rad=yaw), size, "car", name)


def frame(time_s, boxes=(), points=(), classes=None, is_key=True):
    local = np.reshape(points, (-1, 3)) - SENSOR[:3, 3]
    sweep = Sweep(local.astype(np.float32), SENSOR, 0, classes=classes)
    return Frame(round(time_s * 1e9), np.eye(4), (sweep,), boxes=tuple(boxes), is_key=is_key)


def follow(frames, class_names=()):
    return list(follow_boxes((Motion.still(Scan.of(one)) for one in frames), class_names))


def block(x, y, z):
    axes = [np.linspace(a, b, round((b - a) / 0.07) + 1) for a, b in (x, y, z)]
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)


def body(length=4.0, width=2.0, top=1.6):
    """A car's near side, back and roof."""
    x, y, z = (-length / 2, length / 2), (-width / 2, width / 2), (0.3, top)
    return np.vstack([block(x, y[:1] * 2, z), block(x[:1] * 2, y, z), block(x, y, (top, top))])


ROAD = block((-9, 9), (-5, 5), (0, 0))


def owners_of(parts, boxes, speed_mps=10.0, classes=(), class_names=()):
    """Return each part's owners in the middle one of three frames."""
    sizes = [len(part) for part in parts]
    ids = np.repeat(classes, sizes).astype(np.uint8) if classes else None

    def moved(time_s):
        shift = make_pose((speed_mps * time_s, 0, 0))
        return [replace(one, world_from_box=shift @ one.world_from_box) for one in boxes]

    frames = [
        frame(-0.1, moved(-0.1)),
        frame(0, boxes, np.vstack(parts), ids),
        frame(0.1, moved(0.1)),
    ]
    return np.split(follow(frames, class_names)[1].owners, np.cumsum(sizes)[:-1])


@pytest.mark.parametrize("lift_m", [-0.2, 0.0, 0.2])
def test_box_slightly_too_small_takes_the_whole_car_and_no_road(lift_m):
    car, road = owners_of([body(4.4, 2.4, 1.65), ROAD], [box(lift=lift_m)])
    assert (car == 1).all()
    assert (road == STATIC).all()


def test_margin_grows_along_the_motion_only():
    ahead, beside = block((2.9, 2.9), (-0.3, 0.3), (0.5, 1)), block((0, 1), (1.9, 1.9), (0.5, 1))
    parts = [ahead, beside, body(), ROAD]
    assert [set(part) for part in owners_of(parts, [box()])[:2]] == [{1}, {STATIC}]
    assert [set(part) for part in owners_of(parts, [box()], 0)[:2]] == [{STATIC}, {STATIC}]


def test_wheels_go_with_the_car_but_a_kerb_and_a_slope_do_not():
    wheel = block((1, 1.5), (-0.97, -0.97), (0.07, 0.3))
    road = ROAD + np.outer(ROAD[:, 1] > 1.05, [0, 0, 0.15])
    tilt = make_pose(pitch_rad=0.04)
    _, wheel, road = owners_of(
        [body(), wheel - np.array([0, 0, 0.04]), transform(tilt, road)], [box()]
    )
    assert (wheel == 1).mean() >= 0.75
    assert (road == STATIC).all()


@pytest.mark.parametrize("speed_mps", [0, 10])
@pytest.mark.parametrize("top_m", [1.0, 3.0])
def test_wall_or_hedge_within_the_margin_is_not_taken(speed_mps, top_m):
    wall = block((-9, 9), (1.12, 1.12 + 0.7 * (top_m < 2)), (0, top_m))
    car, wall, _ = owners_of([body(3.98, 1.98), wall, ROAD], [box()], speed_mps)
    assert (car == 1).all()
    assert (wall <= STATIC).all()
    assert (wall == STATIC).all() or (speed_mps and top_m < 2)


def test_trailer_that_swings_out_of_its_one_box_leaves_nothing_static():
    trailer = transform(make_pose((2, 0, 0), yaw_rad=0.2), body(8, 2.4, 3) - [4, 0, 0])
    trailer, road = owners_of([trailer, ROAD], [box(size=(12, 2.5, 3.1))])
    assert set(trailer) == {1, PASSING}
    assert (road == STATIC).all()


def test_return_in_two_boxes_goes_to_the_one_it_is_deeper_in():
    points = [[1.6, 0, 0.8], [1.9, 0, 0.8]]
    assert owners_of([points], [box(), box(3.5, name="b")])[0].tolist() == [1, 3]


def test_ground_and_structure_classes_are_never_taken():
    parts = [[[0, 0, 0.8]], [[0, 0.1, 0.8]], [[0, 0.2, 0.8]], [[1, 0, 0.01]]]
    names = ("Road", "building", "unlabeled", "car")
    owners = owners_of(parts, [box()], classes=(0, 1, 2, 3), class_names=names)
    assert np.concatenate(owners).tolist() == [STATIC, STATIC, 1, 1]


def test_owners_do_not_depend_on_point_order_or_on_the_origin():
    points = np.vstack([body(4.4, 2.4), ROAD]) + np.array([0.003, 0.007, 0])
    order = np.random.default_rng(0).permutation(len(points))
    far, plain = make_pose((5e5, 5e6, 100)), frame(0, [box()], points[order])
    moved = replace(
        plain,
        world_from_ego=far,
        sweeps=(replace(plain.sweeps[0], world_from_sensor=far @ SENSOR),),
        boxes=(replace(box(), world_from_box=far @ box().world_from_box),),
    )
    expected = follow([frame(0, [box()], points)])[0].owners
    assert expected.any()
    assert np.array_equal(follow([moved])[0].owners, expected[order])


@pytest.mark.parametrize("marks_keys", [True, False])
def test_boxes_on_every_fifth_frame_are_interpolated_the_short_way_round(marks_keys):
    frames = [
        frame(i / 10, [box(i, yaw=3 + i / 50)] * (i % 5 == 0), is_key=i % 5 == 0 or not marks_keys)
        for i in range(21)
    ]
    for i, motion in enumerate(follow(frames)):
        (seen,) = motion.sightings
        assert (seen.track, seen.name, seen.upper_m) == (1, "a", (2, 1, 0.8))
        assert np.allclose(seen.world_from_object, box(i, yaw=3 + i / 50).world_from_box)
        assert np.allclose([*seen.velocity_mps, seen.yaw_rate_radps], [10, 0, 0, 0.2])


def test_short_gap_is_bridged_and_a_long_one_is_not():
    missing = {3, 4, *range(10, 35)}
    frames = [
        frame(i / 10, [box(y=9, name="b")] + [box(i)] * (i not in missing)) for i in range(40)
    ]
    absent = [i for i, motion in enumerate(follow(frames)) if len(motion.sightings) == 1]
    assert absent == list(range(10, 35))


def test_sweep_boxes_held_still_before_a_track_begins_are_moved_back_along_it():
    frames = [frame(i / 10, [box(max(i, 5))], is_key=i % 5 == 0) for i in range(1, 16)]
    places = [motion.sightings[0].world_from_object[0, 3] for motion in follow(frames)]
    assert np.allclose(places, range(1, 16))


def test_track_seen_once_has_unknown_velocity():
    (motion,) = follow([frame(0, [box(), box(9)])])
    assert [seen.track for seen in motion.sightings] == [1, 3]
    assert np.isnan([seen.velocity_mps for seen in motion.sightings]).all()


def test_jitter_leaves_standing_objects_at_exactly_zero_and_walkers_walking():
    noise = np.random.default_rng(0).normal(0, 0.1, (50, 20, 3)) * [1, 1, 0.3]
    speeds = np.arange(20) % 2 * 1.4
    frames = [
        frame(
            i / 10,
            [
                box(speeds[k] * i / 10 + x, 5 * k + y, yaw, name=str(k))
                for k, (x, y, yaw) in enumerate(row)
            ],
        )
        for i, row in enumerate(noise)
    ]
    seen = [motion.sightings for motion in follow(frames)]
    rates = np.array([[[*s.velocity_mps, s.yaw_rate_radps] for s in row] for row in seen])
    assert rates[:, ::2].any(axis=2).mean() < 0.01
    assert np.abs(rates[:, 1::2, 0] - 1.4).mean() < 0.12
    assert np.std([[s.world_from_object[0, 3] for s in row[::2]] for row in seen]) < 0.04


def test_one_wild_or_reversed_box_does_not_set_a_parked_car_moving():
    frames = [frame(i / 10, [box(x=i == 12, yaw=np.pi * (i == 20))]) for i in range(30)]
    seen = [motion.sightings[0] for motion in follow(frames)]
    assert not any(s.velocity_mps.any() or s.yaw_rate_radps for s in seen)
    assert np.allclose(seen[20].world_from_object, box().world_from_box)


def test_braking_car_has_its_speed_and_then_none():
    times = np.arange(50) / 10
    frames = [frame(t, [box(-((3 - min(t, 3)) ** 2))]) for t in times]
    speeds = np.array([motion.sightings[0].velocity_mps[0] for motion in follow(frames)])
    assert np.abs(speeds - 2 * np.maximum(3 - times, 0)).max() < 0.3
    assert not speeds[34:].any()


@pytest.mark.parametrize(("period_s", "boxes", "most"), [(0.1, 1, 17), (0, 1, 65), (0.1, 0, 1)])
def test_delay_is_bounded(period_s, boxes, most):
    read = count()
    motions = (Motion.still(Scan.of(frame(i * period_s, [box()] * boxes))) for i in read)
    assert len(list(islice(follow_boxes(motions), 100))) == 100
    assert next(read) < 100 + most


def test_box_with_no_place_is_refused():
    with pytest.raises(VoxtideError, match=r"track 'a'.*no usable"):
        follow([frame(0, [box(np.nan)])])


@pytest.mark.parametrize("noise_m", [0.0, 0.1])
def test_simulated_movers_are_taken_and_scenery_is_not(noise_m):
    log = simulate(frames=8, seed=1, options=SimOptions(azimuth_steps=400, box_noise_m=noise_m))
    motions = follow(log)
    owners = np.concatenate([motion.owners for motion in motions])
    moving = np.concatenate([motion.scan.moving() for motion in motions])
    classes = np.concatenate([motion.scan.classes(255) for motion in motions])
    assert (owners[moving] > 0).mean() > 0.95
    assert (owners[(classes >= 11) & (classes <= 16)] != STATIC).mean() < 0.001


def test_real_barriers_and_cones_stand(data):
    seen = [s for motion in follow(vt.open_log(data("nuscenes"))) for s in motion.sightings]
    fixed = [s.velocity_mps for s in seen if s.category.endswith(("barrier", "cone"))]
    assert len(fixed) > 1000
    assert np.nan_to_num(fixed).any(axis=1).mean() < 0.02
