import math

import numpy as np
import pytest

import voxtide as vt
from tests.mapping.scenes import ALL_ROUND, DENSE, FREE, OCCUPIED, ROAD, UNOBSERVED
from tests.solids import Cuboid

SENSOR, AIR, POST = (0.1, 0.1, 1.1), (5.1, 0.1, 1.1), (10.1, 0.1, 1.1)
START_NS = 1_700_000_000_123_456_789


def ns(seconds):
    return START_NS + round(seconds * 1e9)


def air_and_post(mapper):
    return mapper.state_at([AIR, POST]).tolist()


def seen_once(**options):
    mapper = vt.Mapper(**options)
    mapper.insert([POST], SENSOR, ns(0))
    return mapper


@pytest.mark.parametrize("hertz", [2, 10, 20])
@pytest.mark.parametrize("first_s", [0, 0.5, 1.5])
@pytest.mark.parametrize(
    ("options", "free_s", "occupied_s"),
    [({}, 2, 10), ({"free_ttl_s": 4, "occupied_ttl_s": 1.5}, 4, 1.5)],
)
def test_what_is_not_seen_again_ages_on_time(hertz, first_s, options, free_s, occupied_s):
    mapper = vt.Mapper(threads=1, **options)
    mapper.insert([], SENSOR, ns(0))
    mapper.insert([POST], SENSOR, ns(first_s))
    for frame in range(1, 11 * hertz):
        age_s = frame / hertz
        mapper.insert([(-9, 0.1, 1.1)], SENSOR, ns(first_s + age_s))
        air, post = air_and_post(mapper)
        assert post == (OCCUPIED if age_s < occupied_s else UNOBSERVED)
        if not 0.75 * free_s <= age_s < free_s:
            assert air == (FREE if age_s < free_s else UNOBSERVED)
        assert mapper.state_at([(-5, 0.1, 1.1)]) == FREE


@pytest.mark.parametrize("gap_s", [10, 1801, 2**19 / 100, 86_400, 1e9])
def test_everything_ages_over_a_long_gap(gap_s):
    mapper = seen_once()
    mapper.insert([], SENSOR, ns(gap_s))
    assert air_and_post(mapper) == [UNOBSERVED, UNOBSERVED]
    mapper.insert([POST], SENSOR, ns(gap_s + 0.1))
    assert air_and_post(mapper) == [FREE, OCCUPIED]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"keep_all": True}, [FREE, OCCUPIED]),
        ({"free_ttl_s": math.inf}, [FREE, UNOBSERVED]),
        ({"occupied_ttl_s": math.inf}, [UNOBSERVED, OCCUPIED]),
        ({"sensor_model": "octomap"}, [FREE, OCCUPIED]),
    ],
)
def test_what_is_kept_for_good_outlasts_hours_far_away(options, expected):
    mapper = seen_once(**options)
    for step in range(1, 12):
        mapper.insert([(900 * step, 9, 1)], (900 * step, 0, 1), ns(1000 * step))
        assert air_and_post(mapper) == expected


def test_a_ghost_against_the_sky_ages_to_unobserved():
    mapper, bird = vt.Mapper(), (9.1, 0.1, 6.1)
    road = DENSE.scan([ROAD], SENSOR)
    mapper.insert([*road, bird], SENSOR, ns(0))
    for second in range(1, 11):
        assert mapper.state_at([bird]) == OCCUPIED
        mapper.insert(road, SENSOR, ns(second))
    assert mapper.state_at([bird]) == UNOBSERVED


def test_free_space_that_a_van_hides_ages_while_the_rest_stays_free():
    mapper, van = vt.Mapper(), Cuboid((4.1, 6), (-1, 1), (0, 2.5))
    wall, hidden, beside = Cuboid((20, 21), (-30, 30), (0, 5)), (9.1, 0.1, 0.9), (9.1, 4.1, 0.9)
    mapper.insert(DENSE.scan([ROAD, wall], SENSOR), SENSOR, ns(0))
    assert mapper.state_at([hidden, beside]).tolist() == [FREE, FREE]
    for frame in range(1, 21):
        mapper.insert(DENSE.scan([ROAD, wall, van], SENSOR), SENSOR, ns(frame / 10))
    assert mapper.state_at([hidden, beside]).tolist() == [UNOBSERVED, FREE]


def test_a_voxel_out_of_sight_keeps_its_newer_return_when_the_older_ages():
    """However many beams go to the window's far corner, whose tile stands in for unseen ones."""
    mapper = vt.Mapper(0.2, 11.0, occupied_ttl_s=1.0)
    mapper.insert([(10.05, 0.05, 1.1)], SENSOR, ns(0))
    mapper.insert([(10.15, 0.15, 1.1)], SENSOR, ns(0.7))
    beams = np.random.default_rng(0).uniform((-90, -90, -60), (-30, -30, -10), (300_000, 3))
    mapper.insert(beams, SENSOR, ns(1.0))
    assert mapper.state_at([POST]) == OCCUPIED


def test_sweeps_of_one_instant_do_not_clear_each_others_returns():
    mapper = seen_once()
    for _ in range(5):
        mapper.insert([(20.1, 0.1, 1.1)], SENSOR, ns(0))
    assert mapper.state_at([POST, (15.1, 0.1, 1.1)]).tolist() == [OCCUPIED, FREE]


def test_a_late_sweep_adds_obstacles_but_frees_and_clears_nothing():
    mapper = seen_once()
    mapper.insert([], SENSOR, ns(0.5))
    for frame in range(4):
        mapper.insert([(20.1, 0.1, 1.1)], SENSOR, ns(frame / 10))
        mapper.insert([(0.1, 20.1, 1.1)], (0.1, 9.1, 1.1), ns(frame / 10))
    places = [POST, (15.1, 0.1, 1.1), (0.1, 9.1, 1.1), (20.1, 0.1, 1.1)]
    assert mapper.state_at(places).tolist() == [OCCUPIED, UNOBSERVED, UNOBSERVED, OCCUPIED]
    assert mapper.occupancy(vt.GridSpec((0, 0, 0), 1, (1, 1, 1))).timestamp_ns == ns(0.5)


def test_a_clock_that_jumps_back_leaves_nothing_free():
    mapper = seen_once()
    mapper.insert([POST], SENSOR, ns(-60))
    assert air_and_post(mapper) == [UNOBSERVED, OCCUPIED]


def test_mapping_goes_on_after_a_clock_is_reset():
    mapper = seen_once()
    for sweep in range(11):
        mapper.insert([POST], SENSOR, ns(-60 + sweep / 10))
    assert air_and_post(mapper) == [FREE, OCCUPIED]
    assert mapper.occupancy(vt.GridSpec((0, 0, 0), 1, (1, 1, 1))).timestamp_ns == ns(-59)


def test_memory_is_flat_over_a_long_drive():
    mapper, sizes = vt.Mapper(0.4, 30, occupied_ttl_s=3, threads=1), []
    points = ALL_ROUND.scan([ROAD, Cuboid((-99, 99), (8, 9), (0, 5))], SENSOR)[::3]
    for frame in range(900):
        shift = np.multiply(frame, (1.3, 0.4, 0.05))
        mapper.insert(points + shift, SENSOR + shift, ns(frame / 10))
        store = mapper._model._store
        sizes.append([len(store.index.keys), store.tiles.planes.nbytes, store.tiles.arena.nbytes])
    assert (np.max(sizes[300:], axis=0) <= 1.15 * np.max(sizes[:300], axis=0)).all()
