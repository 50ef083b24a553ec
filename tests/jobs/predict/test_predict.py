from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import make_pose

pytest.importorskip("torch")
lively = pytest.importorskip("tests.runtime.networks").lively


def test_the_job_stores_what_a_predictor_gives(models, drive, tmp_path):
    vt.predict_log(drive, tmp_path, models / "model.onnx", check=False)
    predictor, output = vt.Predictor(models / "model.onnx", log=drive), vt.open_output(tmp_path)
    assert output.meta.class_names == predictor.class_names
    for frame, stored in zip(drive, output, strict=True):
        live = predictor.update(frame)
        assert np.array_equal(stored.probability, live.probability, equal_nan=True)
        assert stored.timestamp_ns == frame.timestamp_ns
    assert np.array_equal(np.isnan(live.probability), live.state == vt.State.UNOBSERVED)
    cells = np.argwhere(np.isfinite(live.top_m))
    assert np.array_equal(cells, np.argwhere(live.state == vt.State.OCCUPIED))
    assert np.abs(live.top_m[tuple(cells.T)] - live.grid.centres_m(cells)[:, 2]).max() < 0.2001


def test_a_reset_forgets_everything(models, drive):
    predictor = vt.Predictor(models / "model.onnx", log=drive)
    fresh = predictor.update(drive[2]).state
    predictor.reset()
    assert not np.array_equal([predictor.update(frame) for frame in drive][2].state, fresh)
    predictor.reset()
    assert np.array_equal(predictor.update(drive[2]).state, fresh)


def test_no_data_is_all_unobserved_and_the_road_is_then_found(models, drive):
    predictor = vt.Predictor(models / "model.onnx")
    assert not predictor.update(replace(drive[0], sweeps=())).state.any()
    raised = drive[1].world_from_ego @ make_pose((0, 0, 1.5))
    occupancy = predictor.update(replace(drive[1], world_from_ego=raised))
    assert occupancy.grid.lower_m[2] == pytest.approx(-2.5, abs=0.1)
    assert vt.Predictor(models / "model.onnx", road_z_m=-0.3).grid.lower_m[2] == -1.3


def test_a_network_that_is_training_is_left_as_it_was(drive):
    network = lively().train()
    vt.Predictor(network).update(drive[0])
    assert network.training
    assert network.stem[0].num_batches_tracked == 0


def test_a_rerun_mends_a_folder_but_another_model_is_refused(models, drive, tmp_path):
    vt.predict_log(drive, tmp_path, models, check=False)
    last = max((tmp_path / "frames").iterdir())
    content = last.read_bytes()
    last.unlink()
    with pytest.raises(vt.VoxtideError, match="made with model"):
        vt.predict_log(drive, tmp_path, lively(seed=1, live_map=True), check=False)
    vt.predict_log(drive, tmp_path, models, check=False)
    assert last.read_bytes() == content


def test_a_camera_model_refuses_a_log_without_cameras(drive, tmp_path):
    with pytest.raises(vt.VoxtideError, match="no calibrated camera"):
        vt.predict_log(drive, tmp_path, lively(cameras=True, image_size=(32, 48)), check=False)
    assert not list(tmp_path.iterdir())


class Tokened(vt.Log):
    def __init__(self, log):
        self._log = log
        self._describe_as(log)

    def __len__(self):
        return 2

    def _read(self, index):
        return replace(self._log[index], is_key=index == 1, token="f00d" * index)


def test_challenge_files_hold_the_plain_argmax_in_occ3d_ids(models, drive, tmp_path):
    network = lively(half_width_m=40.0, height_m=6.4, widths=(2,), memory=False)
    last = network.head.layers.layers[-1]
    last.weight.zero_()
    bias = last.bias.view(-1, 16).fill_(-50)  # nothing is known, and there is no evidence
    bias[1, :3], bias[4, 3], bias[0, 4:] = 50, 50, 50  # ground, a layer of car, and free
    options = {"format": "occ3d", "check": False}
    vt.predict_log(Tokened(drive), tmp_path, network, **options)
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["f00d.npz"]
    ids = np.load(tmp_path / "f00d.npz")["arr_0"]
    assert (ids.dtype, ids.shape) == (np.uint8, (200, 200, 16))
    assert (ids == [12] * 3 + [4] + [17] * 12).all()  # other_flat, car, free
    bias[0, 0] = 1
    with pytest.raises(vt.VoxtideError, match="another model"):
        vt.predict_log(drive, tmp_path, network, **options)
    with pytest.raises(vt.VoxtideError, match="Occ3D's is"):
        vt.predict_log(drive, tmp_path, models, **options)
