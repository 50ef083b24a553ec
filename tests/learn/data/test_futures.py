from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.learn.data import simulated
from voxtide.learn.data.examples import IGNORE
from voxtide.learn.data.futures_labelled import with_futures
from voxtide.learn.data.futures_simulated import SceneFutures
from voxtide.runtime.config import ModelConfig

GRID, HORIZONS_S = vt.GridSpec((-4, -12, -1), 0.4, (80, 60, 8)), (1.0, 2.0)


@pytest.fixture(scope="module")
def log():
    return vt.simulate("junction", seed=0, frames=31)


@pytest.fixture(scope="module")
def truths(log):
    return [log.truth(index, GRID) for index in (10, 20, 30)]


@pytest.fixture(scope="module")
def exact(log):
    return SceneFutures(log.scene, GRID, HORIZONS_S)(1.0, np.eye(4))


def labelled(truths):
    return list(with_futures((({}, truth) for truth in truths), GRID, HORIZONS_S))


def test_simulated_spans_are_those_of_the_car_in_the_whole_truth(log, exact):
    car = log.truth(10, GRID, 2.0).instance == log.scene.subjects["car"]
    spans, columns = exact["target_spans"][:, :, 2], car.any(2)
    assert columns.sum() > 40 and np.array_equal(spans[..., 1] > 0, columns)
    assert np.array_equal(spans[columns, 0], car.argmax(2)[columns])
    assert np.array_equal(spans[columns, 1], 8 - car[..., ::-1].argmax(2)[columns])


def test_shifts_carry_a_turning_car_onto_its_later_columns(exact):
    starts = np.argwhere(exact["target_spans"][:, :, 0, 1])
    shifts_m = exact["target_shifts_xy_m"][*starts.T, 1]
    ends = np.rint(starts + shifts_m / 0.4).astype(int)
    assert np.ptp(shifts_m[:, 1]) > 2
    assert (exact["target_spans"][*ends.T, 2, 1] > 0).mean() > 0.85


def test_later_labels_give_what_the_scene_does(truths, exact):
    found = labelled(truths)[0]
    assert np.allclose(found["plan_xy_m"], exact["plan_xy_m"], atol=1e-3)
    assert np.allclose(*(e["target_shifts_xy_m"] for e in (found, exact)), atol=0.8, equal_nan=True)
    ours, theirs = (e["target_spans"][..., 1] % IGNORE > 0 for e in (found, exact))
    assert ((ours & theirs).sum((0, 1)) / (ours | theirs).sum((0, 1)) > 0.75).all()


def test_what_later_labels_cannot_say_is_unknown(truths):
    hidden = replace(truths[1], state=truths[1].state * (np.arange(60) > 9)[:, None])
    first, second, last = labelled([truths[0], hidden, truths[2]])
    unknown = first["target_spans"][:, :, 1, 1] == IGNORE
    assert unknown[:3].all() and unknown[:, :9].all() and not unknown[12:, 11:59].any()
    assert np.isnan(second["plan_xy_m"]).tolist() == [[False, False], [True, True]]
    assert (last["target_spans"][:, :, 1:] == IGNORE).all()
    assert np.isnan(last["target_shifts_xy_m"]).all()


def test_labels_with_no_flow_do_not_teach_that_nothing_moves(truths):
    first, *_ = labelled([replace(truth, flow_mps=None) for truth in truths])
    assert (first["target_spans"] == IGNORE).all()


def test_each_of_mixed_scenes_gets_both_twins(monkeypatch):
    asked = []

    def record(name, seed, *_, **__):
        asked.append((name, seed % 2))
        raise LookupError

    monkeypatch.setattr(simulated, "make_scene", record)
    for seed in range(4):
        with pytest.raises(LookupError):
            next(simulated.simulated_clip(ModelConfig(horizons_s=(1.0,)), seed, 1, scenes="ab"))
    assert asked == [("a", 0), ("a", 1), ("b", 0), ("b", 1)]
