import json

import numpy as np
import pytest
from PIL import Image

import voxtide as vt
from voxtide.core.poses import make_pose
from voxtide.formats import FORMATS


def label(log, out, format="occ3d", **more):
    return vt.label_log(log, out, vt.LabelOptions(format=format), check=False, **more)


def read_first(path):
    labels = vt.open_labels(path)
    return labels.format, labels.read(labels.entries[0])


def test_occ3d_has_the_road_at_zero_and_what_is_hidden_outside_both_masks(yard, tmp_path):
    label(yard(2), tmp_path)
    with np.load(tmp_path / "gts/yard/000000/labels.npz") as file:
        arrays = dict(file)
    assert {n: (a.dtype, a.shape) for n, a in arrays.items()} == dict.fromkeys(
        ("semantics", "mask_lidar", "mask_camera"), (np.uint8, (200, 200, 16))
    )
    assert np.flatnonzero(arrays["semantics"][115, 100] != 17).tolist() == [2]
    assert (arrays["semantics"][[115, 125, 130], 100, 5] == 17).tolist() == [True, False, True]
    assert arrays["mask_lidar"][[115, 125, 130], 100, 5].tolist() == [1, 1, 0]
    np.testing.assert_array_equal(arrays["mask_camera"], arrays["mask_lidar"])
    format, occupancy = read_first(tmp_path)
    assert (format, occupancy.state[[115, 125, 130], 100, 5].tolist()) == ("occ3d", [1, 2, 0])


def test_key_frames_are_named_by_token_and_indexed_with_their_cameras(yard, tmp_path):
    def edit(index, frame):
        pose = make_pose((1, 0, 0.6), roll_rad=-np.pi / 2, yaw_rad=-np.pi / 2)
        intrinsics = np.array([[50.0, 0, 32], [0, 50, 24], [0, 0, 1]])
        picture = np.full((48, 64, 3), 90, np.uint8)
        camera = vt.Camera("/front", frame.world_from_ego @ pose, intrinsics, 0, lambda: picture)
        return {"is_key": index != 1, "token": "zb"[index // 2] * 32, "cameras": (camera,)}

    assert label(yard(edit=edit), tmp_path).frame_count == 2
    index = json.loads((tmp_path / "annotations.json").read_text())
    (first, one), (second, two) = index["scene_infos"]["yard"].items()
    assert [entry.name for entry in vt.open_labels(tmp_path).entries] == ["z" * 32, "b" * 32]
    assert [one["prev"], one["next"], two["prev"], two["next"]] == ["", second, first, ""]
    assert (two["timestamp"], index["train_split"]) == ("200000", ["yard"])
    assert two["ego_pose"] == {"translation": [0.8, 0, 0], "rotation": [1, 0, 0, 0]}
    camera = two["camera_sensor"]["/front"]
    np.testing.assert_allclose(camera["extrinsic"]["translation"], (1, 0, 1.5))
    np.testing.assert_allclose(camera["extrinsic"]["rotation"], (0.5, -0.5, 0.5, -0.5))
    assert Image.open(tmp_path / camera["img_path"]).size == (64, 48)
    with np.load(tmp_path / two["gt_path"]) as file:
        assert 0 < file["mask_camera"].sum() < file["mask_lidar"].sum()
        assert (file["mask_camera"] <= file["mask_lidar"]).all()


def test_openocc_has_only_its_own_ids_and_finite_flow_and_keeps_unobserved(yard, tmp_path):
    label(yard(2), tmp_path, "openocc")
    with np.load(tmp_path / "openocc_v2/yard/000000/labels.npz") as file:
        assert file["semantics"].max() == 16 and not file["flow"].any()
        assert file["flow"].shape == (200, 200, 16, 2)
    format, occupancy = read_first(tmp_path)
    assert (format, occupancy.state[[115, 125, 130], 100, 5].tolist()) == ("openocc", [1, 2, 0])
    assert np.isnan(occupancy.flow_mps[130, 100, 5]).all()
    assert not occupancy.flow_mps[125, 100, 5].any()


def test_semantickitti_is_at_the_lidar_and_faces_ahead_though_the_lidar_does_not(yard, tmp_path):
    label(yard(1, lidar_yaw_rad=-np.pi / 2), tmp_path, "semantickitti")
    stem, shape = tmp_path / "sequences/yard/voxels/000000", (256, 256, 32)
    raw = np.fromfile(stem.with_suffix(".label"), "<u2").reshape(shape)
    hit, invalid, occluded = (
        np.unpackbits(np.fromfile(stem.with_suffix(suffix), np.uint8)).reshape(shape)
        for suffix in (".bin", ".invalid", ".occluded")
    )
    line = [40, 50, 60], 128, 10  # level with the LiDAR: before, in and behind the wall
    assert raw[line].tolist() == [0, 50, 0] and hit[line].tolist() == [0, 1, 0]
    assert invalid[line].tolist() == occluded[line].tolist() == [0, 0, 1]
    assert np.flatnonzero(raw[30, 128]).tolist() == [1]
    assert not (invalid & ~occluded & ~hit).any()
    assert read_first(tmp_path)[0] == "semantickitti"


def test_the_input_voxels_are_the_official_ones_but_for_their_offset(data, tmp_path):
    sequence = data("semantickitti/sequences/08")
    label(vt.open_log(sequence)[:1], tmp_path, "semantickitti")
    ours, theirs = (
        np.unpackbits(np.fromfile(folder / "voxels/000000.bin", np.uint8)).reshape(256, 256, 32)
        for folder in (tmp_path / "sequences/08", sequence)
    )
    ours, theirs = ours[..., :-1], theirs[..., 1:]
    assert (ours & theirs).sum() > 0.95 * (ours | theirs).sum()


def test_a_rerun_restores_and_only_overwrite_replaces_a_scene(yard, contents, tmp_path):
    label(yard(2), tmp_path)
    whole = contents(tmp_path)
    (tmp_path / "gts/yard/000001/labels.npz").unlink()
    label(yard(2), tmp_path)
    assert contents(tmp_path) == whole
    with pytest.raises(vt.VoxtideError, match="another log or with other options"):
        label(yard(1), tmp_path)
    assert contents(tmp_path) == whole
    label(yard(1), tmp_path, overwrite=True)
    assert [path.name for path in (tmp_path / "gts/yard").iterdir()] == ["000000"]


@pytest.mark.parametrize("name", ["gts/yard/abc/labels.npz", "annotations.json"])
def test_files_of_a_download_are_never_replaced(yard, contents, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(b"{}")
    for overwrite in (False, True):
        with pytest.raises(vt.VoxtideError, match=r"in the way|other files"):
            label(yard(1), tmp_path, overwrite=overwrite)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_token_cannot_lead_out_of_the_tree(yard, tmp_path):
    with pytest.raises(vt.VoxtideError, match="plain name"):
        label(yard(1, edit=lambda *_: {"token": "../../../up"}), tmp_path / "out")
    assert not list(tmp_path.rglob("*.npz"))


def test_many_logs_join_one_tree_and_a_bad_one_stays_out_of_its_index(yard, tmp_path):
    for name in "abc":
        yard(2).save(tmp_path / "logs" / name)
    (tmp_path / "logs/b/1.npy").write_bytes(b"cut")
    out, options = tmp_path / "out", vt.LabelOptions(format="occ3d")
    label(yard(1), out)
    more = {"check": False, "spread": vt.Spread(workers=1)}
    batch = vt.label_logs(tmp_path / "logs", out, options, **more)
    assert [outcome.status for outcome in batch.outcomes] == ["done", "failed", "done"]
    index = json.loads((out / "annotations.json").read_text())
    assert index["train_split"] == list(index["scene_infos"]) == ["a", "c", "yard"]
    labels = vt.open_labels(out)
    assert (labels.benchmark, len(labels)) == (FORMATS["occ3d"].benchmark, 5)
    again = vt.label_logs([tmp_path / "logs/a", tmp_path / "logs/c"], out, options, **more)
    assert len(again.skipped) == 2
