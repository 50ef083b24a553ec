import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import voxtide as vt
from voxtide.core.benchmarks import OCC3D, SEMANTICKITTI, SURROUNDOCC
from voxtide.core.errors import VoxtideError
from voxtide.core.poses import invert, make_pose, transform
from voxtide.core.scoring import Sample
from voxtide.metrics.safety import MEASURES, Safety

UNOBSERVED, FREE, OCCUPIED = map(int, vt.State)
GRID = vt.GridSpec((-4, -8, -1), 0.4, (90, 50, 12))
ROAD, CAR, MANMADE, PERSON = map(
    OCC3D.class_names.index, ("driveable_surface", "car", "manmade", "pedestrian")
)
PERFECT = {name: 100.0 * name.endswith("_recall") for name in MEASURES}


def box(x, y, size=(1, 1, 1), z=3, label=MANMADE):
    """Return a box of voxels from the one that holds (x, y) in metres. The road is layer 2."""
    i, j, _ = GRID.locate([(x + 0.01, y + 0.01, 0)])[0][0]
    return np.s_[i : i + size[0], j : j + size[1], z : z + size[2]], label


def street(*boxes, road=ROAD, classes=True, layer=2):
    state, semantics = np.full(GRID.shape, FREE), np.zeros(GRID.shape, np.uint8)
    for cells, label in ((np.s_[:, :, layer], road), *boxes):
        state[cells], semantics[cells] = OCCUPIED, label
    return vt.Occupancy(GRID, state, semantics=semantics if classes else None)


def score(prediction, truth, benchmark=OCC3D, **context):
    safety = Safety(benchmark)
    safety.add(Sample(prediction, truth, **context))
    return safety.result()


def overall(*arguments, **context):
    return score(*arguments, **context)["overall"]


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize(("speed_mps", "recall"), [(0, 100), (9, 100), (10, 50), (15, 100 / 3)])
def test_corridor_reaches_the_stopping_distance(classes, speed_mps, recall):
    # The front stops at 9 (the least), 16.6, 19 and 34 m.
    near, far, farther = (box(x, 0, (1, 2, 2)) for x in (8, 18, 30))
    beside, behind, gantry = box(6, 1.6), box(-2, 0), box(6, 0, z=9)
    truth = street(near, far, farther, beside, behind, gantry, classes=classes)
    found = overall(street(near), truth, speed_mps=speed_mps)
    assert found["corridor_recall"] == pytest.approx(recall)


def test_corridor_follows_the_path_and_goes_on_past_its_end():
    ahead, turned = box(12, 0), box(6, 8)
    truth, path_xy = street(ahead, turned), np.array([(0, 0), (0.1, -0.1), (6, 0), (6, 3)])
    assert overall(street(turned), truth, speed_mps=10, path_xy=path_xy)["corridor_recall"] == 100
    assert overall(street(turned), truth, speed_mps=10)["corridor_recall"] == 0


@pytest.mark.parametrize(("benchmark", "recall"), [(SURROUNDOCC, 100), (SEMANTICKITTI, 0)])
def test_corridor_runs_along_the_benchmarks_forward_axis(benchmark, recall):
    truth = street(box(6, 0), box(0, 6), classes=False)
    found = overall(street(box(0, 6), classes=False), truth, benchmark, speed_mps=0)
    assert found["corridor_recall"] == recall


def test_without_speed_or_poses_their_measures_are_not_measured():
    truth = street(box(6, 0))
    result = score(truth, truth, previous=Sample(truth, truth))
    assert result["overall"]["corridor_recall"] is result["overall"]["flicker"] is None
    assert result["calibration"] is None
    assert all(set(r.values()) == {None} for r in result["by_motion"].values())


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("layer", [0, 2, 4])
def test_poles_and_railings_are_thin_but_walls_and_cars_are_not(classes, layer):
    z = layer + 1
    pole, railing = box(6, 4, (1, 1, 4), z), box(10, -4, (20, 1, 2), z)
    wall, car = box(10, 8, (30, 1, 7), z), box(20, 0, (11, 5, 3), z, CAR)
    truth = street(pole, railing, wall, car, classes=classes, layer=layer)
    for kept, recall in (([wall, car], 0), ([pole], 100 * 4 / 44), ([pole, railing], 100)):
        found = overall(street(*kept, layer=layer), truth)
        assert found["thin_recall"] == pytest.approx(recall)


def test_a_crowd_is_thin_by_its_class():
    assert overall(street(), street(box(6, 0, (5, 5, 4), label=PERSON)))["thin_recall"] == 0
    assert overall(street(), street(box(6, 0, (5, 5, 4), label=CAR)))["thin_recall"] is None


@pytest.mark.parametrize("classes", [True, False])
def test_blocks_are_low_but_the_foot_of_a_car_is_not(classes):
    small, large, car = box(6, 0), box(14, 0, (3, 1, 1)), box(20, 0, (11, 5, 4), label=CAR)
    result = score(street(small), street(small, large, car, box(19.6, 0), classes=classes))
    assert result["overall"]["low_recall"] == 25
    assert [r["low_recall"] for r in result["by_range"].values()] == [100, 0, None, None, None]


def test_a_block_in_the_roads_voxel_is_lost_if_predicted_as_road():
    block = box(6, 0, z=2)
    top_m = np.full(GRID.shape, np.nan, np.float32)
    top_m[:, :, 2] = -0.15
    flat = replace(street(classes=False), top_m=top_m.copy())
    top_m[block[0]] = 0.15
    raised = replace(flat, top_m=top_m)
    for truth in (raised, replace(street(block), top_m=top_m)):
        assert overall(flat, truth)["low_recall"] == 0
        assert overall(raised, truth)["low_recall"] == 100
        assert overall(street(), truth)["low_recall"] == 0
        assert overall(street(classes=False), truth)["low_recall"] is None


def test_the_inside_of_solids_is_left_out():
    earth = np.zeros(GRID.shape, bool)
    earth[:, :, :2] = True
    solid = street((np.s_[:, :, :2], ROAD))
    assert overall(street(), solid)["false_free"] == pytest.approx(200 / 3)
    assert overall(street(), replace(solid, interior=earth))["false_free"] == 0


def test_flicker_blames_neither_ego_motion_nor_movers():
    def frame(x_m, *boxes):
        return replace(street(*boxes), world_from_grid=make_pose((5e6 + x_m, 0, 0)))

    before, now = frame(0, box(10, 4), box(20, 0)), frame(2, box(8, 4), box(24, 0))
    context = {"posed": True, "previous": Sample(before, before, posed=True)}
    assert overall(now, now, **context)["flicker"] == 0
    steady = 85 * 50 * 12 - 2  # the overlap, less the mover's two places
    assert overall(frame(2), now, **context)["flicker"] == pytest.approx(100 / steady)


def random_sample(seed, **context):
    rng = np.random.default_rng(seed)
    pose = make_pose(rng.normal(size=3), roll_rad=0.03 * seed, pitch_rad=-0.05, yaw_rad=0.4 * seed)
    probability = rng.random(GRID.shape, np.float32)
    probability[rng.random(GRID.shape) < 0.1] = np.nan
    states, interior = rng.integers(3, size=(2, *GRID.shape)), rng.random(GRID.shape) < 0.1
    truth = vt.Occupancy(GRID, states[0], pose, interior=interior & (states[0] == OCCUPIED))
    return Sample(vt.Occupancy(GRID, states[1], probability=probability), truth, **context)


def test_rates_and_flicker_match_plain_numpy_at_each_range():
    before = random_sample(1, posed=True)
    sample = random_sample(2, posed=True, previous=before, speed_mps=3.0)
    centres_m = GRID.centres_m(np.argwhere(np.ones(GRID.shape)))
    motion = invert(before.truth.world_from_grid) @ sample.truth.world_from_grid
    cells, inside = GRID.locate(transform(motion, centres_m))
    t, p = sample.truth.state.ravel(), sample.prediction.state.ravel()
    t0, p0 = np.zeros((2, t.size), int)
    t0[inside] = (before.truth.state * ~before.truth.interior)[tuple(cells.T)]
    p0[inside] = before.prediction.state[tuple(cells.T)]
    rules = {
        "false_free": (p == FREE, t == OCCUPIED),
        "false_occupied": (p == OCCUPIED, t == FREE),
        "free_where_unobserved": (p == FREE, t == UNOBSERVED),
        "unobserved_where_observed": (p == UNOBSERVED, t != UNOBSERVED),
        "flicker": (p != p0, (t == t0) & (t > 0) & (p > 0) & (p0 > 0)),
    }
    safety = Safety(OCC3D)
    safety.add(sample)
    result = safety.result()
    for ring, found in enumerate(list(result["by_range"].values())[:4]):
        counted = (np.hypot(*centres_m.T[:2]) // 10 == ring) & ~sample.truth.interior.ravel()
        for name, (part, whole) in rules.items():
            assert found[name] == pytest.approx(100 * part[whole & counted].mean())
    assert result["by_motion"] == {"standing": dict.fromkeys(MEASURES), "moving": result["overall"]}


def test_calibration_matches_plain_numpy():
    sample = random_sample(3)
    found = score(sample.prediction, sample.truth)["calibration"]
    known = (sample.truth.state != UNOBSERVED) & ~sample.truth.interior
    p, y = sample.prediction.probability[known].astype(float), sample.truth.state[known] == OCCUPIED
    bins = [np.floor(p * 20) == index for index in range(20)]
    assert found["brier"] == pytest.approx(100 * np.nanmean((p - y) ** 2))
    gaps, voxels = [abs(p[b].mean() - y[b].mean()) for b in bins], [b.sum() for b in bins]
    assert found["ece"] == pytest.approx(100 * np.average(gaps, weights=voxels))
    assert [row["voxels"] for row in found["bins"]] == voxels
    assert len(found["thresholds"]) == 19
    for row in found["thresholds"]:
        assert row["false_free"] == pytest.approx(100 * np.mean(p[y] < row["threshold"]))
        assert row["false_occupied"] == pytest.approx(100 * np.mean(p[~y] >= row["threshold"]))


def test_calibration_of_a_constant_guess_is_the_hand_computed_one():
    found = score(replace(street(), probability=np.full(GRID.shape, 0.35)), street())["calibration"]
    assert found["bins"] == [
        pytest.approx({"confidence": 35, "frequency": 100 / 12, "voxels": 54_000})
    ]
    assert found["ece"] == pytest.approx(35 - 100 / 12)
    assert [tuple(row.values()) for row in found["thresholds"][6:8]] == [
        (0.35, 0, 100),
        (0.4, 100, 0),
    ]


@pytest.mark.parametrize(
    ("prediction", "speed_mps", "cause"),
    [
        (replace(street(), probability=np.full(GRID.shape, -3.0)), None, "logits"),
        (vt.Occupancy(replace(GRID, shape=(2, 2, 2)), np.ones((2, 2, 2), int)), None, "shape"),
        (street(), np.nan, "speed"),
    ],
)
def test_bad_input_names_the_frame_and_counts_nothing(prediction, speed_mps, cause):
    safety = Safety(OCC3D)
    with pytest.raises(VoxtideError, match=f" 007 .*{cause}"):
        safety.add(Sample(prediction, street(), speed_mps=speed_mps, name="007"))
    assert safety.result() == Safety(OCC3D).result()


def test_parts_merge_to_the_whole_across_processes():
    whole, parts = Safety(OCC3D), [Safety(OCC3D), Safety(OCC3D)]
    for seed, part in enumerate(parts):
        for safety in (whole, part):
            safety.add(random_sample(seed, speed_mps=float(seed)))
    merged = parts[0].merge(pickle.loads(pickle.dumps(parts[1])))
    assert json.loads(json.dumps(merged.result(), allow_nan=False)) == whole.result()
    assert whole.result()["by_motion"]["standing"] != whole.result()["by_motion"]["moving"]


@pytest.fixture(scope="module", params=["occ3d", "simulator"])
def label(request, data):
    if request.param == "simulator":
        return vt.simulate("low-block", seed=1, frames=20).truth(10)
    with np.load(next(data("occ3d").rglob("labels.npz"))) as file:
        state = np.where(file["semantics"] == 17, file["mask_lidar"], OCCUPIED)
        return vt.Occupancy(OCC3D.grid, state, semantics=file["semantics"])


@pytest.mark.parametrize("classes", [True, False])
def test_the_truth_itself_is_perfect(label, classes):
    truth = label if classes else replace(label, semantics=None)
    before = replace(truth, world_from_grid=truth.world_from_grid @ make_pose((-1.3, 0.1, 0)))
    previous = Sample(before, before, posed=True)
    found = overall(truth, truth, speed_mps=15, posed=True, previous=previous)
    assert found == PERFECT | ({"free_where_unobserved": None} if truth.state.all() else {})


@pytest.mark.parametrize("scene", ["ramp", "speed-bump", "gantry", "pothole"])
def test_what_is_driven_over_or_under_is_no_obstacle(scene):
    truth = vt.simulate(scene, seed=0, frames=20).truth(15)
    for label in (truth, replace(truth, semantics=None)):
        assert overall(label, label, speed_mps=15)["corridor_recall"] is None


def thickened(state):
    return np.where(ndimage.binary_dilation(state == OCCUPIED), OCCUPIED, state)


@pytest.mark.parametrize(
    ("spoil", "least_loss"),
    [
        (lambda s: np.full_like(s, FREE), {"false_free": 100, "corridor_recall": 100}),
        (np.zeros_like, {"unobserved_where_observed": 100, "thin_recall": 100, "low_recall": 100}),
        (lambda s: np.full_like(s, OCCUPIED), {"false_occupied": 100}),
        (thickened, {"false_occupied": 5}),
        (lambda s: np.roll(s, 1, axis=0), {"thin_recall": 15}),
        (lambda s: np.roll(s, 1, axis=1), {"thin_recall": 15}),
    ],
    ids=["free", "unobserved", "occupied", "thickened", "shifted-x", "shifted-y"],
)
def test_each_control_is_exposed(label, spoil, least_loss):
    found = overall(vt.Occupancy(label.grid, spoil(label.state)), label, speed_mps=15)
    for name, loss in least_loss.items():
        assert abs(found[name] - PERFECT[name]) >= loss


def test_recalls_match_plain_numpy_on_the_real_label(data):
    with np.load(next(data("occ3d").rglob("labels.npz"))) as file:
        classes, seen = file["semantics"], file["mask_lidar"]
    ground = np.isin(classes, OCC3D.ground_classes)
    classes = np.where(ground, 17, classes)
    classes[:, :, 0] = ROAD  # level ground, so that heights are layers
    state = np.where(classes == 17, seen, OCCUPIED)
    truth = vt.Occupancy(OCC3D.grid, state, semantics=classes)
    kept = np.random.default_rng(0).random(state.shape) < 0.7
    found = overall(replace(truth, state=np.where(kept, state, FREE)), truth, speed_mps=15)

    x_m, y_m, _ = OCC3D.grid.centres_m(np.moveaxis(np.indices(state.shape), 0, -1)).T.swapaxes(1, 3)
    layer, solid = np.arange(16), (state == OCCUPIED) & (classes != ROAD)
    obstacle = solid & (layer <= 5)
    tall = ndimage.maximum_filter((obstacle & (layer > 1)).any(axis=2), 3)
    kinds = {
        "corridor_recall": (x_m > 0) & (x_m < 34) & (abs(y_m) < 1.5),
        "low_recall": ~tall[..., None],
        "thin_recall": plain_thin(solid, state, classes, tall[..., None]),
    }
    for name, kind in kinds.items():
        assert found[name] == pytest.approx(100 * kept[obstacle & kind].mean())


def plain_thin(solid, state, classes, tall):
    padded = np.pad(np.where(solid, 3, state), 3)

    def at(offset):
        return np.roll(padded, np.negative(offset), (0, 1, 2))[3:-3, 3:-3, 3:-3]

    def run(step):
        length, free = 1, True
        for way in (np.array(step), -np.array(step)):
            line = np.stack([at(way * n) for n in (1, 2, 3)])
            beyond = np.cumprod(line == 3, axis=0).sum(axis=0)
            end = np.take_along_axis(line, np.minimum(beyond, 2)[None], 0)[0]
            length, free = length + beyond, free & (end == FREE)
        return length, free

    runs = [run(step) for step in ((1, 0, 0), (0, 1, 0), (1, 1, 0), (1, -1, 0))]
    narrow, clear = sum(n <= 2 for n, _ in runs), sum((n <= 2) & free for n, free in runs)
    height, _ = run((0, 0, 1))
    ring = np.pad(np.zeros((3, 3, 1), bool), [(1, 1), (1, 1), (0, 0)], constant_values=True)
    poles = (narrow == 4) & (height >= 3) & ~ndimage.binary_dilation(solid, ring)
    railings = (narrow < 4) & (clear >= 2) & (height <= 3) & (classes != 16) & tall
    return poles | railings | np.isin(classes, OCC3D.thin_classes)


def test_a_cars_sill_is_not_low_on_a_fine_grid_either():
    grid = vt.GridSpec((0, 0, -0.3), 0.1, (80, 40, 20))
    state, semantics = np.full(grid.shape, FREE), np.full(grid.shape, MANMADE, np.uint8)
    state[..., 2], semantics[..., 2] = OCCUPIED, ROAD
    state[10:30, 10:20, 3:18] = state[60:63, 10:13, 3:6] = OCCUPIED  # a car and a block
    without_sill = vt.Occupancy(grid, state.copy(), semantics=semantics)
    state[10:30, 20:23, 3:6] = OCCUPIED
    truth = vt.Occupancy(grid, state, semantics=semantics)
    assert overall(without_sill, truth, replace(OCC3D, grid=grid))["low_recall"] == 100
