"""The mapper on the simulator's hard cases, with noise on, judged by the geometry's own truth."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pytest

import voxtide as vt
from tests.mapping.scenes import FREE, OCCUPIED, UNOBSERVED, centres
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.poses import invert, transform

SENSORS = vt.SimOptions(azimuth_steps=900, boxes=False)
AHEAD = vt.GridSpec((-4, -9, -0.9), 0.2, (160, 90, 32))
ROAD = OCC3D_CLASSES.index("driveable_surface")


@dataclass
class Run:
    """The map after each frame, and the truth on the same grid."""

    log: vt.Log
    maps: list
    sweeps: list

    def truth(self, index):
        return self.log.truth(index, AHEAD)

    def subject(self, index, role):
        return self.truth(index).instance == self.log.scene.subjects[role]

    def state_at(self, index, points_world):
        """Return the map's states of those points that are in its grid."""
        mapped = self.maps[index]
        cells, _ = AHEAD.locate(transform(invert(mapped.world_from_grid), points_world))
        return mapped.state[tuple(cells.T)]

    def world(self, index, mask):
        return transform(self.maps[index].world_from_grid, centres(AHEAD)[mask.ravel()])


@lru_cache(1)
def run(scene, frames, seed=0, options=SENSORS, **settings):
    log = vt.simulate(scene, seed=seed, frames=frames, options=options)
    mapper, done = vt.Mapper(voxel_size_m=0.2, max_range_m=32.0, **settings), Run(log, [], [])
    for frame in log:
        mapper.update(frame)
        done.maps.append(mapper.occupancy(AHEAD, frame.world_from_ego))
        done.sweeps.append(frame.sweeps[0])
    return done


def share(states, state):
    assert len(states) >= 10
    return np.mean(states == state)


def known_fault(reason):
    """Mark what the mapper should do and does not yet. The test fails once it does."""
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)


def road(truth):
    return (truth.state == OCCUPIED) & (truth.semantics == ROAD) & ~truth.interior


def test_h16_the_road_stays_while_the_car_that_drives_off_clears():
    done = run("driving-off", 40)
    parked = done.world(3, done.subject(3, "car") & (done.maps[3].state == OCCUPIED))
    parked = parked[parked[:, 2] > 0.4]
    assert len(parked) > 100
    assert not np.any(done.state_at(39, parked) == OCCUPIED)
    assert share(done.state_at(39, parked), FREE) > 0.8
    seen = done.world(3, road(done.truth(3)) & (done.maps[3].state == OCCUPIED))
    assert share(done.state_at(39, seen), OCCUPIED) > 0.9
    assert share(done.maps[39].state[road(done.truth(39))], FREE) < 0.005


def test_h17_poles_and_a_railing_stay_as_the_ego_passes():
    done = run("thin-poles", 25)
    for index in range(12, 25, 3):
        state, instance = done.maps[index].state, done.truth(index).instance
        for role in ("pole", "pole-2", "pole-3"):
            pole = instance == done.log.scene.subjects[role]
            heights = (pole & (state == OCCUPIED)).any(axis=(0, 1))
            assert heights[6:14].all(), (index, role)  # from 0.3 to 1.9 m
        assert share(state[instance == done.log.scene.subjects["railing"]], FREE) < 0.02


def test_h23_nothing_that_the_van_hides_is_free():
    done, hidden_frames = run("pedestrian", 36), 0
    for index in range(6, 36, 2):
        person, sweep = done.subject(index, "pedestrian"), done.sweeps[index]
        near = np.abs(sweep.points_world() - done.world(index, person).mean(axis=0)) < 1.2
        if np.any(near.all(axis=1) & (sweep.classes == OCC3D_CLASSES.index("pedestrian"))):
            continue
        hidden_frames += 1
        truth, van = done.truth(index), done.subject(index, "van")
        assert share(done.maps[index].state[person], FREE) == 0
        assert share(done.maps[index].state[van & truth.interior], FREE) == 0
    assert hidden_frames >= 3


def test_h24_free_space_that_goes_out_of_sight_ages_to_unobserved():
    done, kept = run("pedestrian", 36), run("pedestrian", 36, keep_all=True)
    # Space that was seen from afar passes over the highest beam as the ego nears it.
    once_free = kept.world(35, kept.maps[35].state == FREE)
    for sweep in done.sweeps[14:]:  # the last 2.1 s
        x, y, z = sweep.points.T
        highest = np.max(z / np.hypot(x, y))
        x, y, z = transform(invert(sweep.world_from_sensor), once_free).T
        once_free = once_free[z - 0.25 > highest * np.hypot(x, y)]
    assert share(done.state_at(35, once_free), UNOBSERVED) == 1


@pytest.mark.parametrize(
    "heights_m",
    [
        (0.4, 1.5),
        pytest.param((1.5, 9.0), marks=known_fault("level beams beyond it return nothing")),
    ],
)
def test_h36_dust_clears_within_half_a_second(heights_m):
    done = run("dust", 26)  # the cloud is gone at frame 20
    noise = done.log.class_names.index("noise")
    dust = np.concatenate([s.points_world()[s.classes == noise] for s in done.sweeps])
    dust = dust[(dust[:, 2] > heights_m[0]) & (dust[:, 2] < heights_m[1])]
    assert share(done.state_at(19, dust), OCCUPIED) > 0.1
    assert share(done.state_at(25, dust), OCCUPIED) == 0


def test_the_block_stands_out_in_top_m():
    done = run("low-block", 20)
    truth, mapped, block = done.truth(19), done.maps[19], done.subject(19, "block")
    assert np.nanmax(mapped.top_m[block]) == pytest.approx(np.nanmax(truth.top_m[block]), abs=0.04)
    assert np.nanmax(mapped.top_m[block]) - np.nanmedian(mapped.top_m[road(truth)]) > 0.25


@pytest.mark.parametrize("scene", ["speed-bump", "ramp"])
def test_a_road_that_rises_is_not_freed(scene):
    done = run(scene, 28)
    for index in (9, 18, 27):
        surface = road(done.truth(index))
        is_raised = done.world(index, surface)[:, 2] > 0.03
        assert share(done.maps[index].state[surface][is_raised], FREE) < 0.01


def test_a_ramps_face_is_not_freed():
    done = run("ramp", 28)
    for index in (9, 18, 27):
        surface = road(done.truth(index))
        height_m = done.world(index, surface)[:, 2]
        assert (
            share(done.maps[index].state[surface][(height_m > 0.03) & (height_m < 1.2)], FREE)
            < 0.001
        )


def test_a_gantry_is_seen_and_not_freed():
    done = run("gantry", 16, options=vt.SimOptions(lidar="32", boxes=False))
    overhead = done.subject(15, "gantry") & (centres(AHEAD)[:, 2] > 4).reshape(AHEAD.shape)
    assert np.sum(done.maps[15].state[overhead] == OCCUPIED) > 30
    assert share(done.maps[15].state[overhead], FREE) < 0.02


def test_a_standing_ego_does_not_flicker():
    done = run("standing-ego", 30)
    truths = [done.truth(index) for index in range(20, 30, 3)]
    fixed = np.all([(t.state == OCCUPIED) & (t.instance == 0) for t in truths], axis=0)
    states = np.array([mapped.state[fixed] for mapped in done.maps[20:]])
    states = states[:, states[0] == OCCUPIED]
    assert share(states.min(axis=0), OCCUPIED) > 0.98
    assert share(states.min(axis=0), FREE) < 0.001


def test_on_random_streets_far_fewer_occupied_voxels_are_free_than_with_log_odds():
    freed = {}
    for model in ("safe", "octomap"):
        states = []
        for seed in range(3):
            done = run("street", 12, seed, sensor_model=model)
            truth = done.truth(11)
            states.append(done.maps[11].state[(truth.state == OCCUPIED) & ~truth.interior])
        freed[model] = share(np.concatenate(states), FREE)
    assert freed["safe"] < 0.01
    assert freed["safe"] < freed["octomap"] / 10
