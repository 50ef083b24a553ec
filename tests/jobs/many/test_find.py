import json
from pathlib import Path

import pytest

import voxtide as vt
from voxtide.jobs.many import find_many
from voxtide.jobs.many.names import key_of, name_logs
from voxtide.jobs.many.stamps import Stamp, log_files
from voxtide.readers.source import Source


def find(paths, out="/nowhere", **read):
    return find_many(paths, vt.ReadOptions(**read), out)


def names(found):
    return [source.name for source in found.sources]


def scene(folder, name):
    return Source(folder, lambda: None, scene=name)


def test_a_log_given_twice_is_alone(make_log, tmp_path):
    log = make_log("a")
    (tmp_path / "link").symlink_to(log)
    assert find([log, tmp_path / "link", log.parent, log / ".." / "a"]).alone == log


def test_scene_picks_one_log_from_several_paths(make_log):
    one, other = make_log("x/a").parent, make_log("y/b").parent
    make_log("y/c")
    assert find([one, other], scene="b").alone == other
    with pytest.raises(vt.VoxtideError, match="has no scene 'z'"):
        find([one, other], scene="z")


def test_what_cannot_be_searched_is_a_problem_and_hides_nothing(make_log, tmp_path):
    root = make_log("a").parent
    tables = root / "broken" / "v1.0-mini"
    tables.mkdir(parents=True)
    (tables / "scene.json").write_text("[{")
    (tables / "sample.json").write_text("[]")
    found = find([root, tmp_path / "typo"])
    assert (names(found), found.alone) == (["a"], None)
    assert "scene.json" in found.problems[tables.parent]
    assert "does not exist" in found.problems[tmp_path / "typo"]


def test_no_log_of_a_mixed_data_set_is_dropped_in_silence(make_log):
    root = make_log("a").parent
    make_log("b")
    (root / "loose.bag").touch()
    for name in ("poseless", "extras/clouds"):
        (make_log(name) / "poses.txt").unlink()
    found = find(root)
    assert sorted(names(found)) == ["a", "b", "loose.bag", "poseless"]
    assert "clouds is left out" in found.notes[0]


def test_the_output_folder_is_not_searched(make_log):
    root = make_log("a").parent
    assert names(find(root, out=make_log("out/b").parent)) == ["a"]


def test_names_are_safe_and_distinct_in_any_case_and_order():
    wanted = ["log", "Log", "../../up", "..", "a/b", "a b", "CON", "é" * 300, "plain", "frames"]
    sources = [scene("/mini", name) for name in wanted] + [scene("/trainval", "log")]
    given = name_logs(sources, {})
    assert given == name_logs(sources[::-1], {})
    assert len({name.casefold() for name in given.values()}) == len(sources)
    for name in given.values():
        assert Path(name).name == name and name[0] != "." and len(name.encode()) < 200
    assert given[key_of(scene("/mini", "plain"))] == "plain"


def test_a_log_keeps_its_name_when_a_namesake_joins():
    old, new = scene("/mini", "log"), scene("/trainval", "LOG")
    given = name_logs([new, old], name_logs([old], {}))
    assert given[key_of(old)] == "log" and given[key_of(new)].startswith("LOG-")


def test_a_stamp_sees_edits_but_not_results_or_hidden_files(make_log):
    log = make_log("a")
    (log / "out").mkdir()
    (log / "loop").symlink_to(log)
    stamp = Stamp.of([log], skip=log / "out")
    (log / "out" / "result").touch()
    (log / ".DS_Store").touch()
    assert stamp.holds(skip=log / "out")
    (log / "1.bin").write_bytes(b"")
    assert not stamp.holds(skip=log / "out")


def test_a_logs_files_include_those_outside_its_folder(data, kitti):
    assert kitti.parent / "calib_imu_to_velo.txt" in log_files(find(kitti).sources[0])
    (source,) = find(data("nuscenes")).sources
    rows = json.loads((Path(source.address) / "sample_data.json").read_text())
    scans = {data("nuscenes") / row["filename"] for row in rows if "LIDAR" in row["filename"]}
    assert len(scans) == 39 and scans <= set(log_files(source))
