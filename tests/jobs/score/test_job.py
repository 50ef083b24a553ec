import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.benchmarks import OCC3D, SEMANTICKITTI, SURROUNDOCC
from voxtide.core.poses import make_pose, transform
from voxtide.formats import FORMATS
from voxtide.jobs.score import counting
from voxtide.jobs.score.plan import make_plan
from voxtide.store.meta import Meta, write_meta

CAR, ROAD, FREE = 4, 11, 17
SMALL = vt.GridSpec((-4, -4, -1), 0.4, (30, 20, 10))


def street(step=0):
    """A road, and a car of 10 x 4 x 4 voxels that an ego at 4 m/s nears by 2 m a frame."""
    ids = np.full((200, 200, 16), FREE, np.uint8)
    ids[:, :, 2] = ROAD
    ids[120 - 5 * step : 130 - 5 * step, 98:102, 3:7] = CAR
    return ids


def token(scene, step):
    return f"t{scene}x{9 - step}"  # so that the order of names is not the order in time


def occ3d(root, scenes=2, steps=3):
    infos = {}
    (root / "pred").mkdir()
    for scene in range(scenes):
        frames = infos[f"scene-{scene:04d}"] = {}
        for step in range(steps):
            ids, name = street(step), token(scene, step)
            (folder := root / f"data/gts/scene-{scene:04d}/{name}").mkdir(parents=True)
            seen = np.ones_like(ids)
            np.savez(folder / "labels.npz", semantics=ids, mask_lidar=seen, mask_camera=seen)
            np.savez(root / f"pred/{name}.npz", ids)
            pose = {"translation": [0, 2 * step, 0], "rotation": [0.5**0.5, 0, 0, 0.5**0.5]}
            frames[name] = {"timestamp": str(500_000 * step), "ego_pose": pose}
    first, *rest = infos
    annotations = {"train_split": rest, "val_split": [first], "scene_infos": infos}
    (root / "data/annotations.json").write_text(json.dumps(annotations))
    return root / "pred", root / "data/gts"


def without_car(path):
    ids = np.load(path)["arr_0"]
    np.savez(path, np.where(ids == CAR, FREE, ids))


def own(folder, names=("road", "car"), offset=None, late_ns=0, grid=SMALL, mount=()):
    (folder / "frames").mkdir(parents=True)
    write_meta(Meta(grid, names, lidar_mount_m=list(mount)), folder / "meta.json")
    for step in range(3):
        state, ids = np.ones(grid.shape, np.uint8), np.zeros(grid.shape, np.uint8)
        state[:, :, :3] = state[25 - step, 8:12, 3:6] = vt.State.OCCUPIED
        ids[:, :, 3:] = names.index("car")
        ids[:, :, :3] = 1 - names.index("car")
        pose = make_pose((0.4 * step, 0, 0)) @ (offset(step) if offset else np.eye(4))
        frame = vt.Occupancy(grid, state, pose, step * 10**8 + late_ns, ids)
        vt.save_occupancy(frame, folder / f"frames/{step:06d}.npz")
    return folder


def first_sample(prediction, truth, poses=None):
    plan, _ = make_plan([prediction], truth, None, poses)
    scene, entries = next(iter(plan.scenes.items()))
    return plan.samples(scene, entries[0])[0]


def write(root, format, occupancy, scene, name):
    for relative, content in FORMATS[format].encode(occupancy, scene, name).items():
        (root / relative).parent.mkdir(parents=True, exist_ok=True)
        (root / relative).write_bytes(content)


def block(benchmark):
    state = np.ones(benchmark.grid.shape, np.uint8)
    state[110:120, 90:100, 5:12] = vt.State.OCCUPIED
    return vt.Occupancy(benchmark.grid, state, semantics=np.zeros_like(state))


def test_counts_are_pooled_over_frames_and_the_worst_frame_is_named(tmp_path):
    prediction, truth = occ3d(tmp_path)
    without_car(prediction / f"{token(1, 1)}.npz")
    result = vt.score(prediction, truth)
    assert result["miou"] == pytest.approx((100 + 100 * 5 / 6) / 2)
    assert result["iou"] == pytest.approx(100 - 100 * 160 / (6 * 40_160))
    assert result["per_class"]["bus"]["iou"] is None
    assert (result["frames"], result["scenes"]) == (6, 2)
    assert result["worst_frames"][0]["name"] == token(1, 1)
    assert result["safety"]["overall"]["flicker"] > 0
    assert result["safety"]["by_motion"]["moving"]["corridor_recall"] < 100


def test_annotations_give_order_origins_speed_and_path(tmp_path):
    sample = first_sample(*occ3d(tmp_path))
    assert sample.name == token(0, 0)
    assert sample.speed_mps == pytest.approx(4)
    assert np.allclose(sample.path_xy, [(0, 0), (2, 0), (4, 0)])
    assert np.allclose(sample.origins_m, [(0.9858 + x, 0, 1.8402) for x in (0, 2, 4)])


def test_without_poses_there_is_one_origin_and_no_threshold_on_flicker_passes(tmp_path):
    prediction, truth = occ3d(tmp_path)
    moved = (truth.parent / "annotations.json").rename(tmp_path / "elsewhere.json")
    result = vt.score(prediction, truth, require=["flicker<=100", "miou >= 100"])
    assert [each["passed"] for each in result["requirements"]] == [False, True]
    assert "no poses" in result["not_measured"]["safety.flicker"]
    assert any("nominal LiDAR mount as its one origin" in note for note in result["notes"])
    assert vt.score(prediction, truth, poses=moved)["safety"]["overall"]["flicker"] == 0


def test_the_result_is_the_same_for_any_workers_and_runs(tmp_path, monkeypatch):
    prediction, truth = occ3d(tmp_path)
    without_car(prediction / f"{token(0, 1)}.npz")
    whole = vt.score(prediction, truth, workers=1)
    monkeypatch.setattr(counting, "_RUN_FRAMES", 1)
    assert vt.score(prediction, truth, workers=3) == whole


def test_only_touched_scenes_are_scored_unless_a_split_names_more(tmp_path):
    prediction, truth = occ3d(tmp_path)
    (tmp_path / "mine.txt").write_text("\ufeffScene\r\n\r\nSCENE-0001\r\n")
    assert vt.score(prediction, truth, split=tmp_path / "mine.txt")["frames"] == 3
    for path in prediction.glob("t1*"):
        path.unlink()
    assert vt.score(prediction, truth)["frames"] == 3
    assert vt.score(prediction, truth, split="val")["frames"] == 3
    with pytest.raises(vt.VoxtideError, match=r"no prediction for frame t1x. of scene-0001"):
        vt.score(prediction, truth, split="train")


def test_a_gap_or_a_prediction_with_no_truth_names_the_frame(tmp_path):
    prediction, truth = occ3d(tmp_path)
    stray = (prediction / f"{token(1, 1)}.npz").rename(prediction / "stray.npz")
    with pytest.raises(vt.VoxtideError, match=r"stray\.npz predicts frame stray"):
        vt.score(prediction, truth)
    stray.unlink()
    with pytest.raises(vt.VoxtideError, match=f"no prediction for frame {token(1, 1)}"):
        vt.score(prediction, truth)


def test_a_bad_file_among_good_ones_is_named(tmp_path):
    prediction, truth = occ3d(tmp_path)
    np.savez(prediction / f"{token(1, 1)}.npz", street().transpose(2, 0, 1))
    with pytest.raises(vt.VoxtideError, match=rf"{token(1, 1)}\.npz.*shape"):
        vt.score(prediction, truth)


def test_a_comparison_has_an_interval_around_its_difference(tmp_path):
    prediction, truth = occ3d(tmp_path, scenes=6, steps=1)
    other = shutil.copytree(prediction, tmp_path / "other")
    for scene in range(3):
        without_car(other / f"{token(scene, 0)}.npz")
    result = vt.score(prediction, truth, compare=other, out=tmp_path / "new/report.html")
    low, high = result["comparison"]["intervals"]["miou"]
    assert low < result["comparison"]["difference"]["miou"] == pytest.approx(25)
    assert high > 25
    assert result["intervals"]["miou"] == [100, 100]
    assert token(0, 0) in (tmp_path / "new/report.html").read_text()


@pytest.mark.parametrize("text", ["miou", "miou=30", "moiu>=30", "miou>=nan"])
def test_a_malformed_threshold_is_refused(tmp_path, text):
    with pytest.raises(vt.VoxtideError, match="--require"):
        vt.score(own(tmp_path / "a"), tmp_path / "a", require=text)


def test_our_classes_are_mapped_by_name(tmp_path):
    result = vt.score(own(tmp_path / "a", ("car", "road")), own(tmp_path / "b"))
    assert result["miou"] == result["ray_iou"] == 100


def test_class_ids_with_no_names_are_still_scored(tmp_path):
    frame = vt.open_output(own(tmp_path / "a"))[0]
    vt.save_occupancy(frame, tmp_path / "true.npz")
    vt.save_occupancy(replace(frame, semantics=0 * frame.semantics), tmp_path / "guess.npz")
    result = vt.score(tmp_path / "guess.npz", tmp_path / "true.npz")
    assert result["miou"] == pytest.approx(100 * 1800 / 1812 / 2)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"offset": lambda _: make_pose((0.94, 0, 1.84))}, "another pose"),
        ({"offset": lambda _: make_pose(yaw_rad=-np.pi / 2)}, "another pose"),
        ({"offset": lambda _: make_pose((0, 0, 0.3))}, "another pose"),
        ({"late_ns": 10**8}, "timestamp"),
        ({"grid": replace(SMALL, lower_m=(-4, -4, -2.6))}, "lies on"),
        ({"names": ("strasse", "car")}, "the class 'strasse'"),
        ({"mount": (0, 0, 0)}, "another frame"),
    ],
)
def test_frames_that_are_not_the_truths_are_refused(tmp_path, fault, cause):
    with pytest.raises(vt.VoxtideError, match=rf"guess/frames/00000.\.npz.*{cause}"):
        vt.score(own(tmp_path / "guess", **fault), own(tmp_path / "true", mount=(1, 0, 1.8)))


def test_a_lidar_frame_map_is_refused_against_occ3d(tmp_path):
    _, truth = occ3d(tmp_path, 1, 1)
    guess = own(tmp_path / "guess", grid=OCC3D.grid, mount=(0, 0, 0))
    with pytest.raises(vt.VoxtideError, match="another frame"):
        vt.score(guess / "frames/000000.npz", truth)


def test_drift_is_only_a_note(tmp_path):
    guess = own(tmp_path / "guess", offset=lambda step: make_pose((0.03 * step, 0, 0)))
    result = vt.score(guess, own(tmp_path / "true"))
    assert result["iou"] == 100
    assert "up to 0.06 m" in result["notes"][0]


def test_our_rays_start_at_the_lidar_and_never_in_the_ground(tmp_path):
    truth = own(tmp_path / "a", mount=(0.5, 0, 1.2))
    assert np.allclose(first_sample(truth, truth).origins_m, [(x, 0, 1.2) for x in (0.5, 0.9, 1.3)])
    buried = own(tmp_path / "b", mount=(0.1, 0.1, 0))
    assert np.allclose(first_sample(buried, buried).origins_m, [(0.2, 0.2, 0.4)])


@pytest.mark.parametrize("benchmark", [OCC3D, SURROUNDOCC], ids=lambda each: each.name)
def test_nuscenes_tables_give_the_real_lidar_positions(tmp_path, data, benchmark):
    from voxtide.readers.nuscenes.tables import Tables

    tables = Tables(data("nuscenes/v1.0-mini"))
    scans = tables.key_scans(next(iter(tables.scenes)))
    world_from_grid, name = scans[0].world_from_ego, scans[0].row.sample_token
    if benchmark is SURROUNDOCC:
        world_from_grid = world_from_grid @ scans[0].ego_from_sensor
        name = scans[0].row.filename.split("/")[-1].removesuffix(".pcd.bin")
    write(tmp_path, benchmark.name, block(benchmark), "scene-0061", name)
    sample = first_sample(tmp_path, tmp_path, data("nuscenes"))
    lidars = np.array([(scan.world_from_ego @ scan.ego_from_sensor)[:3, 3] for scan in scans])
    origins = transform(world_from_grid, sample.origins_m)
    assert (len(origins), sample.scene) == (8, "scene-0061")
    assert np.linalg.norm(origins[:, None] - lidars, axis=2).min(axis=1).max() < 1e-6


def test_semantickitti_poses_need_no_scans(tmp_path, data):
    sequence = data("semantickitti/sequences/08")
    for name in ("000000", "000005"):
        for format in ("semantickitti", "semantickitti-prediction"):
            write(tmp_path, format, block(SEMANTICKITTI), "08", name)
    for name in ("poses.txt", "calib.txt", "times.txt"):
        shutil.copy(sequence / name, tmp_path / "sequences/08")
    result = vt.score(tmp_path, tmp_path, split="val")
    assert result["miou"] == pytest.approx(100 / 19)
    assert result["safety"]["overall"]["flicker"] == 0
    pose = first_sample(tmp_path, tmp_path).truth.world_from_grid
    assert np.allclose(pose, vt.open_log(sequence).ego_pose(0))


def test_waymos_splits_are_its_folders(tmp_path):
    frame = block(FORMATS["occ3d-waymo"].benchmark)
    write(tmp_path / "true/validation", "occ3d-waymo", frame, "000", "000")
    write(tmp_path / "guess", "occ3d-waymo", frame, "000", "000")
    other = replace(frame, state=np.roll(frame.state, 5, 0))
    write(tmp_path / "true/training", "occ3d-waymo", other, "000", "000")
    scores = [vt.score(tmp_path / "guess", tmp_path / "true", split=s) for s in ("val", "train")]
    assert [each["iou"] for each in scores] == pytest.approx([100, 100 / 3])


def test_a_misspelt_first_scene_is_not_taken_for_a_heading(tmp_path):
    for scene in ("north", "south"):
        own(tmp_path / "all" / scene)
    (tmp_path / "split.txt").write_text("nroth\nsouth\n")
    with pytest.raises(vt.VoxtideError, match="'nroth'"):
        vt.score(tmp_path / "all", tmp_path / "all", split=tmp_path / "split.txt")


def test_openocc_flow_is_scored_from_a_zip_of_predictions(tmp_path):
    ids = np.select([street() == CAR, street() == ROAD], [0, 10], 16).astype(np.uint8)
    flow = np.zeros((*ids.shape, 2), np.float32)
    for folder in ("openocc_v2/scene-0001/abc", "guess"):
        (tmp_path / folder).mkdir(parents=True)
    np.savez(tmp_path / "openocc_v2/scene-0001/abc/labels.npz", semantics=ids, flow=flow)
    np.savez(tmp_path / "guess/abc.npz", pred=ids, flow=flow + np.float32([0.3, 0.4]))
    archive = shutil.make_archive(tmp_path / "guess", "zip", tmp_path, "guess")
    result = vt.score(archive, tmp_path / "openocc_v2")
    assert (result["mave"], result["occ_score"]) == pytest.approx((0.5, 95))
