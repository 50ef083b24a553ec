import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.formats import occ3d
from voxtide.jobs.simulate import simulate_to
from voxtide.learn.data.config import DataConfig
from voxtide.learn.data.prepare import prepare
from voxtide.learn.data.scenes import split_scenes
from voxtide.learn.data.sources import sources_of
from voxtide.runtime.config import BASIC_CLASSES, ModelConfig
from voxtide.runtime.inputs import Feeder
from voxtide.sim.options import SimOptions

MODEL = ModelConfig(half_width_m=6.4, class_names=BASIC_CLASSES, live_map=True)


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    out = tmp_path_factory.mktemp("labelled") / "drive"
    simulate_to(out, "street", seed=1, frames=5, options=SimOptions(lidar="16"), half_width_m=8)
    return out


def examples(labels, model=MODEL, **data):
    (source,) = sources_of(model, DataConfig(labels=(str(labels),), **data), print).train
    return list(source.examples())


def test_inputs_are_those_of_prediction_and_targets_the_labels_middle(drive):
    feeder, truth = (
        Feeder(MODEL, GridSpec.around_ego(0.4, 0, 6.4), 1),
        vt.open_output(drive / "truth"),
    )
    for example, frame, labels in zip(examples(drive), vt.open_log(drive), truth, strict=True):
        inputs = feeder(frame)
        assert all(np.array_equal(example[name], inputs[name]) for name in ("sweep", "live_map"))
        surface = ((labels.state == vt.State.OCCUPIED) & ~labels.interior)[4:-4, 4:-4]
        assert surface.any()
        assert np.array_equal((example["target"] > 0) & (example["target"] < 255), surface)


def test_the_end_of_a_lone_log_is_held_out(drive, tmp_path):
    data = DataConfig(labels=(str(drive),), cache=str(tmp_path), own_classes=True)
    model, (train,), (val,) = prepare(MODEL, data)
    truth = vt.open_output(drive / "truth")
    assert [*train.timestamps_ns, *val.timestamps_ns] == truth.timestamps_ns()
    assert len(val) == 1 and model.class_names == truth.meta.class_names


def test_whole_logs_are_held_out_of_many(drive, tmp_path):
    for name in "abcdef":
        shutil.copytree(drive / "truth", tmp_path / name)
    parts = split_scenes(DataConfig(labels=(str(tmp_path),)))
    assert ["".join(scene.name for scene in part) for part in parts] == ["bcde", "af"]
    parts = split_scenes(DataConfig(labels=(str(tmp_path),), val_labels=(str(tmp_path / "c"),)))
    assert ["".join(scene.name for scene in part) for part in parts] == ["abdef", "c"]


@pytest.mark.parametrize("changes", [{"voxel_size_m": 0.2}, {"half_width_m": 40}, {"height_m": 8}])
def test_another_grid_is_refused_with_the_settings_that_fit(drive, changes):
    with pytest.raises(VoxtideError, match=r"voxel_size_m=0.4 --set model.half_width_m=8 "):
        examples(drive, replace(MODEL, **changes))


def test_a_missing_log_or_missing_pictures_are_named(drive):
    with pytest.raises(VoxtideError, match="not at hand"):
        examples(drive, log=str(drive / "gone"))
    with pytest.raises(VoxtideError, match="no camera pictures"):
        examples(drive, replace(MODEL, cameras=True))


def test_a_tree_is_matched_to_real_nuscenes_by_token_and_masked(data, tmp_path):
    log, grid = vt.open_log(data("nuscenes")), GridSpec.around_ego()
    mask = np.zeros(grid.shape, bool)
    mask[100:] = True
    for index in (0, 2):
        state, semantics = np.ones(grid.shape, np.uint8), np.full(grid.shape, 4, np.uint8)
        state[:, :, index] = vt.State.OCCUPIED
        labels = vt.Occupancy(grid, state, semantics=semantics, mask_camera=mask)
        ((name, content),) = occ3d.encode(labels, log.name, log[index].token).items()
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(content)
    model = replace(MODEL, cameras=True, image_size=(32, 88))
    first, third = examples(tmp_path, model, log=str(data("nuscenes")), mask_camera=True)
    assert third["timestamp_ns"] == log[2].timestamp_ns
    assert third["target"][16, 0, :4].tolist() == [0, 0, 1 + BASIC_CLASSES.index("car"), 0]
    assert (third["target"][:16] == 255).all()
    assert first["image_from_cell"].any((1, 2)).sum() == 6 and not third["image_from_cell"].any()
    _, alone = examples(tmp_path, log=str(data("nuscenes")), sweeps=False)
    assert np.count_nonzero(alone["live_map"]) < np.count_nonzero(third["live_map"])


def test_labels_with_no_classes_do_not_teach_that_all_is_a_wall(drive, tmp_path):
    meta = shutil.copytree(drive / "truth", tmp_path / "labels") / "meta.json"
    names = {"class_names": ["ground", "static", "mover"]}
    meta.write_text(json.dumps(json.loads(meta.read_text()) | names))
    data = DataConfig(labels=(str(tmp_path / "labels"),))
    assert sources_of(MODEL, data, print).model.class_names == ("ground", "static", "mover")
