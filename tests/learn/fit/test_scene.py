from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.learn.fit.yard import MONO, NAMES, RING, STEREO, Yard, states_in
from voxtide.core.poses import make_pose
from voxtide.labels.classes import choose_scheme
from voxtide.learn.fit.scene import first_parallax, fitted
from voxtide.learn.fit.steadying import steadied
from voxtide.learn.fit.stream import with_neighbours
from voxtide.learn.fit.views import Instant

UNOBSERVED, FREE, OCCUPIED = vt.State
GRID = vt.GridSpec((-2, -6, -1), 0.4, (36, 30, 14))


def fit(log):
    return list(fitted(log, GRID, choose_scheme(log, boxes=False), 0, 1))


@pytest.mark.parametrize(
    "lens",
    [
        {},
        {"distortion": np.array([-0.2, 0.03, 0, 0])},
        {"distortion": np.zeros(4), "fisheye": True},
    ],
)
def test_one_stereo_pair_places_the_wall_and_frees_only_what_it_sees_through(lens):
    (labels,) = fit(Yard(STEREO, 1, **lens))
    assert states_in(labels, (8.9, -2, 0.3), (9.1, 2, 2.1))[OCCUPIED] > 0.9
    assert states_in(labels, (5, -1, 0.7), (7.5, 1, 1.8))[FREE] > 0.9
    assert states_in(labels, (4.5, -1, -0.1), (8, 1, 0.1))[OCCUPIED] > 0.9
    assert states_in(labels, (9.3, -6, -1), (13, 6, 5))[FREE] == 0  # behind the wall
    assert states_in(labels, (-2, -6, 2.7), (13, 6, 5))[FREE] == 0  # against the sky
    assert states_in(labels, (-2, -6, -1), (0, 6, 5))[UNOBSERVED] == 1  # behind the cameras


def test_a_wall_with_no_texture_leaves_the_space_before_it_unobserved():
    (labels,) = fit(Yard(STEREO, 1, plain=["building"]))
    assert states_in(labels, (0, -2, 1.1), (13, 2, 1.9))[UNOBSERVED] == 1


def test_a_ring_with_no_overlap_places_the_walls_beside_it_and_takes_classes_from_masks():
    labels = fit(Yard(RING, 7, 3.0, sides=True, masks=True))[3]
    for y_m in (-4.2, 4.2):
        assert states_in(labels, (-0.5, y_m - 0.1, 0.3), (2.5, y_m + 0.1, 2))[OCCUPIED] > 0.9
    assert states_in(labels, (0.5, 2.5, 1), (1.5, 3.1, 1.8))[FREE] > 0.9
    assert states_in(labels, (-2, 4.1, -1), (13, 6, 5))[FREE] == 0
    by_height = [
        labels.semantics[18:24, :, z][labels.state[18:24, :, z] == OCCUPIED] for z in (2, 5)
    ]
    assert [NAMES[np.bincount(found).argmax()] for found in by_height] == ["road", "building"]


def test_a_crossing_car_is_occupied_where_it_is_and_leaves_no_trail():
    def car(time_s):
        return (5.8, 4 * time_s - 2.4, 0), (6.6, 4 * time_s - 1.2, 1.5)

    frames = fit(Yard(STEREO, 9, car=car))
    for labels, here, there in ((frames[0], 0, 0.8), (frames[8], 0.8, 0)):
        front = np.add(car(here), [(-0.1, 0.1, 0.3), (-0.7, -0.1, 0)])
        assert states_in(labels, *front)[OCCUPIED] > 0.8
        assert states_in(labels, *np.add(car(there), [(-0.1, 0, 0.3), (0, 0, 0)]))[OCCUPIED] == 0


@pytest.mark.parametrize("car_mps", [2.0, 5.0])
def test_a_single_camera_does_not_see_through_a_car_that_goes_its_way(car_mps):
    def car(time_s):
        return (5 + car_mps * time_s, 0.8, 0), (6 + car_mps * time_s, 2.4, 1.6)

    labels = fit(Yard(MONO, 7, 5.0, car=car, sides=True))[3]
    assert states_in(labels, *car(0.3))[FREE] == 0
    assert states_in(labels, (5, -2.4, 0.7), (7, -1.4, 1.8))[FREE] > 0.5


def test_poses_that_drift_upwards_are_steadied_and_keep_their_scale():
    def drifted(index, frame):
        drift = make_pose((0, 0, 0.03 * index))
        cameras = [replace(c, world_from_camera=drift @ c.world_from_camera) for c in frame.cameras]
        return Instant.of(
            replace(frame, world_from_ego=drift @ frame.world_from_ego, cameras=cameras)
        )

    *_, last = steadied(drifted(*each) for each in enumerate(Yard(MONO, 5, 3.0, sides=True)))
    np.testing.assert_allclose(last.world_from_ego[:3, 3], [1.2, 0, 0], atol=0.03)


@pytest.mark.parametrize(
    ("rig", "cause"), [(MONO, "no parallax"), (RING, "no parallax"), ({}, "no camera")]
)
def test_a_standing_rig_with_no_shared_view_is_refused(rig, cause):
    with pytest.raises(vt.VoxtideError, match=cause):
        first_parallax(Yard(rig, 2), 0.4)


def test_a_window_reads_no_further_than_it_reaches_and_forgets_what_is_behind():
    numbers = iter(range(100))
    windows = with_neighbours(numbers, 2)
    assert [next(windows) for _ in range(4)][::3] == [
        {0: 0, 1: 1, 2: 2},
        {-2: 1, -1: 2, 0: 3, 1: 4, 2: 5},
    ]
    assert next(numbers) == 6
