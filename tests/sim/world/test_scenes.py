from dataclasses import fields
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from embreex import mesh_construction, rtcore_scene

from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.errors import VoxtideError
from voxtide.sim.scene import GROUND, Mesh
from voxtide.sim.world import DEBRIS, SCENES, make_scene

scene_of = cache(make_scene)
CASES = [(name, 0) for name in SCENES[1:]] + [("street", seed) for seed in range(25)]
TIMES_S = np.arange(-0.2, 7.5, 0.03)


def ground_of(scene):
    return scene.static.vertices, scene.static.faces[scene.static.solids == GROUND]


def ground_z(scene, xy):
    """Drop rays on the ground's triangles. NaN where there are none."""
    vertices, faces = ground_of(scene)
    world = rtcore_scene.EmbreeScene(robust=True)
    mesh_construction.TriangleMesh(world, vertices, faces)
    origins = np.column_stack([xy, np.full(len(xy), 200)]).astype(np.float32)
    hits = world.run(origins, np.tile(np.float32([0, 0, -1]), (len(xy), 1)), output=1)
    return np.where(hits["primID"] >= 0, 200 - hits["tfar"], np.nan)


def subject(scene, role):
    return next(actor for actor in scene.actors if actor.instance == scene.subjects[role])


def outline(poses, x_m, half_m):
    corners = np.array([(x, y, 0, 1) for x in x_m for y in (-half_m, half_m)])[[0, 1, 3, 2]]
    return (poses @ corners.T)[:, :2].transpose(0, 2, 1)


def outlines_meet(first, second):
    """Separating axes on (T, 4, 2) corners."""
    axes = np.concatenate([np.diff(one[:, :3], axis=1) for one in (first, second)], axis=1)
    ours, theirs = (one @ axes.transpose(0, 2, 1) for one in (first, second))
    return ~((ours.min(1) > theirs.max(1)) | (theirs.min(1) > ours.max(1))).any(axis=1)


def collisions(scene, times_s):
    bodies = [(None, outline(scene.ego.at(times_s), (-0.9, 3.7), 0.95))]
    for actor in scene.actors:
        length_m, width_m, _ = actor.size_m
        poses = actor.motion.at(times_s)
        bodies.append((actor, outline(poses, (-length_m / 2, length_m / 2), width_m / 2)))
    boxed = [(*body, body[1].min((0, 1)), body[1].max((0, 1))) for body in bodies]
    for (a, ours, low, high), (b, theirs, lower, higher) in combinations(boxed, 2):
        hinged = a and a.category == b.category == "bus" and b.instance == a.instance + 1
        near = (low < higher).all() and (lower < high).all()
        if near and not hinged and outlines_meet(ours, theirs).any():
            yield a and a.category, b.category


@pytest.mark.parametrize(("name", "seed"), CASES)
def test_nobody_passes_through_anybody(name, seed):
    assert not list(collisions(scene_of(name, seed), TIMES_S))


def test_nobody_passes_through_anybody_on_a_long_drive():
    scene = make_scene("street", 4, 60.0)
    assert np.linalg.norm(scene.ego.at(60.0)[:2, 3]) > 200
    assert not list(collisions(scene, np.arange(0, 63, 0.07)))


@pytest.mark.parametrize("seed", range(8))
def test_no_mover_passes_through_fixed_things(seed):
    scene = scene_of("street", seed)
    corners = scene.static.vertices[scene.static.faces[scene.static.solids >= 0]]
    points = np.concatenate([corners[:, 0], corners.mean(axis=1)])
    for actor in (actor for actor in scene.actors if len(actor.motion.times_s) > 1):
        poses, half_m = actor.motion.at(TIMES_S[::8]), np.array(actor.size_m) / 2
        places = poses[:, :3, 3]
        near = points[((points > places.min(0) - 7) & (points < places.max(0) + 7)).all(axis=1)]
        local = (near - places[:, None]) @ poses[:, :3, :3] - (0, 0, half_m[2])
        assert not (abs(local) < half_m).all(axis=-1).any()


@pytest.mark.parametrize(("name", "seed"), CASES[::2])
def test_everyone_stays_on_the_ground(name, seed):
    scene = scene_of(name, seed)
    motions = [scene.ego, *(actor.motion for actor in scene.actors)]
    places = np.concatenate([motion.at(TIMES_S[::5])[:, :3, 3] for motion in motions])
    errors_m = abs(places[:, 2] - ground_z(scene, places[:, :2]))
    assert errors_m.max() < 0.32  # Over a pothole, or stepping up a kerb.
    assert np.quantile(errors_m, 0.9) < 0.02


@pytest.mark.parametrize(("name", "seed"), [("pothole", 0), *CASES[-12:]])
def test_ground_is_one_unfolded_sheet_that_reaches_past_the_sensors(name, seed):
    scene = scene_of(name, seed)
    vertices, faces = ground_of(scene)
    a, b, c = vertices[faces].astype(float).transpose(1, 0, 2)
    assert np.cross(b - a, c - a)[:, 2].min() >= 0
    edges = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)).astype(np.int64) @ (1 << 32, 1)
    edges, uses = np.unique(edges, return_counts=True)
    assert uses.max() == 2
    rim = vertices[edges[uses == 1] >> 32, :2]
    route = scene.ego.at([0.0, 4.0, 7.5])[:, :2, 3]
    assert np.linalg.norm(rim - route[:, None], axis=-1).min() > 125


def test_every_solid_is_closed_convex_and_faces_outwards():
    scenes = [scene_of("street", 1), *(make_scene("debris", debris=[kind]) for kind in DEBRIS[1:])]
    meshes = [(scenes[0].static, 0), *((actor.mesh, 0) for actor in scenes[0].actors[::3])]
    for mesh, instance in meshes + [(scene.static, 1) for scene in scenes[1:]]:
        keep = (mesh.solids >= 0) & ((mesh.instances == instance) | (instance == 0))
        solids = mesh.solids[keep]
        assert (np.diff(solids) >= 0).all()
        corners = mesh.vertices[mesh.faces[keep]].astype(float)
        for solid in np.split(corners, np.flatnonzero(np.diff(solids)) + 1):
            normals = np.cross(solid[:, 1] - solid[:, 0], solid[:, 2] - solid[:, 0])
            assert abs(normals.sum(axis=0)).max() < 1e-6
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            heights = solid.reshape(-1, 3) @ normals.T - (normals * solid[:, 0]).sum(axis=1)
            assert heights.max() < 5e-3


def test_the_same_seed_gives_the_same_bytes():
    first, second = scene_of("street", 5), make_scene("street", 5)
    for field in fields(Mesh):
        assert np.array_equal(*(getattr(scene.static, field.name) for scene in (first, second)))
    for ours, theirs in zip(first.actors, second.actors, strict=True):
        assert np.array_equal(ours.motion.states, theirs.motion.states)


def test_streets_vary_and_hold_every_class_within_the_budget():
    scenes, classes, turners, stoppers = [scene_of(*case) for case in CASES[-25:]], [], [], []
    for scene in scenes:
        near = [actor for actor in scene.actors if np.hypot(*actor.motion.at(0)[:2, 3]) < 60]
        fixed = np.hypot(*scene.static.vertices[scene.static.faces[:, 0], :2].T) < 60
        assert fixed.sum() + sum(len(actor.mesh.faces) for actor in near) < 65_000
        classes += [scene.static.classes, *(actor.mesh.classes for actor in scene.actors)]
        for actor in scene.actors:
            steps_m = np.linalg.norm(np.diff(actor.motion.at(TIMES_S)[:, :2, 3], axis=0), axis=1)
            assert steps_m.max() < 0.03 * 20
            turners += [actor.category] * int(np.ptp(actor.motion.states[:, 5]) > 1.3)
            stoppers += [actor.category] * int(steps_m[0] > 0.02 and steps_m.min() < 1e-3)
    assert len(np.unique(np.concatenate(classes))) == len(OCC3D_CLASSES)
    assert set(turners) & set(stoppers) >= {"car", "pedestrian", "bicycle"}
    ends = np.array([scene.ego.at(4.0)[:3, 3] for scene in scenes])
    assert np.ptp(np.hypot(*ends[:, :2].T)) > 25
    assert np.ptp(ends[:, 2]) > 2


def test_debris_has_no_box_and_can_be_left_out():
    others = OCC3D_CLASSES.index("others")
    assert others in scene_of("street", 1).static.classes
    assert "others" not in {actor.category for actor in scene_of("street", 1).actors}
    assert others not in make_scene("street", 1, debris=()).static.classes
    static = make_scene("debris", 3, debris=["block"]).static
    assert (static.classes == others).sum() == 12


def test_the_bus_bends_and_stays_joined():
    front, rear = scene_of("bus", 0).actors[:2]
    ahead, behind = front.motion.at(TIMES_S), rear.motion.at(TIMES_S)
    assert np.arccos((ahead[:, :3, 0] * behind[:, :3, 0]).sum(axis=1).min()) > 0.5
    hinges = ahead @ (-front.size_m[0] / 2, 0, 0, 1), behind @ (rear.size_m[0] / 2, 0, 0, 1)
    assert np.linalg.norm(hinges[0] - hinges[1], axis=1).max() < 0.05


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_junction_twins_are_alike_until_they_turn_opposite_ways(seed):
    twins = [make_scene("junction", seed + twin) for twin in (0, 1)]
    assert np.array_equal(*(twin.static.vertices for twin in twins))
    first, second = (subject(twin, "car").motion for twin in twins)
    assert np.allclose(first.at([0, 0.5, 1.0]), second.at([0, 0.5, 1.0]))
    assert sorted(round(motion.at(7.0)[1, 0]) for motion in (first, second)) == [-1, 1]


def test_the_block_is_low_and_shifts_against_the_lattice():
    scenes = [make_scene("low-block", seed) for seed in range(6)]
    for scene in scenes:
        block = scene.static.faces[scene.static.instances == scene.subjects["block"]]
        assert scene.static.vertices[block, 2].max() == pytest.approx(0.3)
    assert np.ptp([scene.places_m["block"][0] % 0.4 for scene in scenes]) > 0.2


@pytest.mark.parametrize(
    ("name", "role", "ahead_m", "low_m", "high_m"),
    [
        ("pothole", "pothole", 0, -0.4, -0.3),
        ("speed-bump", "bump", 0, 0.07, 0.1),
        ("ramp", "ramp", 10, 0.8, 1.2),
    ],
)
def test_the_ground_has_its_subject_where_it_says(name, role, ahead_m, low_m, high_m):
    scene = scene_of(name, 0)
    x, y, _ = scene.places_m[role]
    before_m, at_m = ground_z(scene, [(x - 3, y), (x + ahead_m, y)])
    assert before_m == pytest.approx(0, abs=1e-3)
    assert low_m < at_m < high_m


def test_the_parked_car_stands_and_then_leaves():
    x_m = subject(scene_of("driving-off", 0), "car").motion.at([0, 0.5, 4.0])[:, 0, 3]
    assert x_m[0] == x_m[1] < x_m[2] - 8


def test_the_demo_has_its_subjects_just_ahead():
    scene = scene_of("demo", 0)
    places = {**scene.places_m, "car": subject(scene, "car").motion.at(1.5)[:3, 3]}
    ahead_m = [place[0] - scene.ego.at(1.5)[0, 3] for place in places.values()]
    assert len(ahead_m) == 4
    assert all(4 < distance_m < 20 for distance_m in ahead_m)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "moon"}, "Choose from street"),
        ({"seed": -1}, "from 0 to"),
        ({"seed": 1.5}, "whole number"),
        ({"duration_s": np.nan}, "Ask for 0 to"),
        ({"debris": ["piano"]}, "mattress"),
        ({"name": "debris", "debris": []}, "at least one"),
    ],
)
def test_a_bad_request_names_the_remedy(arguments, message):
    with pytest.raises(VoxtideError, match=message):
        make_scene(**arguments)
