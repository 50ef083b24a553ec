from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera, Frame, Sweep
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.poses import make_pose
from voxtide.labels.cameras import Views
from voxtide.labels.classes import NO_VOTE, ClassScheme, choose_scheme
from voxtide.labels.optics import Optics
from voxtide.labels.picture import Picture
from voxtide.sim import SimOptions, simulate
from voxtide.tracking.scan import Scan

NAMES = ("road", "wall", "car", "sky", "unlabeled")
ROAD, WALL, CAR, SKY, UNLABELED = range(5)
SCHEME = ClassScheme(
    NAMES[:3], np.uint8([0, 1, 2] + [NO_VOTE] * 253), np.arange(256) == ROAD, ROAD, WALL, CAR
)
GRID = vt.GridSpec((0.0, -8.0, -1.0), 0.4, (60, 40, 16))
SIZE, FOCAL_PX, HEIGHT_M = (240, 400), 300.0, 1.5


def camera(mask, name="front"):
    pose = make_pose((0, 0, HEIGHT_M))
    pose[:3, :3] = [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    intrinsics = np.array([[FOCAL_PX, 0, 199.5], [0, FOCAL_PX, 119.5], [0, 0, 1]])
    return Camera(name, pose, intrinsics, 0, lambda: np.zeros((*SIZE, 3)), mask=lambda: mask)


def paint(*boards):
    """Return the mask of a road with upright (class, x, half-width, top) boards, farthest first."""
    rows, columns = np.indices(SIZE)
    left, up = (199.5 - columns) / FOCAL_PX, (119.5 - rows) / FOCAL_PX
    mask = np.where(up < 0, ROAD, SKY).astype(np.uint8)
    for kind, x_m, half_m, top_m in boards:
        z_m = HEIGHT_M + up * x_m
        mask[(abs(left * x_m) < half_m) & (z_m > 0) & (z_m < top_m)] = kind
    return mask


BACK, FRONT = (WALL, 20.1, 8, 4.0), (CAR, 8.1, 0.7, 2.1)


def lattice(xs, ys, zs):
    return np.stack(np.meshgrid(xs, ys, zs), -1).reshape(-1, 3)


STREET = {
    ROAD: lattice(np.arange(4, 20, 0.2), np.arange(-8, 8, 0.2), [0]),
    WALL: lattice([20.1], np.arange(-7.9, 8, 0.1), np.arange(0.05, 4, 0.1)),
    CAR: lattice([8.1], np.arange(-0.65, 0.7, 0.05), np.arange(0.05, 2.1, 0.1)),
}
POINTS = np.concatenate(list(STREET.values()))
TRUE = np.repeat(list(STREET), [len(points) for points in STREET.values()])


def votes(*cameras):
    sweep = Sweep(POINTS.astype(np.float32), np.eye(4), 0)
    return Views().votes(Scan.of(Frame(0, np.eye(4), (sweep,), cameras)), SCHEME)


def test_returns_take_their_class_and_those_hidden_from_the_camera_take_none():
    found = votes(camera(paint(BACK, FRONT)))
    assert ((found == TRUE) | (found == NO_VOTE)).all()
    assert all((kind == found[kind == TRUE]).mean() > 0.5 for kind in STREET)
    behind_car = (TRUE == WALL) & (abs(POINTS[:, 1]) < 1.7) & (POINTS[:, 2] < 2.9)
    assert (found[behind_car] == NO_VOTE).all()


def test_a_mask_that_bleeds_by_a_pixel_gives_no_wrong_vote():
    found = votes(camera(np.roll(paint(BACK, FRONT), (1, 1), (0, 1))))
    assert ((found == TRUE) | (found == NO_VOTE)).all()


@pytest.mark.parametrize("kind", [ROAD, CAR, SKY, UNLABELED])
def test_no_mask_makes_the_road_an_obstacle_or_a_wall_the_road(kind):
    found = votes(camera(np.full(SIZE, kind, np.uint8)))
    assert set(found[TRUE == ROAD]) == ({ROAD, NO_VOTE} if kind == ROAD else {NO_VOTE})
    assert set(found[POINTS[:, 2] > 0.2]) == ({CAR, NO_VOTE} if kind == CAR else {NO_VOTE})


def test_cameras_that_disagree_give_no_vote():
    pair = [camera(np.full(SIZE, kind, np.uint8), NAMES[kind]) for kind in (WALL, CAR)]
    assert (votes(*pair) == NO_VOTE).all()


def test_a_smaller_mask_is_scaled_and_one_of_another_shape_is_refused():
    found = votes(camera(paint(BACK, FRONT)[::2, ::2]))
    assert (found == TRUE).sum() > 0.5 * len(TRUE)
    assert ((found == TRUE) | (found == NO_VOTE)).all()
    with pytest.raises(VoxtideError, match=r"'front' is 400 x 200.*400 x 240"):
        votes(camera(paint()[:200]))


@pytest.mark.parametrize(
    "lens", [{}, {"distortion": np.array([-0.2, 0.05, 0.01, 0])}, {"fisheye": True}]
)
def test_the_chart_puts_points_where_the_lens_does(lens):
    one = replace(camera(None), **lens)
    near, found = Picture(one, Optics(one, SIZE), None, ()).place(
        np.eye(4), np.ascontiguousarray(POINTS.T, np.float32)
    )
    exact = one.project(POINTS)
    inside = ((exact >= 0) & (exact < SIZE[::-1])).all(axis=1)
    assert inside[near].sum() == inside.sum() > 1000
    assert abs(found[:, :2] - exact[near])[inside[near]].max() < 0.1


def voxels(*extra):
    """Return the street's voxels, and the flat indices of some more that are called a car."""
    state, semantics = np.ones(GRID.shape, np.uint8), np.zeros(GRID.shape, np.uint8)
    for kind, points in STREET.items():
        cells = tuple(GRID.locate(points)[0].T)
        state[cells], semantics[cells] = State.OCCUPIED, kind
    for cell in extra:
        state[cell], semantics[cell] = State.OCCUPIED, CAR
    flat = [np.ravel_multi_index(cell, GRID.shape) for cell in extra]
    return Occupancy(GRID, state, semantics=semantics), flat


FRINGE = (20, 22, 6)


def trim(occupancy, *cameras):
    return Views(NAMES).trim(occupancy, cameras, SCHEME).tolist()


def test_only_the_fringe_goes_and_partly_filled_voxels_stay():
    occupancy, fringe = voxels(FRINGE, (20, 17, 4))
    assert trim(occupancy, camera(paint(BACK, FRONT))) == sorted(fringe)


def test_a_fringe_against_the_sky_goes_but_not_against_unlabelled_pixels():
    occupancy, _ = voxels()
    occupancy.state[50, 20, 13], occupancy.semantics[50, 20, 13] = State.OCCUPIED, WALL
    mask = paint(BACK, FRONT)
    assert trim(occupancy, camera(mask)) == [np.ravel_multi_index((50, 20, 13), GRID.shape)]
    assert trim(occupancy, camera(np.where(mask == SKY, UNLABELED, mask))) == []


def test_an_object_that_the_mask_misses_stays_whole():
    assert trim(voxels(FRINGE)[0], camera(paint(BACK))) == []


def test_what_is_behind_a_thing_that_the_labels_lack_stays():
    assert trim(voxels()[0], camera(paint(BACK, (CAR, 5.0, 1.5, 2.0)))) == []


def test_one_camera_that_supports_a_voxel_saves_it():
    wider = camera(paint(BACK, (CAR, 8.1, 1.0, 2.1)), "other")
    assert trim(voxels(FRINGE)[0], camera(paint(BACK, FRONT)), wider) == []


def test_a_mover_is_not_trimmed_by_a_picture_from_another_instant():
    occupancy, fringe = voxels(FRINGE)
    late = replace(camera(paint(BACK, FRONT)), timestamp_ns=40_000_000)
    flow_mps = np.zeros((*GRID.shape, 2), np.float32)
    assert trim(replace(occupancy, flow_mps=flow_mps), late) == fringe
    assert trim(replace(occupancy, flow_mps=flow_mps + 10), late) == []


def test_agreement_falls_when_the_classes_are_wrong():
    occupancy, cameras = voxels()[0], [camera(paint(BACK, FRONT))]
    agreeing, judged = Views().agreement(occupancy, cameras, SCHEME)
    wrong = replace(occupancy, semantics=(occupancy.semantics + 1) % 3)
    assert agreeing > 0.9 * judged > 500
    assert Views().agreement(wrong, cameras, SCHEME)[0] < 0.1 * judged


def test_without_masks_or_without_voxels_and_returns_nothing_happens():
    bare, occupancy = replace(camera(None), mask=None), voxels(FRINGE)[0]
    assert votes(bare) is None
    assert trim(occupancy, bare) == []
    assert Views().agreement(occupancy, [bare], SCHEME) == (0, 0)
    masked, empty = camera(paint()), replace(occupancy, state=np.zeros(GRID.shape, np.uint8))
    assert trim(empty, masked) == []
    assert len(Views().votes(Scan.of(Frame(0, np.eye(4), (), (masked,))), SCHEME)) == 0


def test_a_mask_is_decoded_once_for_a_frame():
    calls, views, occupancy = [], Views(), voxels()[0]
    counted = replace(camera(None), mask=lambda: calls.append(1) or paint(BACK, FRONT))
    views.trim(occupancy, [counted], SCHEME)
    views.agreement(occupancy, [counted], SCHEME)
    assert len(calls) == 1


def test_in_the_simulator_votes_are_right_and_the_truth_is_hardly_trimmed():
    log = simulate(seed=1, frames=1, options=SimOptions(cameras="ring", azimuth_steps=500))
    frame, truth, scheme, views = log[0], log.truth(0), choose_scheme(log), Views(log.class_names)
    scan = Scan.of(frame)
    found, true = views.votes(scan, scheme), scheme.of_log_class[scan.classes(NO_VOTE)]
    voted = found != NO_VOTE
    assert voted.mean() > 0.3
    assert (found == true)[voted].mean() > 0.99
    assert scheme.is_ground[found[voted & scheme.is_ground[true]]].all()
    gone = views.trim(truth, frame.cameras, scheme)
    assert len(gone) < 0.001 * (truth.state == State.OCCUPIED).sum()
