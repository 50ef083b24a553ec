import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from tests.metrics import plain_scores as plain
from voxtide.core.benchmarks import OCC3D, OCC3D_WAYMO, SEMANTICKITTI, SURROUNDOCC, own_benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.core.scoring import Sample
from voxtide.metrics import VoxelIoU


def of_labels(prediction, truth, free_id=17, mask=None, benchmark=OCC3D):
    tally = VoxelIoU(benchmark)
    tally.add_labels(prediction, truth, free_id, mask)
    return tally


def of_sample(prediction, truth, benchmark=OCC3D, mask=None):
    tally = VoxelIoU(benchmark, mask)
    tally.add(Sample(prediction, truth, name="frame-7"))
    return tally.result()


def row(state, **layers):
    layers = {name: np.reshape(layer, (-1, 1, 1)) for name, layer in layers.items()}
    grid = GridSpec((0, 0, 0), 1, (len(state), 1, 1))
    return Occupancy(grid, np.reshape(state, grid.shape), **layers)


def test_worked_case_in_which_absent_classes_have_no_score():
    result = of_labels([4, 17, 11, 4, 17], [4, 4, 11, 17, 17]).result()
    assert (round(result["miou"], 2), result["iou"]) == (66.67, 50)
    measured = {name: iou for name, iou in result["per_class"].items() if iou is not None}
    assert measured == pytest.approx({"car": 100 / 3, "driveable_surface": 100})


def test_a_class_predicted_once_counts_as_zero_and_255_is_left_out():
    result = of_labels([4, 2, 7], [4, 17, 255]).result()
    assert (result["miou"], result["precision"], result["recall"]) == (50, 50, 100)


def test_each_benchmark_treats_absent_classes_by_its_own_rule():
    kitti = of_labels([1, 19, 0], [1, 19, 0], 0, benchmark=SEMANTICKITTI).result()
    assert kitti["miou"] == pytest.approx(200 / 19)
    assert kitti["per_class"]["car"] == kitti["per_class"]["traffic-sign"] == 100
    assert of_labels([1], [1], 0, benchmark=SURROUNDOCC).result()["miou"] is None
    assert of_labels(range(17), range(17), 0, benchmark=SURROUNDOCC).result()["miou"] == 100
    assert VoxelIoU(SEMANTICKITTI).result()["miou"] is None


def test_waymo_has_a_second_mean_without_motorcycles():
    result = of_labels([1, 23], [1, 9], 23, benchmark=OCC3D_WAYMO).result()
    assert (result["miou"], result["miou_without_motorcycle"]) == (50, 100)


@pytest.mark.parametrize("mask", ["camera", "lidar", "none"])
@pytest.mark.parametrize("how", plain.SPOILS)
def test_agrees_with_the_definition_on_a_spoiled_real_label(data, how, mask):
    masks = dict(np.load(data(plain.REAL_LABEL)))
    truth = masks.pop("semantics")
    prediction, layer = plain.spoil(truth, how), masks.get(f"mask_{mask}")
    expected = plain.voxel_scores(
        prediction, truth, np.ones_like(truth) if layer is None else layer
    )
    sides = plain.occupancy_of(prediction), plain.occupancy_of(truth, **masks)
    for result in of_sample(*sides, mask=mask), of_labels(prediction, truth, 17, layer).result():
        assert {key: result[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_agrees_with_the_definition_whatever_the_type_and_memory_order(dtype):
    prediction, truth = np.random.default_rng(0).integers(0, 18, (2, 13, 11, 7)).astype(dtype)
    truth[0], mask = 255, (prediction + truth) % 3
    result = of_labels(np.asfortranarray(prediction), truth, 17, np.asfortranarray(mask)).result()
    expected = plain.voxel_scores(prediction, truth, mask)
    assert {key: result[key] for key in expected} == pytest.approx(expected)


def test_unobserved_is_never_a_hit_and_is_free_inside_the_official_mask():
    prediction = row([2, 0, 2, 2, 2], semantics=[4] * 5)
    layers = {"mask_camera": [1, 1, 1, 1, 0], "ignored": [0, 0, 0, 1, 0]}
    truth = row([2, 2, 0, 0, 1], semantics=[4] * 5, **layers)
    assert of_sample(prediction, truth)["miou"] == pytest.approx(100 / 3)
    assert of_sample(prediction, truth, mask="none")["miou"] == 25
    assert of_sample(prediction, truth, own_benchmark(OCC3D.class_names))["precision"] == 50


def test_a_prediction_without_classes_gets_the_geometric_scores_alone():
    prediction, truth = row([2, 2, 1]), row([2, 1, 1], semantics=[4, 0, 0])
    for benchmark in SEMANTICKITTI, own_benchmark():
        result = of_sample(prediction, truth, benchmark)
        assert (result["iou"], result["miou"]) == (50, None)


def test_merged_halves_equal_the_whole():
    prediction, truth = np.random.default_rng(0).integers(0, 18, (2, 2, 500))
    halves = [of_labels(*half) for half in zip(prediction, truth, strict=True)]
    merged = halves[0].merge(pickle.loads(pickle.dumps(halves[1])))
    assert json.loads(json.dumps(merged.result())) == of_labels(prediction, truth).result()
    with pytest.raises(VoxtideError, match="different rules"):
        merged.merge(VoxelIoU(OCC3D, "none"))


@pytest.mark.parametrize(
    ("prediction", "cause"), [([18], "an id"), ([-1], "an id"), ([4.0], "float"), ([4, 4], "shape")]
)
def test_a_bad_prediction_is_an_error_and_not_a_low_score(prediction, cause):
    with pytest.raises(VoxtideError, match=cause):
        of_labels(prediction, [4])


def test_errors_name_the_frame():
    truth = row([2], semantics=[4])
    with pytest.raises(VoxtideError, match="frame-7 has no camera mask"):
        of_sample(truth, truth)
    with pytest.raises(VoxtideError, match="prediction of frame-7 has an id"):
        of_sample(replace(truth, semantics=truth.semantics + 13), truth, mask="none")


def test_the_inside_of_a_solid_counts_only_without_a_mask():
    grid, own = GridSpec((0, 0, 0), 1.0, (1, 1, 4)), own_benchmark()
    column = np.array([[[2, 2, 2, 1]]], np.uint8)  # earth, earth, road, air
    truth = Occupancy(grid, column, interior=np.array([[[True, True, False, False]]]))
    seen = Occupancy(grid, np.array([[[0, 0, 2, 1]]], np.uint8))
    assert of_sample(seen, truth, own)["iou"] == 100
    assert of_sample(seen, truth, own, mask="none")["iou"] == pytest.approx(100 / 3)


def test_a_prediction_of_the_same_shape_on_another_grid_is_refused():
    truth = row([2, 1])
    shifted = replace(truth, grid=replace(truth.grid, lower_m=np.add(truth.grid.lower_m, 0.5)))
    with pytest.raises(VoxtideError, match=r"frame-7 lies on .* the truth's grid"):
        of_sample(shifted, truth, own_benchmark())
