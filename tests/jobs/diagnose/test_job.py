"""The classical mapper stands in for a model where the answer must be known."""

import json
from dataclasses import replace

import pytest

import voxtide as vt
from voxtide.cli.app import app
from voxtide.core.classes import GEOMETRY_CLASSES, OCC3D_CLASSES
from voxtide.jobs.diagnose.drives import labelled_drives, simulated_drives
from voxtide.jobs.diagnose.job import compare
from voxtide.jobs.diagnose.trial import SharedClasses
from voxtide.runtime.config import BASIC_CLASSES, ModelConfig

CONFIG = ModelConfig(half_width_m=9.6, height_m=3.2, widths=(4, 4), class_names=BASIC_CLASSES)


class Classical:
    def __init__(self, grid):
        self._grid = grid
        self.reset()

    def reset(self):
        self._mapper = vt.Mapper(0.4, 15.0, threads=1)

    def update(self, frame):
        self._mapper.update(frame)
        return self._mapper.occupancy(self._grid, frame.world_from_ego)


def network(**changes):
    """Return an untrained network that is sure of itself, so that it calls something occupied."""
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    from voxtide.learn.network import OccupancyNetwork

    model = OccupancyNetwork(replace(CONFIG, **changes))
    model.head.register_forward_hook(lambda *call: call[-1]._replace(known=call[-1].known + 5))
    return model


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A drive that pulls away after six frames, and its labels."""
    scene = vt.simulate("open-road", frames=12).scene
    scene = replace(scene, ego=replace(scene.ego, times_s=scene.ego.times_s + 1.6))
    log = vt.simulate(scene, frames=12, options=vt.SimOptions(lidar="32", azimuth_steps=256))
    folder = tmp_path_factory.mktemp("labels") / "out"
    vt.label_log(log, folder, vt.LabelOptions(half_width_m=9.6, height_m=3.2), check=False)
    return log, folder


def test_a_mapper_gains_from_its_memory_and_loses_by_pose_error():
    drives = simulated_drives(CONFIG, 12)
    classes = SharedClasses((), drives.class_names)
    rows = compare(lambda: Classical(drives.grid), drives, classes, (0.0, 0.4))
    assert [(row["motion"], row["frames"]) for row in rows[::3]] == [("standing", 5), ("moving", 5)]
    off, on, shaken = rows[3:]
    assert on["iou"] > off["iou"] + 5
    assert on["iou"] > shaken["iou"] + 5
    assert on["flicker"] < shaken["flicker"]


def test_pose_error_does_not_reach_a_model_without_memory(labelled):
    log, folder = labelled
    model, drives = network(memory=False), labelled_drives(log, folder, CONFIG, 4)
    classes = SharedClasses(BASIC_CLASSES, drives.class_names)
    rows = compare(lambda: vt.Predictor(model, log=log), drives, classes, (0.4,))
    assert rows[0]["iou"] > 0
    assert rows[0]["iou"] == pytest.approx(rows[1]["iou"], abs=0.2)


def test_a_live_map_is_memory_too(labelled):
    without = vt.diagnose(*labelled, model=network(memory=False), frames=4)
    assert "no memory" in without["finding"]
    assert not any(row["memory"] for row in without["rows"])
    off, on = vt.diagnose(*labelled, model=network(memory=False, live_map=True))["rows"][-5:-3]
    assert (off["memory"], on["memory"]) == (False, True)
    assert off["iou"] != on["iou"]


def test_a_long_log_gives_its_slowest_and_fastest_stretches(labelled):
    slow, fast = labelled_drives(*labelled, CONFIG, 6).stretches
    assert max(slow.speeds_mps) == 0
    assert min(fast.speeds_mps) > 10


def test_labels_of_another_grid_or_log_are_refused(labelled):
    log, folder = labelled
    with pytest.raises(vt.VoxtideError, match="--half-width 20"):
        labelled_drives(log, folder, replace(CONFIG, half_width_m=20), 40)
    with pytest.raises(vt.VoxtideError, match="has 12 frames"):
        labelled_drives(log[:5], folder, CONFIG, 40)
    with pytest.raises(vt.VoxtideError, match="not its own"):
        labelled_drives(vt.simulate("open-road", frames=13)[1:], folder, CONFIG, 40)
    with pytest.raises(vt.VoxtideError, match="not its own"):
        labelled_drives(vt.simulate("street", frames=12), folder, CONFIG, 40)
    with pytest.raises(vt.VoxtideError, match="no log"):
        vt.diagnose(labels=folder)


def test_classes_are_those_that_both_sides_can_tell():
    assert SharedClasses(BASIC_CLASSES, OCC3D_CLASSES).names == BASIC_CLASSES
    assert SharedClasses(BASIC_CLASSES, GEOMETRY_CLASSES).names == GEOMETRY_CLASSES
    assert SharedClasses(("shelf",), ("pallet",)).names == ()


def test_the_command_prints_what_its_json_holds(tmp_path, capsys):
    model = network()
    from voxtide.learn.checkpoint import save_model

    save_model(model, tmp_path / "model.safetensors")
    arguments = ["diagnose", "--model", str(tmp_path), "--frames", "4"]
    app([*arguments, "--json"])
    rows = json.loads(capsys.readouterr().out)["rows"]
    app(arguments)
    table = capsys.readouterr().out
    assert len(rows) == 10
    assert all(f"{row['flicker']:.3f}" in table for row in rows)
    assert "Memory changes IoU" in table
