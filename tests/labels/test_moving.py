"""What moves: hazards H19, H28 and H36, from the log to the labels."""

import numpy as np
import pytest

import voxtide as vt
from tests.labels.drives import Car, Frames, cells_of, drive, label, within
from tests.mapping.scenes import FREE, OCCUPIED
from tests.solids import Cuboid

YARD = [Cuboid((-30, 40), y_m, (0, 4)) for y_m in ((7.1, 7.4), (-9.4, -9.1))]
YARD.append(Cuboid((30, 31), (-10, 10), (0, 4)))
LANES = Cuboid((-8, 25), (-6, 6), (0.25, 3))
CAR = Car(4.0, 3.0, 8.0)


def trail(occupancy, cars, time_s):
    """Count the occupied cells over the road that are not within a cell of a car."""
    stray = (occupancy.state == OCCUPIED) & within(occupancy, LANES)
    for car in cars:
        stray &= ~within(occupancy, car.solid(time_s), 0.45)
    return stray.sum()


@pytest.mark.parametrize("box_scale", [1.0, 0.85, None], ids=["box", "small box", "no box"])
def test_h19_a_moving_car_leaves_no_tube_and_no_crumbs(box_scale):
    labels, _ = label(drive(YARD, [CAR], box_scale=box_scale, yaw=0.3))
    for index, occupancy in enumerate(labels):
        car = within(occupancy, CAR.solid(index / 10), 0.2) & within(occupancy, LANES)
        assert trail(occupancy, [CAR], index / 10) == 0
        assert (occupancy.state[car] == OCCUPIED).sum() > 40
        assert (occupancy.state[within(occupancy, CAR.solid(index / 10))] != FREE).all()
        flow = occupancy.flow_mps[car & (occupancy.instance > 0)].mean(axis=0)
        assert flow == pytest.approx([8 * np.cos(0.3), -8 * np.sin(0.3)], abs=0.5)


def test_without_tracks_the_same_car_is_a_tube():
    labels, _ = label(drive(YARD, [CAR]), movers=False)
    assert trail(labels[0], [CAR], 0.0) > 100


def test_a_car_has_the_sides_that_other_frames_saw():
    car = Car(-5.0, 3.0, 12.0)  # its front shows first, and its back last
    first = label(drive(YARD, [car], speed_mps=0, box_scale=1.0))[0][0]
    assert first.state[cells_of(first, [[-7.1, 3.3, 0.8]])] == OCCUPIED


def test_a_box_names_its_voxels_and_a_found_mover_beside_it_is_a_mover():
    unboxed = Car(14.0, -3.0, -6.0)
    log = drive(YARD, [CAR, unboxed], box_scale=1.0)
    labels, names = label(Frames(vt.Frame(**{**vars(f), "boxes": f.boxes[:1]}) for f in log))
    occupancy = labels[6]
    assert trail(occupancy, [CAR, unboxed], 0.6) == 0
    for car, name in ((CAR, "car"), (unboxed, "mover")):
        cells = within(occupancy, car.solid(0.6), 0.2) & within(occupancy, LANES)
        cells &= occupancy.state == OCCUPIED
        assert {names[i] for i in occupancy.semantics[cells]} == {name}
        assert len(np.unique(occupancy.instance[cells])) == 1


def test_a_car_that_drives_off_late_is_there_until_then_and_gone_after():
    car = Car(8.0, 3.0, 6.0, start_s=3.5)
    labels, _ = label(drive(YARD, [car], frames=50, speed_mps=0))
    parked = within(labels[0], car.solid(0), 0.2) & within(labels[0], LANES)
    assert (labels[0].state[parked] == OCCUPIED).sum() > 40
    assert (labels[0].state[within(labels[0], car.solid(0))] != FREE).all()
    assert (labels[0].flow_mps[labels[0].state == OCCUPIED] == 0).all()
    assert trail(labels[0], [car], 0.0) == trail(labels[-1], [car], 4.9) == 0
    assert (labels[-1].state[parked] == FREE).mean() > 0.5


def test_h19_a_bending_bus_leaves_no_trail():
    log = vt.simulate("bus", seed=1, frames=30, options=vt.SimOptions(azimuth_steps=600))
    grid = vt.GridSpec((0, -16, -1), 0.4, (100, 80, 12))
    labels, _ = label(Frames(log, log.class_names), grid)
    for index in (5, 15, 25):
        truth, occupied = log.truth(index, grid), labels[index].state == OCCUPIED
        near = truth.state == OCCUPIED
        for axis in range(3):
            near = near | np.roll(near, 1, axis) | np.roll(near, -1, axis)
        assert (occupied & (truth.instance == log.scene.subjects["bus"])).sum() > 50
        assert (occupied & ~near).sum() <= 10


def test_h36_dust_stays_out_of_labels():
    log = vt.simulate("dust", seed=0, frames=24, options=vt.SimOptions(azimuth_steps=900))
    frames, grid = list(log), vt.GridSpec((0, -8, -1), 0.4, (100, 40, 14))
    bare = Frames(frames).with_sweeps(lambda _, s: vt.Sweep(**{**vars(s), "classes": None}))
    labels, _ = label(bare, grid)
    sweeps = [frame.sweeps[0] for frame in frames]
    dust = np.concatenate(
        [s.points_world()[s.classes == log.class_names.index("noise")] for s in sweeps]
    )
    # Dust that may be part of something solid is kept, but only in its own frame.
    for index, most in ((0, 0.015), (12, 0.04), (23, 0.015)):
        dusty = cells_of(labels[index], dust) & (log.truth(index, grid).state == FREE)
        assert dusty.sum() > 100
        assert (labels[index].state[dusty] == OCCUPIED).mean() < most
