from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from voxtide.learn import load_config, prepare


def test_runs_fill_one_cache_at_once_and_a_later_one_makes_only_what_is_missing(tmp_path):
    config = load_config("tiny", overrides={"data.cache": str(tmp_path), "data.frames": 2})
    models, data = (
        (config.model, replace(config.model, memory=False)),
        replace(config.data, workers=1),
    )
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(prepare, models, (data, data))
    folders = [clip.folder for clip in (*first.train, *first.val)]
    assert folders == [clip.folder for clip in (*second.train, *second.val)]
    assert sorted(tmp_path.iterdir()) == folders and len(folders) == 3

    (folders[1] / "clip.npz").unlink()
    assert len(prepare(config.model, replace(data, prepare_minutes=1e-6)).train) == 1
    kept_ns = (folders[0] / "000000.npz").stat().st_mtime_ns
    again = prepare(config.model, data)
    assert (folders[0] / "000000.npz").stat().st_mtime_ns == kept_ns
    assert again.train[1].counts.tolist() == first.train[1].counts.tolist()
