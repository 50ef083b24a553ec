import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.benchmarks import BENCHMARKS, OCC3D, OPENOCC, SEMANTICKITTI, SURROUNDOCC
from voxtide.formats import open_labels

OPENOCC_OF_OCC3D = np.array([14, 9, 5, 3, 0, 4, 6, 7, 8, 2, 1, 10, 11, 12, 13, 14, 15, 16], "u1")


def first(path, **options):
    labels = pickle.loads(pickle.dumps(open_labels(path, **options)))
    return labels.read(labels.entries[0])


def as_ids(occupancy, free=17):
    return np.where(occupancy.state == vt.State.OCCUPIED, occupancy.semantics, free)


def test_the_real_label_opens_from_any_level_and_free_needs_the_lidar_mask(data):
    (file,) = data("occ3d").rglob("labels.npz")
    for path in (file, *file.parents[:4]):
        labels = open_labels(path)
        assert labels.benchmark == OCC3D
        assert [(e.scene, e.name) for e in labels.entries] == [("scene-1077", file.parent.name)]
    plain, occupancy = np.load(file), first(file)
    np.testing.assert_array_equal(as_ids(occupancy), plain["semantics"])
    free = (plain["semantics"] == 17) & (plain["mask_lidar"] == 1)
    np.testing.assert_array_equal(occupancy.state == vt.State.FREE, free)


def test_annotations_put_tokens_in_time_order(ids, save, tmp_path):
    for token in "abc":
        save(f"gts/scene-1/{token}/labels.npz", semantics=ids, mask_lidar=ids, mask_camera=ids)
    assert not open_labels(tmp_path).ordered
    times = {token: {"timestamp": time} for token, time in (("a", "30"), ("b", "4"), ("c", "10"))}
    (tmp_path / "annotations.json").write_text(json.dumps({"scene_infos": {"scene-1": times}}))
    labels = open_labels(tmp_path / "gts")
    assert labels.ordered
    assert [entry.name for entry in labels.entries] == ["b", "c", "a"]


@pytest.mark.parametrize(
    "write",
    [
        lambda save, ids: save("p/t.npz", ids),
        lambda save, ids: save("p/t.npz", pred=ids.astype(np.int64)[None]),
        lambda save, ids: save("p/t.npz", semantics=ids.astype(np.float16)),
        lambda save, ids: save("p/t.npy", np.asfortranarray(ids.astype(">i2"))),
    ],
)
def test_a_prediction_reads_the_same_however_it_was_saved(ids, save, tmp_path, write):
    folder = write(save, ids).parent
    for path in (folder, shutil.make_archive(tmp_path / "z", "zip", tmp_path, "p")):
        assert [(e.scene, e.name) for e in open_labels(path).entries] == [("", "t")]
        np.testing.assert_array_equal(as_ids(first(path, like=OCC3D)), ids)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda ids: (ids + 1) % 18, "id for free"),
        (lambda ids: OPENOCC_OF_OCC3D[ids], "id for free"),
        (lambda ids: ids.transpose(2, 0, 1), "Transpose"),
        (lambda ids: np.stack([ids, ids], -1), "argmax"),
        (lambda ids: ids + np.float32(0.5), "argmax"),
        (lambda ids: ids == 17, "not class ids"),
        (lambda ids: ids[:100], "grid"),
        (lambda ids: ids + 1, "id 18"),
        (lambda ids: np.where(ids == 4, 255, ids), "id 255"),
        (lambda ids: ids.astype(int) + 256, "id 273"),
        (lambda ids: np.array([{}]), "not an .npz of numbers"),
    ],
)
def test_h15_a_prediction_in_another_convention_is_refused_by_name(ids, save, spoil, cause):
    with pytest.raises(vt.VoxtideError, match=rf"token\.npz.*{cause}"):
        first(save("token.npz", spoil(ids)), like=OCC3D)


@pytest.mark.parametrize("value", [0, 4, 16, 17])
def test_a_control_of_one_value_can_be_scored(ids, save, value):
    assert (as_ids(first(save("t.npz", ids * 0 + value), like=OCC3D)) == value).all()


def test_a_network_may_fill_hidden_space_with_trees(ids, save):
    ids[:120] = 16
    np.testing.assert_array_equal(as_ids(first(save("t.npz", ids), like=OCC3D)), ids)


def test_h15_occ3d_and_openocc_convert_where_the_file_says_which(ids, save):
    flow = np.ones((*ids.shape, 2), np.float16)
    occ3d = save("a.npz", semantics=ids, mask_lidar=ids * 0 + 1, mask_camera=ids * 0)
    np.testing.assert_array_equal(as_ids(first(occ3d, like=OPENOCC), 16), OPENOCC_OF_OCC3D[ids])
    read = first(save("b.npz", pred=OPENOCC_OF_OCC3D[ids], flow=flow), like=OCC3D)
    np.testing.assert_array_equal(as_ids(read), np.where(ids == 0, 15, ids))
    assert (read.flow_mps == 1).all()


def test_h15_the_lidar_frame_is_never_read_as_the_ego_frame(ids, save):
    with pytest.raises(vt.VoxtideError, match=r"x\.pcd\.bin\.npy is in SurroundOcc's lidar frame"):
        open_labels(save("x.pcd.bin.npy", ids), like=OCC3D)


def test_openoccupancy_rows_are_zyx_and_vote_with_ties_to_the_lowest_id(save):
    rows = [(1, 2, 300, c) for c in (9, 4, 9)] + [(5, 6, 7, c) for c in (8, 3)] + [(0, 0, 1, 0)]
    occupancy = first(save("scene_a/occupancy/t.npy", np.array(rows)))
    names = BENCHMARKS["openoccupancy"].class_names
    assert np.argwhere(occupancy.state == vt.State.OCCUPIED).tolist() == [[7, 6, 5], [300, 2, 1]]
    assert [names[occupancy.semantics[c]] for c in ((7, 6, 5), (300, 2, 1))] == ["bus", "trailer"]
    assert np.argwhere(occupancy.ignored).tolist() == [[1, 0, 0]]
    assert occupancy.state[1, 0, 0] == vt.State.UNOBSERVED


def test_surroundocc_predictions_agree_dense_and_sparse(ids, save):
    dense = ids % 17
    table = np.column_stack([np.argwhere(dense), dense[dense > 0]]).astype(float)
    for array in (dense, table):
        occupancy = first(save("t.npy", array), like=SURROUNDOCC)
        np.testing.assert_array_equal(as_ids(occupancy, -np.ones(1)) + 1, dense)


def test_waymo_scores_what_is_visible_and_in_view_and_takes_either_free_id(ids, save):
    label, ones = np.where(ids == 17, 23, ids % 15), np.ones_like(ids)
    masks = {"origin_voxel_state": ones, "final_voxel_state": ids > 4, "infov": ids < 17}
    truth = first(save("validation/007/012_04.npz", voxel_label=label, **masks).parents[1])
    np.testing.assert_array_equal(truth.mask_camera, (ids > 4) & (ids < 17))
    for array in (label, np.minimum(label, 15)):
        predicted = first(save("p.npz", array), like=BENCHMARKS["occ3d-waymo"])
        np.testing.assert_array_equal(as_ids(predicted, 23), label)


def test_semantickitti_maps_raw_ids_and_refuses_training_ids(tmp_path):
    raw, invalid = np.zeros(256 * 256 * 32, "<u2"), np.zeros(256 * 256 * 4, np.uint8)
    raw[:4], invalid[0] = (252, 255, 52, 40), 0b00011000
    for folder in ("voxels", "predictions"):
        (tmp_path / "08" / folder).mkdir(parents=True)
    raw.tofile(tmp_path / "08/voxels/000005.label")
    invalid.tofile(tmp_path / "08/voxels/000005.invalid")
    truth = first(tmp_path)
    assert truth.state[0, 0, :6].tolist() == [2, 2, 0, 0, 0, 1]
    names = [SEMANTICKITTI.class_names[index] for index in truth.semantics[0, 0, :2]]
    assert names == ["car", "motorcyclist"]
    (raw * 0 + 9).tofile(tmp_path / "08/predictions/000005.label")
    with pytest.raises(vt.VoxtideError, match=r"predictions.000005\.label holds the id 9"):
        first(tmp_path, like=SEMANTICKITTI)


def test_pickles_and_false_headers_are_refused(ids, save, tmp_path):
    (tmp_path / "submission.gz").write_bytes(b"x")
    with pytest.raises(vt.VoxtideError, match=r"submission\.gz is a pickle"):
        open_labels(tmp_path, like=OPENOCC)
    content = save("t.npy", ids).read_bytes().replace(b"(200, 200, 16)", b"(9999999, 999)")
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as archive:
        archive.writestr("pred.npy", content)
    with pytest.raises(vt.VoxtideError, match="claims shape"):
        open_labels(tmp_path / "t.npz")


def test_two_splits_with_the_same_frames_are_not_mixed(ids, save, tmp_path):
    for split in ("training", "validation"):
        save(f"{split}/000/000_04.npz", ids)
    with pytest.raises(vt.VoxtideError, match="one split"):
        open_labels(tmp_path)
