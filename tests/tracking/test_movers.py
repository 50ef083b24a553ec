import weakref
from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.solids import Cuboid, Cylinder
from tests.tracking.yard import car, cast, film, motion_of, person
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, make_pose, transform
from voxtide.tracking.motion import PASSING, STATIC, Motion, Sighting
from voxtide.tracking.movers import MoverFinder, find_movers
from voxtide.tracking.scan import Scan


def owners_of(motions, which, solid):
    """Return the owners of one solid's returns, above the soles."""
    pairs = zip(motions, which, strict=True)
    return np.concatenate([m.owners[(w == solid) & (m.scan.points[2] > 0.1)] for m, w in pairs])


@pytest.mark.parametrize("frames", [2, 3, 10, 25])
@pytest.mark.parametrize("speed_mps", [-5.0, 5.0])
def test_a_car_is_one_track_from_first_frame_to_last_whether_it_comes_or_goes(frames, speed_mps):
    start_m = 10 if speed_mps > 0 else 22
    motions, which = film(lambda t: [car(start_m + speed_mps * t, 4)], frames)
    found = list(find_movers(motions))
    for motion, solids in zip(found, which, strict=True):
        (seen,) = motion.sightings
        assert seen.track == found[0].sightings[0].track and not seen.given
        assert (motion.owners[solids == 0] == seen.track).mean() > 0.95
        assert (motion.owners[solids != 0] == STATIC).all()
        assert seen.velocity_mps == pytest.approx([speed_mps, 0, 0], abs=0.5)


@pytest.mark.parametrize("period_s", [0.05, 0.5])
def test_a_cars_returns_line_up_in_its_own_frame_at_any_rate_and_in_utm(period_s):
    place_m = np.array([5e5, 1.2e7, 300])
    motions, _ = film(lambda t: [car(9 + 4 * t, 4)], 7, period_s, place_m)
    corners = []
    for index, motion in enumerate(find_movers(motions)):
        (seen,) = motion.sightings
        corner_m = place_m + np.array([7 + 4 * index * period_s, 3.1, 0])
        corners.append(transform(invert(seen.world_from_object), corner_m))
    assert np.ptp(corners, axis=0).max() < 0.15
    assert corners[0] == pytest.approx(seen.lower_m, abs=0.25)


def test_a_walker_does_not_take_the_hedge_beside_her_along():
    hedge = Cuboid((6, 16), (3.45, 4), (0, 1.4))
    motions, which = film(lambda t: [person(9 + 1.3 * t, 3), hedge], 20)
    found = list(find_movers(motions))
    assert (owners_of(found, which, 0) > 0).mean() > 0.9
    assert (owners_of(found, which, 1) == STATIC).mean() > 0.99


def test_a_car_that_stops_keeps_its_track_and_stands():
    def place_m(t):
        return 10 + 4 * min(t, 1) - 2 * min(t, 1) ** 2

    found = list(find_movers(film(lambda t: [car(place_m(t), 4)], 40)[0]))
    (first,), (last,) = found[0].sightings, found[-1].sightings
    assert last.track == first.track and first.velocity_mps[0] > 2
    assert not last.velocity_mps.any()


def test_poles_and_parked_cars_stay_static_under_pose_noise():
    points, _ = cast([car(12, 4), Cylinder((8, -2), 0.05, (0, 3)), person(15, -5)])
    errors_m = np.random.default_rng(0).normal(0, 0.08, (15, 3))
    for motion in find_movers(motion_of(points, i, error) for i, error in enumerate(errors_m)):
        assert not motion.sightings and (motion.owners == STATIC).mean() > 0.998


def test_the_order_of_points_changes_nothing():
    motions, _ = film(lambda t: [car(10 + 5 * t, 4), person(8, t - 3)], 8)
    order = np.random.default_rng(0).permutation(len(motions[0].scan))
    mixed = [motion_of(m.scan.frame.sweeps[0].points[order], i) for i, m in enumerate(motions)]
    for one, other in zip(find_movers(motions), find_movers(mixed), strict=True):
        assert len(one.sightings) == 2 and (one.owners[order] == other.owners).all()
        for a, b in zip(one.sightings, other.sightings, strict=True):
            assert (a.world_from_object == b.world_from_object).all()


def test_what_sticks_out_of_a_given_box_passes_and_a_missed_mover_is_found():
    motions, which = film(lambda t: [car(10 + 5 * t, 4), person(8, 1.4 * t - 3)], 10)
    boxed = []
    for index, (motion, solids) in enumerate(zip(motions, which, strict=True)):
        pose = make_pose((10 + 0.5 * index, 4, 0))
        box = Sighting(1, pose, (-1.6, -1, 0), (2, 1, 1.6), np.array([5.0, 0, 0]))
        inside = (solids == 0) & (motion.scan.points[0] > pose[0, 3] - 1.6)
        boxed.append(Motion(motion.scan, inside.astype(np.int32), (box,)))
    found = list(find_movers(boxed))
    for given, motion in zip(boxed, found, strict=True):
        assert (motion.owners[given.owners == 1] == 1).all()
        assert motion.sightings[0] is given.sightings[0] and len(motion.sightings) == 2
    assert set(owners_of(found, which, 0)) == {1, PASSING}


def test_returns_that_the_log_flags_are_never_static_even_in_a_single_frame():
    points, which = cast([car(10, 4)])
    (motion,) = find_movers([motion_of(points, 0, moving=which == 0)])
    assert (motion.owners == np.where(which == 0, PASSING, STATIC)).all()


def test_a_track_outlives_an_empty_sweep_and_a_frame_with_none():
    motions, _ = film(lambda t: [car(10 + 5 * t, 4)], 12)
    motions[5] = motion_of(np.empty((0, 3), np.float32), 5)
    motions[6] = Motion.still(Scan.of(replace(motions[6].scan.frame, sweeps=())))
    assert [[seen.track for seen in m.sightings] for m in find_movers(motions)] == [[2]] * 12
    assert list(find_movers([])) == []


@pytest.mark.parametrize(("start_m", "aside_m", "speed_mps"), [(22, 4, -5), (10, 0, 10)])
def test_with_no_look_ahead_each_push_returns_its_own_frame(start_m, aside_m, speed_mps):
    """The second car drives straight away, into space that no earlier beam crossed."""
    motions, which = film(lambda t: [car(start_m + speed_mps * t, aside_m)], 10)
    finder = MoverFinder(look_ahead_s=0)
    for motion in motions:
        (done,) = finder.push(motion)
        assert done.scan is motion.scan
    assert finder.finish() == []
    assert done.sightings[0].velocity_mps == pytest.approx([speed_mps, 0, 0], abs=0.5)
    assert (done.owners[which[-1] == 0] > 0).mean() > 0.95


@pytest.mark.parametrize(("period_s", "most"), [(0.1, 21), (0.0, 101)])
def test_only_a_bounded_stretch_of_scans_is_held_even_if_time_stands_still(period_s, most):
    points, finder, alive = cast([])[0][::20].copy(), MoverFinder(), weakref.WeakSet()
    returned = 0
    for index in range(most + 30):
        motion = motion_of(points, index, period_s=period_s)
        alive.add(motion.scan)
        returned += len(finder.push(motion))
    assert returned >= 30 and len(alive) <= 1.6 * most


@pytest.mark.parametrize("look_ahead_s", [-1.0, float("nan"), float("inf")])
def test_a_look_ahead_that_is_no_time_is_refused(look_ahead_s):
    with pytest.raises(VoxtideError, match="look_ahead_s"):
        MoverFinder(look_ahead_s)


def test_real_movers_are_found_without_their_flags(data):
    frames = list(vt.open_log(data("semantickitti/sequences/00")))
    moving = np.concatenate([Scan.of(frame).moving() for frame in frames])
    bare = (replace(f, sweeps=(replace(f.sweeps[0], moving=None),)) for f in frames)
    owners = np.concatenate([m.owners for m in find_movers(Motion.still(Scan.of(f)) for f in bare)])
    assert (owners[moving] > 0).mean() > 0.95
    assert (owners[~moving] == STATIC).mean() > 0.999
