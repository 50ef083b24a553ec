import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import make_pose
from voxtide.jobs.label.tracks import TrackTable
from voxtide.labels.classes import choose_scheme
from voxtide.labels.labelled import Labelled
from voxtide.tracking.motion import Motion, Sighting

SMALL = vt.LabelOptions(voxel_size_m=0.5, lower_m=(1.0, -2.0, -1.5), shape=(23, 11, 7))


def label(log, out, options=SMALL, **more):
    return vt.label_log(log, out, options, check=False, **more)


def test_a_log_with_no_boxes_classes_or_cameras_gets_labels_on_its_own_grid(yard, tmp_path):
    counts = []
    summary = label(yard(), tmp_path, progress=lambda done, total: counts.append(done))
    output = vt.open_output(tmp_path)
    assert output.meta.finished and len(output) == summary.frame_count == 3
    assert output.meta.grid == vt.GridSpec((1, -2, -1.5), 0.5, (23, 11, 7))
    first, names = output[0], output.meta.class_names
    assert first.state[[10, 18, 21], 4, 4].tolist() == [1, 2, 0]  # before, in and behind the wall
    assert (names[first.semantics[18, 4, 4]], names[first.semantics[10, 4, 1]]) == (
        "static",
        "ground",
    )
    assert json.loads((tmp_path / "quality.json").read_text())["measures"] == summary.measures
    assert all(path.stat().st_size for path in (summary.page, summary.report, summary.tracks))
    assert counts == sorted(counts) and counts[-1] == 3


def test_the_default_grid_is_that_of_map(yard, tmp_path):
    sizes = {"voxel_size_m": 0.8, "half_width_m": 12.0}
    mapped = vt.map_log(yard(1), tmp_path / "map", vt.MapOptions(**sizes), check=False)
    assert label(yard(1), tmp_path / "label", vt.LabelOptions(**sizes)).grid == mapped.grid


def test_a_rerun_completes_an_interrupted_run_to_the_same_bytes(yard, contents, tmp_path):
    label(yard(), tmp_path / "whole", threads=1)

    def interrupt(done, total):
        if (tmp_path / "cut/frames/000000.npz").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        label(yard(), tmp_path / "cut", progress=interrupt)
    assert not vt.open_output(tmp_path / "cut").meta.finished
    assert not (tmp_path / "cut/tracks.csv").exists()
    for _ in range(2):
        label(yard(), tmp_path / "cut")
        assert contents(tmp_path / "cut") == contents(tmp_path / "whole")
    assert not list(tmp_path.rglob("*.voxtide-tmp"))


def test_other_stages_are_refused_and_a_failed_replacement_costs_nothing(yard, contents, tmp_path):
    label(yard(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(vt.VoxtideError, match="made with boxes True, not False"):
        label(yard(), tmp_path, stages=vt.Stages(boxes=False))

    def interrupt(done, total):
        if len(list(tmp_path.glob("frames/.*"))) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        label(yard(2), tmp_path, overwrite=True, progress=interrupt)
    assert contents(tmp_path) == before
    label(yard(2), tmp_path, overwrite=True)
    assert set(before) - set(contents(tmp_path)) == {"frames/000002.npz"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "occ3d", "voxel_size_m": 0.2}, "its own grid"),
        ({"format": "semantickitti", "shape": (9, 9, 9)}, "its own grid"),
        ({"format": "surroundocc"}, "Choose one of"),
        ({"lower_m": (0, 0, 0)}, "both --lower and --shape"),
        ({"lower_m": (0, 0, 0), "shape": (9, 9, 9), "height_m": 3}, "neither"),
        ({"lower_m": (0, 0, 0), "shape": (10**5,) * 3}, "smaller grid"),
        ({"voxel_size_m": 0}, "voxel size"),
        ({"classes": "oc3d"}, "no file and no class set"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(yard, tmp_path, options, cause):
    with pytest.raises(vt.VoxtideError, match=cause):
        label(yard(), tmp_path / "out", vt.LabelOptions(**options))
    assert not (tmp_path / "out").exists()


def test_a_track_has_its_centre_in_the_world_and_its_name_stays_text(yard):
    scheme = choose_scheme(yard(), "occ3d")
    pose, box = make_pose((5e6, 20, 1), yaw_rad=np.pi / 2), ((0, -1, 0), (4, 1, 2))
    given = Sighting(1, pose, *box, np.array([0, 3.0, 0]), 0.5, "car", " =HYPERLINK(A1)\r+2")
    found = Sighting(2, pose, *box, np.full(3, np.nan))
    semantics, instance = np.uint8([7, 7, 3, 3]), np.int32([2, 2, 2, 0])
    layers = {"semantics": semantics.reshape(1, 1, 4), "instance": instance.reshape(1, 1, 4)}
    state = np.full((1, 1, 4), 2, np.uint8)
    occupancy = vt.Occupancy(vt.GridSpec((0, 0, 0), 1, state.shape), state, **layers)
    file = io.StringIO()
    TrackTable(file, scheme).add(9, Labelled(occupancy, Motion(None, None, (found, given)), state))
    first, second = csv.DictReader(io.StringIO(file.getvalue()))
    texts = ["9", "0", "1", "given", "' =HYPERLINK(A1) +2", "car", "car"]
    assert list(first.values())[:7] == texts
    numbers = [float(cell) for cell in list(first.values())[7:]]
    assert numbers == [5e6, 22, 2, 4, 2, 2, 1.5708, -1, 3, 0]
    assert (second["source"], second["class"], second["vx_mps"]) == ("found", "pedestrian", "")


def test_the_command_labels_one_log_and_says_how_well(yard, tmp_path):
    log, classes = yard().save(tmp_path / "log"), tmp_path / "classes.toml"
    classes.write_text('[classes]\nfloor = ["ground"]\nthing = ["static", "mover"]\n')
    flags = [
        "--lower",
        "-2",
        "-4",
        "-3",
        "--shape",
        "35",
        "20",
        "12",
        "--no-boxes",
        "--no-check",
        "--classes",
    ]
    command = [sys.executable, "-m", "voxtide", "label", log, "--out", tmp_path / "out", *flags]
    result = subprocess.run([*command, classes], capture_output=True, text=True, check=True)
    assert "Labelled 3 frames at 0.4 m" in result.stdout and "false-free" in result.stdout
    meta = vt.open_output(tmp_path / "out").meta
    assert meta.grid == vt.GridSpec((-2, -4, -3), 0.4, (35, 20, 12))
    assert (meta.class_names, meta.options["boxes"]) == (("floor", "thing"), False)
