from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import voxtide as vt
from tests.planning.worlds import World
from voxtide.planning.carrying import advect
from voxtide.planning.costmap import Cell

ODD = vt.GridSpec((-3.0, -9.0, 0.0), 0.4, (90, 61, 5))
STREET = vt.GridSpec((-8.0, -6.0, -1.0), 0.4, (100, 30, 16))


def afloat(solid, flow_mps, **layers):
    """Solids in free space, with no road. Only they have flow."""
    flow = np.where(solid[..., None], flow_mps, np.nan).astype(np.float32)
    return vt.Occupancy(ODD, solid + np.uint8(1), flow_mps=flow, **layers)


def box(x, y, z=np.s_[1:3]):
    solid = np.zeros(ODD.shape, bool)
    solid[x, y, z] = True
    return solid


def from_m(x, y):
    """Each voxel's place as x + iy, from the centre of one column."""
    i, j, _ = np.indices(ODD.shape)
    return 0.4 * (i - x + 1j * (j - y))


def as_flow(field):
    return np.stack([field.real, field.imag], axis=-1)


def test_a_body_keeps_its_size_and_takes_its_layers_along():
    solid, there = box(np.s_[5:9], np.s_[20:23]), box(np.s_[20:24], np.s_[13:16])
    ids = (np.arange(solid.size).reshape(ODD.shape) % 200 * solid).astype(np.uint8)
    top_m = np.where(solid, 0.4 * np.arange(5) + 0.3, np.nan).astype(np.float32)
    now = afloat(solid, (3.05, -1.45), semantics=ids, top_m=top_m, instance=7 * np.int32(solid))
    later = advect(replace(now, timestamp_ns=5), 2.0)
    assert np.array_equal(later.state, np.where(there, 2, ~solid))
    for name in ("semantics", "top_m", "instance", "flow_mps"):
        assert np.array_equal(getattr(later, name)[there], getattr(now, name)[solid])
    assert np.isnan(later.top_m[solid]).all() and not later.instance[solid].any()
    assert later.timestamp_ns == 2_000_000_005
    assert np.array_equal(now.state == 2, solid)


def test_a_pole_at_30_mps_is_always_there_and_always_within_what_it_sweeps():
    now = afloat(box(3, 4), (27.0, 13.0))
    swept = advect(now, 1.0, swept=True).state == 2
    assert ndimage.label(swept)[1] == 1  # by faces, so that nothing slips through a corner
    assert swept.sum() <= 2 * (68 + 33 + 1)
    for time_s in np.linspace(0, 1, 38):
        cells = np.argwhere(advect(now, time_s).state == 2)
        assert len(cells) == 2 and swept[tuple(cells.T)].all()
        assert np.abs(cells[0, :2] - (3, 4) - np.multiply((27, 13), time_s / 0.4)).max() <= 0.5001


@pytest.mark.parametrize("rate", [1.0, 0.9j, 0.5 - 0.7j])
def test_a_body_that_spreads_or_turns_has_no_holes(rate):
    places_m = from_m(45, 30)
    solid = (np.abs(places_m) < 3) & box(np.s_[:], np.s_[:])
    later = advect(afloat(solid, as_flow(rate * places_m)), 2.0).state[:, :, 1] == 2
    radii_m = np.abs(places_m[:, :, 0]) / abs(1 + 2 * rate)
    assert later[radii_m < 2.6].all() and not later[radii_m > 3.2].any()


@pytest.mark.parametrize("way", [1, -1])
def test_a_diagonal_wall_that_stretches_stays_closed(way):
    solid = box(45 + np.arange(-5, 6), 30 + way * np.arange(-5, 6))
    later = advect(afloat(solid, as_flow(from_m(45, 30) + 0.1)), 3.0).state == 2
    assert ndimage.label(later, np.ones((3, 3, 3)))[1] == 1
    assert np.ptp(np.argwhere(later)[:, 0]) == 40


def test_nothing_is_drawn_between_bodies_that_part():
    left, right, wall = (box(np.s_[40:46], y) for y in (30, 29, 31))
    flow = np.zeros((*ODD.shape, 2))
    flow[left], flow[right] = (1.6, 0), (-4, 0)
    assert (advect(afloat(left | right | wall, flow), 3.0).state == 2).sum() == 3 * 12
    flow[right] = (0.4, 0)
    ids = np.int32(left + 2 * right)
    assert (advect(afloat(left | right, flow, instance=ids), 3.0).state == 2).sum() == 2 * 12


@pytest.mark.parametrize("flow_mps", [(np.nan, np.nan), (np.nan, 5), (np.inf, 0), (0.1, 0.1)])
def test_unknown_flow_and_noise_stay_put(flow_mps):
    now = afloat(box(5, 5), flow_mps)
    assert np.array_equal(advect(now, 3.0).state, now.state)
    assert np.array_equal(advect(replace(now, flow_mps=None), 3.0).state, now.state)


def test_what_leaves_the_grid_does_not_wrap_and_a_third_axis_climbs():
    assert not (advect(afloat(box(5, 58), (0, 3)), 1.0).state == 2).any()
    assert np.array_equal(advect(afloat(box(5, 5), (0, 0, 0.8)), 1).state == 2, box(5, 5, [3, 4]))


@pytest.mark.parametrize("top", [True, False])
def test_the_road_under_a_mover_is_no_hole_and_the_space_over_it_is_not_free(top):
    now = World(STREET).solid((4, 8), (-1, 1), 1.5, flow_mps=(10, 0)).occupancy(top)
    later = advect(now, 1.0)
    before, after = vt.costmap(now), vt.costmap(later)
    was = before.cells == Cell.OBSTACLE
    assert (after.cells[was] == Cell.UNOBSERVED).all() and after.paved[was].all()
    assert np.array_equal(after.cells == Cell.OBSTACLE, np.roll(was, 25, axis=0))
    assert not ((later.state == 1) & (now.state != 1)).any()


def test_a_mover_climbs_with_the_road():
    hill = World(STREET, lambda x, y: 0.08 * x).solid((0, 1), (0, 1), 1.0, flow_mps=(10, 0))
    costs = vt.costmap(advect(hill.occupancy(), 2.5))
    assert np.ptp(np.argwhere(costs.blocked)[:, 0]) <= 2
    assert costs.height_m[costs.blocked] == pytest.approx(1.0, abs=0.25)


def test_true_flow_carries_a_simulated_street_to_its_true_future():
    log = vt.simulate(seed=2, frames=12)
    grid = vt.GridSpec.around_ego(ground_z_m=log.ground_z_m or 0.0, half_width_m=20)
    now, then = log.truth(8, grid), log.truth(8, grid, horizon_s=0.5)
    wrong = [((each.state == 2) != (then.state == 2)).sum() for each in (now, advect(now, 0.5))]
    assert wrong[0] > 200 and wrong[1] < wrong[0] / 2


def test_a_horizon_that_is_no_time_is_refused():
    with pytest.raises(vt.VoxtideError, match="horizon_s is nan"):
        advect(afloat(box(5, 5), (1, 0)), np.nan)
