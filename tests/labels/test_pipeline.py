"""What stands: densifying, occlusion, the ground and classes."""

from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.labels.drives import GRID, Frames, cells_of, centres_world, drive, label, within
from tests.mapping.scenes import FREE, OCCUPIED, UNOBSERVED, Lidar
from tests.solids import Cuboid, Cylinder
from voxtide.core.occupancy import LAYERS
from voxtide.core.poses import make_pose
from voxtide.labels.accumulator import Accumulator
from voxtide.labels.classes import choose_scheme
from voxtide.labels.pipeline import label_frames
from voxtide.labels.stages import Stages
from voxtide.tracking.motion import Motion
from voxtide.tracking.scan import Scan

WALL = Cuboid((-30, 40), (5.1, 5.4), (0, 4))
BLOCK = Cuboid((10.05, 10.35), (-2.35, -2.05), (0, 0.3))
POLE = Cylinder((12.1, 2.1), 0.05, (0, 3))
OFF_GROUND = np.s_[:, :, 3:]


@pytest.fixture(scope="module")
def street():
    log = drive([WALL, BLOCK, POLE], yaw=0.5)
    return log, *label(log)


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        for name in ("state", *LAYERS):
            np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)


def test_each_frame_holds_its_own_returns_and_nearly_all_of_the_others(street):
    log, labels, _ = street
    everything = np.concatenate([frame.sweeps[0].points_world() for frame in log])
    for frame, occupancy in zip(log, labels, strict=True):
        own, hit = (cells_of(occupancy, p) for p in (frame.sweeps[0].points_world(), everything))
        occupied = occupancy.state == OCCUPIED
        assert occupied[own].mean() > 0.9995  # but for rounding on a face
        assert occupied[hit].mean() > 0.99
        assert (occupied & ~hit)[OFF_GROUND].sum() <= 2


def test_space_behind_a_wall_is_unobserved_and_space_before_it_free(street):
    occupancy = street[1][5]
    behind = within(occupancy, Cuboid((-30, 40), (5.8, 30), (-1, 3)))
    before = within(occupancy, Cuboid((6, 10), (0, 4), (0.5, 1.4)))
    assert behind.any() and (occupancy.state[behind] == UNOBSERVED).all()
    assert before.any() and (occupancy.state[before] == FREE).all()
    assert (occupancy.state[:, :, :3] != FREE).all()
    assert (occupancy.mask_lidar == (occupancy.state != UNOBSERVED)).all()


def test_h20_a_bare_log_gets_ground_and_obstacle_classes(street):
    _, labels, names = street
    for occupancy in labels:
        named = np.where(occupancy.state == OCCUPIED, np.array(names)[occupancy.semantics], "")
        road = within(occupancy, Cuboid((5, 9), (-4, 4), (-0.2, 0.2)))
        assert set(named[road]) == {"ground"}
        assert set(named[OFF_GROUND].ravel()) == {"", "static"}
        assert named[cells_of(occupancy, [[10.06, -2.2, 0.1]])] == "static"
        assert named[cells_of(occupancy, [[12.06, 2.1, 1.2]])] == "static"
        assert occupancy.mask_camera is None


def test_top_m_tells_the_block_from_the_road(street):
    occupancy = street[1][3]
    assert np.nanmax(occupancy.top_m[within(occupancy, BLOCK, 0.4)]) == pytest.approx(0.3, abs=0.01)
    assert (np.isfinite(occupancy.top_m) == (occupancy.state == OCCUPIED)).all()


def test_h28_what_stands_has_no_flow_while_the_ego_moves(street):
    occupancy = street[1][6]
    assert (occupancy.flow_mps[occupancy.state == OCCUPIED] == 0).all()
    assert np.isnan(occupancy.flow_mps[occupancy.state != OCCUPIED]).all()


def test_recent_is_what_map_gives(street, tmp_path):
    log = street[0][:4]
    vt.map_log(log, tmp_path, vt.MapOptions(half_width_m=12), check=False)
    mapped = vt.open_output(tmp_path)
    for live, occupancy in zip(mapped, label(log, mapped.meta.grid)[0], strict=True):
        assert (live.state == occupancy.recent).all()


def test_h18_neither_point_order_nor_threads_change_a_byte(street):
    rng = np.random.default_rng(0)
    log = street[0].with_sweeps(lambda _, s: replace(s, points=rng.permutation(s.points)))
    assert_same(label(log, threads=2)[0], street[1])


def test_h10_utm_coordinates_give_the_same_labels(street):
    shift = make_pose((4e5, 5e6, 200))
    log = street[0].with_sweeps(
        lambda _, s: replace(s, world_from_sensor=shift @ s.world_from_sensor)
    )
    log = Frames(replace(f, world_from_ego=shift @ f.world_from_ego) for f in log)
    for far, near in zip(label(log)[0], street[1], strict=True):
        assert (far.state != near.state).mean() < 1e-3


def test_holes_between_rings_are_closed_but_a_pit_is_not():
    log = drive(frames=1, lidar=Lidar(16, (-25, -3), 0.5))
    road = Cuboid((5, 10), (-3, 3), (-0.2, 0.2))
    (closed,), (open_,) = (label(log, ground=on)[0] for on in (True, False))
    assert (open_.state[within(open_, road)] == OCCUPIED).mean() < 0.7
    assert (closed.state[within(closed, road)] == OCCUPIED).all()
    assert np.nanmax(np.abs(closed.top_m)) < 0.01

    def dig(_, sweep):
        points = sweep.points.copy()
        points[(np.abs(points[:, 0] - 6) < 0.8) & (np.abs(points[:, 1]) < 0.8), 2] -= 0.7
        return replace(sweep, points=points)

    (dug,), _ = label(drive(frames=1).with_sweeps(dig))
    assert (dug.state[within(dug, Cuboid((5.6, 6.4), (-0.4, 0.4), (-0.2, 0.2)))] != OCCUPIED).all()


def test_one_labelled_sweep_names_all_frames_and_a_low_obstacle_beats_the_road():
    slab = Cuboid((8.05, 8.2), (0.05, 0.2), (0, 0.15))
    names = ("unlabeled", "road", "building", "fence")

    def annotate(index, sweep):
        _, y, z = sweep.points_world().T
        classes = np.where(y > 5.09, 2, np.where(z > 0.01, 3, 1)).astype(np.uint8)
        return replace(sweep, classes=classes if index == 5 else None)

    log = Frames(drive([WALL, slab]).with_sweeps(annotate), names)
    labels, names = label(log)
    for occupancy in (labels[0], labels[-1]):
        named, occupied = np.array(names)[occupancy.semantics], occupancy.state == OCCUPIED
        y_m = centres_world(occupancy)[..., 1]
        assert named[cells_of(occupancy, [[8.06, 0.1, 0.1]])] == "fence"
        assert (named[occupied & (y_m < 4.5)] == "road").mean() > 0.99
        assert (named[occupied] == "fence").sum() <= 2
        assert (named[OFF_GROUND][occupied[OFF_GROUND]] == "building").mean() > 0.99


def test_held_out_states_lack_what_only_that_sweep_saw():
    def add_speck(index, sweep):
        specks = [[9.0, 1.0, -0.5]] if index == 2 else np.empty((0, 3))
        return replace(sweep, points=np.vstack([sweep.points, specks]).astype(np.float32))

    log = drive([WALL], frames=5, speed_mps=0).with_sweeps(add_speck)
    stages = Stages(movers=False)
    frames = list(label_frames(log, GRID, choose_scheme(log), stages))
    speck = cells_of(frames[2].occupancy, [[9.0, 1.0, 1.3]])
    assert frames[2].occupancy.state[speck] == frames[1].held_out[speck] == OCCUPIED
    assert (
        ((frames[2].held_out == OCCUPIED) != (frames[2].occupancy.state == OCCUPIED)) == speck
    ).all()


def test_empty_sweeps_and_frames_without_any_get_their_neighbours_labels():
    log = drive([WALL], frames=4, speed_mps=0)
    log = log.with_sweeps(lambda i, s: replace(s, points=s.points[: 0 if i == 0 else None]))
    log.frames[2] = replace(log[2], sweeps=())
    labels, _ = label(log)
    assert (labels[1].state == OCCUPIED).sum() > 1000
    assert all(((o.state == OCCUPIED) == (labels[1].state == OCCUPIED)).all() for o in labels)
    assert not label(log[:1])[0][0].state.any()


def test_a_long_drive_forgets_what_it_has_left_and_keeps_what_is_ahead():
    grid = vt.GridSpec.around_ego(0.8, half_width_m=8, height_m=3.2)
    log = drive(frames=120, speed_mps=30, lidar=Lidar(16, (-40, -8), 3.0))
    accumulator, scans, sizes = Accumulator(grid, choose_scheme(log), True), map(Scan.of, log), []
    for frame in log[:100]:
        while accumulator.wants_more:
            accumulator.add(Motion.still(next(scans)), None)
        draft = accumulator.draw(Scan.of(frame))
        sizes.append((len(draft.drawn.cells), len(accumulator._static._tiles)))
    cells, tiles = np.transpose(sizes[10:])
    assert cells.min() > 0.98 * cells.max()
    assert tiles.max() <= 10  # of the 30 that the drive touches
