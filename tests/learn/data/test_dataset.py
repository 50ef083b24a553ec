from dataclasses import replace

import numpy as np
import pytest

from voxtide.core.errors import VoxtideError
from voxtide.core.poses import make_pose
from voxtide.learn.data.cache import is_cached, write_clip
from voxtide.learn.data.config import DataConfig
from voxtide.learn.data.dataset import OccupancyDataset, collate
from voxtide.learn.data.sampler import Pick, Symmetry
from voxtide.learn.data.sources import sources_of
from voxtide.runtime.config import ModelConfig

CONFIG = ModelConfig(class_names=("a", "b"))


def examples(cameras=1):
    """The ego drives 2 m along its x every 0.5 s, far from the world's origin."""
    for frame in range(3):
        voxels = np.full((4, 4, 2), frame, np.uint8)
        yield dict.fromkeys(("sweep", "live_map", "target", "target_top"), voxels) | {
            "world_from_grid": make_pose((5e5, 5e6 + 2 * frame, 0), yaw_rad=np.pi / 2),
            "timestamp_ns": np.array(1_700_000_000 * 10**9 + frame * 500_000_000),
            "images": np.ones((cameras, 8, 8, 3), np.uint8),
            "image_from_cell": np.ones((cameras, 3, 4), np.float32),
            "depth_m": np.ones((cameras, 1, 1), np.float16),
        }


def test_motion_comes_from_the_poses_and_is_absent_at_a_start(tmp_path):
    dataset = OccupancyDataset([write_clip(tmp_path, examples())], CONFIG)
    assert [float(example["dt_s"]) for example in dataset] == [-1, 0.5, 0.5]
    assert np.allclose(dataset[2]["curr_from_prev"], make_pose((-2, 0, 0)), atol=1e-6)
    turned = dataset[Pick(0, 2, symmetry=Symmetry(1))]
    assert np.allclose(turned["curr_from_prev"], make_pose((0, -2, 0)), atol=1e-6)
    assert dataset[Pick(0, 2, starts=True)]["dt_s"] == -1
    assert dataset.class_counts().tolist() == [32, 32, 32]


def test_a_part_of_a_clip_starts_anew_at_its_own_first_frame(tmp_path):
    dataset = OccupancyDataset([write_clip(tmp_path, examples()).part(1, 3)], CONFIG)
    assert [(int(e["target"].max()), float(e["dt_s"])) for e in dataset] == [(1, -1), (2, 0.5)]


def test_only_what_the_model_takes_is_loaded(tmp_path):
    clips = [write_clip(tmp_path, examples())]
    lidar = OccupancyDataset(clips, CONFIG)[0].keys()
    cameras = OccupancyDataset(clips, replace(CONFIG, lidar=False, cameras=True))[0].keys()
    assert lidar - cameras == {"sweep"}
    assert cameras - lidar == {"images", "image_from_cell", "depth_m"}


def test_a_batch_fills_smaller_rigs_with_missing_cameras(tmp_path):
    clips = [write_clip(tmp_path / str(n), examples(n)) for n in (1, 3)]
    dataset = OccupancyDataset(clips, replace(CONFIG, cameras=True))
    batch = collate([dataset[0], dataset[3]])
    assert batch["image_from_cell"].amax((2, 3)).tolist() == [[1, 0, 0], [1, 1, 1]]
    assert batch["depth_m"].isnan().flatten(1).tolist() == [[False, True, True], [False] * 3]


def test_a_clip_that_was_cut_short_is_not_in_the_cache(tmp_path):
    def broken():
        yield next(examples())
        raise VoxtideError("a bad scan")

    with pytest.raises(VoxtideError):
        write_clip(tmp_path, broken())
    assert not is_cached(tmp_path)


def test_a_clips_key_holds_what_it_depends_on_and_nothing_else():
    def key(part="train", data=None, **changes):
        sources = sources_of(replace(CONFIG, **changes), DataConfig(**data or {}), print)
        return getattr(sources, part)[0].name

    held_out = {"held_out_debris": ("tyre",)}
    assert key() == key(memory=False, live_map=True, widths=(8,), image_size=(32, 32))
    assert key(cameras=True, lidar=False) == key(data={"cameras": True})
    assert key("val") == key("val", held_out)
    others = key(cameras=True), key(height_m=4), key(class_names=("a",)), key(data={"frames": 3})
    assert len({key(), key("val"), key(data=held_out), *others}) == 7
