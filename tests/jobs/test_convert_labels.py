import numpy as np
import pytest

import voxtide as vt
from voxtide.formats import FORMATS
from voxtide.formats.writer import TreeWriter
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output


def write_own(folder, grid, names, command=""):
    state, semantics = np.ones(grid.shape, np.uint8), np.zeros(grid.shape, np.uint8)
    state[5:9, 20, 3], semantics[5:9, 20, 3], state[:2] = 2, (1, 2, 3, 9), 0
    occupancy = vt.Occupancy(grid, state, semantics=semantics if names else None)
    with write_output(folder, Meta(grid, names, command)) as writer:
        writer.append(occupancy)
    return occupancy


def test_the_real_occ3d_label_survives_a_trip_through_our_format(data, tmp_path):
    vt.convert_labels(data("occ3d"), tmp_path / "own", "voxtide")
    vt.convert_labels(tmp_path / "own", tmp_path / "back", "occ3d")
    (file,) = data("occ3d").rglob("labels.npz")
    before, after = np.load(file), np.load(tmp_path / "back" / file.relative_to(data("occ3d")))
    assert set(before) == set(after)
    for name in before:
        np.testing.assert_array_equal(after[name], before[name], strict=True)


def test_the_real_semantickitti_voxels_come_back_byte_for_byte(data, tmp_path):
    root = data("semantickitti")
    vt.convert_labels(root, tmp_path / "own", "voxtide")
    vt.convert_labels(tmp_path / "own", tmp_path / "back", "semantickitti")
    files = list(root.glob("sequences/*/voxels/*"))
    assert len(files) == 12
    for file in files:
        assert (tmp_path / "back" / file.relative_to(root)).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_found_again_and_keeps_unobserved_or_says_not(tmp_path, name):
    benchmark = FORMATS[name].benchmark
    written = write_own(tmp_path / "own", benchmark.grid, benchmark.class_names)
    note = vt.convert_labels(tmp_path / "own", tmp_path / "out", name).note
    labels = vt.open_labels(tmp_path / "out")
    read = labels.read(labels.entries[0])
    assert (labels.format, labels.benchmark) == (name, benchmark)
    np.testing.assert_array_equal(read.semantics, written.semantics)
    lost = "cannot say unobserved" in note
    assert lost != FORMATS[name].keeps_unobserved
    has_extra_masks = name == "openocc"  # which only we read
    np.testing.assert_array_equal(read.state, np.maximum(written.state, lost > has_extra_masks))


def test_a_map_becomes_occ3d_with_heights_from_the_road(tmp_path):
    written = write_own(tmp_path / "own", vt.GridSpec.around_ego(ground_z_m=-0.93), (), "map")
    note = vt.convert_labels(tmp_path / "own", tmp_path / "out", "occ3d").note
    saved = np.load(tmp_path / "out/gts/own/000000/labels.npz")
    np.testing.assert_array_equal(saved["semantics"], np.where(written.state == 2, 0, 17))
    np.testing.assert_array_equal(saved["mask_lidar"], written.state > 0)
    assert "z = -0.93 m" in note


def test_other_work_and_the_input_are_spared(tmp_path):
    write_own(tmp_path / "own", vt.GridSpec.around_ego(), ())
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(vt.VoxtideError, match="already holds"):
        vt.convert_labels(tmp_path / "own", tmp_path / "out", "occ3d")
    with pytest.raises(vt.VoxtideError, match="holds the input"):
        vt.convert_labels(tmp_path / "own", tmp_path / "own", "voxtide", overwrite=True)
    vt.convert_labels(tmp_path / "own", tmp_path / "out", "occ3d", overwrite=True)
    assert (tmp_path / "out/notes.txt").read_text() == "mine"


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    occupancy = write_own(tmp_path / "own", vt.GridSpec.around_ego(), ())
    with pytest.raises(vt.VoxtideError, match="plain name"):
        TreeWriter(tmp_path / "out", FORMATS["occ3d"]).write(occupancy, (), "../..", "x")


def test_labels_are_viewed_and_exported_by_class(data, tmp_path):
    assert "driveable surface" in vt.view_output(data("occ3d"), tmp_path / "a.html").read_text()
    vt.convert_output(data("occ3d"), tmp_path / "a.ply")
    assert b"element vertex 39092\n" in (tmp_path / "a.ply").read_bytes()
