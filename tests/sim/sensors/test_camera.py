import numpy as np
import pytest

import voxtide as vt
from benchmarks.agreement import depth_errors, warp_errors
from tests.sim.sensors.yard import ROAD, WALL, blocks, car, steady, yard
from voxtide.sim.sensors.caster import Caster


def street(seed, cameras):
    options = vt.SimOptions(cameras=cameras).without_noise()
    return vt.simulate(seed=seed, frames=3, options=options)


def test_depth_and_mask_are_as_worked_out_by_hand_at_an_odd_size():
    log = yard(blocks(ROAD), [car(steady(13.1, 4))], cameras="stereo", image_size=(75, 201))
    left = log[0].cameras[0]
    depth_m, mask, focal = left.depth(), left.mask(), left.intrinsics[0, 0]
    assert (left.image().shape, depth_m.dtype, mask.dtype) == ((75, 201, 3), "float32", "uint8")
    assert depth_m[-1] == pytest.approx(1.65 * focal / 37, rel=1e-4)
    column, row = left.project([[11.1, 4, 0.7]])[0].round().astype(int)
    assert column < 100 and depth_m[row, column] == pytest.approx(10, rel=1e-4)
    assert log.class_names[mask[row, column]] == "car"
    np.testing.assert_array_equal(np.isnan(depth_m), mask == log.class_names.index("sky"))
    assert np.isnan(depth_m[0]).all()


def test_the_ring_sees_all_round():
    turns = np.radians(np.arange(360))
    points = np.column_stack([20 * np.cos(turns), 20 * np.sin(turns), np.ones(360)])
    columns = np.array([camera.project(points)[:, 0] for camera in yard(cameras="ring")[0].cameras])
    assert len(columns) == 6 and ((columns >= 0) & (columns <= 351)).any(axis=0).all()


def test_a_picture_is_rendered_only_when_asked_for_and_only_once(monkeypatch):
    casts, cast = [], Caster.cast
    monkeypatch.setattr(Caster, "cast", lambda *given: casts.append(1) or cast(*given))
    camera = yard(cameras="ring")[0].cameras[0]
    assert len(casts) == 1  # the LiDAR's
    camera.image()[:] = 0
    rendered = len(casts)
    assert camera.image().any() and camera.mask().any() and camera.depth().any()
    assert len(casts) == rendered > 1


@pytest.mark.parametrize("seed", [0, 1])
def test_camera_depth_agrees_with_lidar_depth(seed):
    errors = abs(depth_errors(street(seed, "ring")[1]))
    # The rest are on edges, or hidden from a camera that sits lower than the LiDAR.
    assert len(errors) > 20_000 and np.median(errors) < 1e-3 and np.mean(errors < 0.01) > 0.75


@pytest.mark.parametrize("seed", [0, 1])
def test_true_depth_warps_one_stereo_image_onto_the_other_and_wrong_depth_does_not(seed):
    left, right = street(seed, "stereo")[1].cameras
    near, true, far = (np.median(warp_errors(left, right, scale)) for scale in (0.8, 1, 1.25))
    assert true < 1 and min(near, far) > 3 * true


@pytest.mark.parametrize("material", ["asphalt", "brick", "paving", "paint"])
def test_textures_stay_on_their_surface_without_aliasing_far_from_the_origin(material):
    far_wall = ((3020, 3021), *WALL[1:])
    mesh = blocks(((2900, 3100), *ROAD[1:]), far_wall, material=material)
    log = yard(mesh, ego=steady(3000, vx=5.0, turn=0.2), cameras="stereo")
    now, before = log[1].cameras[0], log[0].cameras[0]
    true, wrong = (warp_errors(now, before, scale).mean() for scale in (1, 2))
    assert true < 2 and wrong > 2 * true


def test_an_actor_carries_its_texture_with_it():
    van = car(steady(8, vx=7.0), bounds=((-2, 2), (-2, 2), (0, 3)))
    log = yard(blocks(ROAD), [van], steady(vx=7.0), cameras="stereo")
    first, last = (log[index].cameras[0].image().astype(int) for index in (0, 9))
    rear, road = np.s_[20:110, 120:240], np.s_[100:, :60]
    assert first[rear].std() > 5 and abs(first - last)[rear].max() <= 1
    assert abs(first - last)[road].mean() > 5
