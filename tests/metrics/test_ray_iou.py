import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from tests.metrics import plain_scores as plain
from tests.metrics.plain_scores import occupancy_of
from voxtide.core.benchmarks import OCC3D, OPENOCC, own_benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.scoring import Sample
from voxtide.metrics import NOMINAL_MOUNT_M, RayIoU

ORIGINS_M = np.array([NOMINAL_MOUNT_M, (-21.3, 4.4, 1.1), NOMINAL_MOUNT_M])


def street(free=17, wall=110):
    labels = np.full(OCC3D.grid.shape, free, np.uint8)
    labels[..., :3], labels[wall] = 11, 15
    labels[85:95, 104:109, 3:7], labels[100:102, 90:92, 3:8] = 4, 7
    return labels


def score(prediction, truth, origins_m=(), benchmark=OCC3D, threads=1):
    tally = RayIoU(benchmark, threads)
    tally.add(Sample(prediction, truth, np.array(origins_m), name="frame-7"))
    return tally.result()


def assert_agrees(result, expected):
    assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("how", plain.SPOILS)
def test_agrees_with_the_definition_on_a_spoiled_real_label(data, how):
    with np.load(data(plain.REAL_LABEL)) as file:
        truth, mask = file["semantics"], file["mask_camera"]
    prediction = plain.spoil(truth, how)
    sides = occupancy_of(prediction), occupancy_of(truth, mask_camera=mask, mask_lidar=mask)
    assert_agrees(score(*sides, ORIGINS_M[:2]), plain.ray_scores(prediction, truth, ORIGINS_M[:2]))


def test_flow_scores_agree_with_the_definition_and_leave_out_unknown_truth():
    truth = street(16)
    prediction = plain.spoil(plain.spoil(truth, "shifted", 16), "relabelled", 16)
    flows = np.random.default_rng(0).normal(0, 0.3, (2, *truth.shape, 2)).astype(np.float32)
    flows[1, ::3] = np.nan
    sides = [
        occupancy_of(a, 16, flow_mps=f) for a, f in zip((prediction, truth), flows, strict=True)
    ]
    expected = plain.ray_scores(prediction, truth, ORIGINS_M, 16, tuple(flows))
    assert 0 < expected["mave"] < 1
    assert_agrees(score(*sides, ORIGINS_M, OPENOCC, threads=3), expected)
    without = score(replace(sides[0], flow_mps=None), sides[1], benchmark=OPENOCC)
    assert without["mave"] is without["occ_score"] is None


def test_predicting_unknown_flow_counts_as_standing_still():
    flow = np.broadcast_to(np.float32([3, 4]), (*OCC3D.grid.shape, 2))
    sides = (occupancy_of(street(16), 16, flow_mps=f) for f in (flow * np.nan, flow))
    assert_agrees(score(*sides, benchmark=OPENOCC), {"mave": 5, "occ_score": 90})


def test_only_official_benchmarks_give_rays_that_never_enter_the_first_voxel():
    truth, prediction, above = street(), street(), [(0, 0, 5.9)]
    prediction[0, 0, 0] = 17
    sides = occupancy_of(prediction), occupancy_of(truth)
    expected = plain.ray_scores(prediction, truth, above)
    assert expected["ray_iou"] < 90
    assert_agrees(score(*sides, above), expected)
    assert score(*sides, above, own_benchmark(OCC3D.class_names))["ray_iou"] == 100


def test_the_origins_own_voxel_stops_every_ray():
    labels = street()
    labels[102, 100, 7] = 2
    result = score(occupancy_of(labels), occupancy_of(labels))
    assert {k: v for k, v in result["per_class"].items() if v is not None} == {"bicycle": 100}


def test_unobserved_is_never_a_hit():
    truth = occupancy_of(street())
    result = score(replace(truth, state=np.zeros_like(truth.state)), truth)
    assert result["ray_iou"] == result["ray_iou_geometry"] == 0


def test_a_prediction_without_classes_gets_the_geometric_score_alone():
    prediction, truth = occupancy_of(street(wall=114)), occupancy_of(street())
    result = score(replace(prediction, semantics=None), truth)
    assert result["ray_iou"] is None
    assert result["ray_iou_geometry"] == score(prediction, truth)["ray_iou_geometry"] < 100


def test_merged_halves_equal_the_whole():
    whole, halves = RayIoU(OCC3D), [RayIoU(OCC3D, 1), RayIoU(OCC3D, 2)]
    for half, wall in zip(halves, (112, 120), strict=True):
        sample = Sample(occupancy_of(street(wall=wall)), occupancy_of(street()), ORIGINS_M)
        whole.add(sample)
        half.add(sample)
    merged = halves[0].merge(pickle.loads(pickle.dumps(halves[1])))
    assert json.dumps(merged.result(), allow_nan=False) == json.dumps(whole.result())


def test_bad_classes_and_origins_are_errors_that_name_the_frame():
    truth = occupancy_of(street())
    with pytest.raises(VoxtideError, match="prediction of frame-7 has an id"):
        score(replace(truth, semantics=truth.semantics + 20), truth)
    with pytest.raises(VoxtideError, match="origin of frame-7"):
        score(truth, truth, [(0, np.nan, 1)])
