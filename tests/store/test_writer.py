from dataclasses import replace

import pytest

import voxtide as vt
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output


@pytest.fixture
def meta(grid):
    return Meta(grid, command="map", options={"size": 1}, log_path="/a", files=("index.html",))


@pytest.fixture
def run(tmp_path, meta, make_occupancy):
    """Write a frame for each seed; a seed of None stands for a bad scan."""

    def write(seeds, overwrite=False, **changes):
        this = replace(meta, frame_count=len(seeds), **changes)
        with write_output(tmp_path, this, overwrite=overwrite) as writer:
            for seed in seeds:
                if seed is None:
                    raise vt.VoxtideError("bad scan")
                writer.append(make_occupancy(seed))
            for name in this.files:
                writer.attach(name, repr(seeds).encode())

    return write


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".voxtide-lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_same_run_again_changes_nothing_and_spares_added_files(run, tmp_path):
    run([1, 2])
    (tmp_path / "picture.png").write_text("mine")
    before = contents(tmp_path)
    run([1, 2])
    assert contents(tmp_path) == before


def test_a_failed_run_keeps_its_frames_and_the_next_completes_it(run, tmp_path):
    with pytest.raises(vt.VoxtideError, match="bad scan"):
        run([1, 2, None])
    output = vt.open_output(tmp_path)
    assert (len(output), output.meta.finished) == (2, False)
    run([1, 2, 3])
    output = vt.open_output(tmp_path)
    assert (len(output), output.meta.finished) == (3, True)


@pytest.mark.parametrize(
    ("seeds", "changes", "cause"),
    [
        ([1, 2], {"log_path": "/b"}, "another log, /a"),
        ([1, 2], {"options": {"size": 2}}, "size 1, not 2"),
        ([1, 2], {"command": "demo"}, "voxtide map"),
        ([1], {}, "more frames"),
        ([1, 9], {}, r"000001\.npz differs"),
    ],
)
def test_another_result_is_not_overwritten_unasked(run, tmp_path, seeds, changes, cause):
    run([1, 2])
    before = contents(tmp_path)
    with pytest.raises(vt.VoxtideError, match=f"{cause}.*--overwrite"):
        run(seeds, **changes)
    assert contents(tmp_path) == before


def test_a_folder_of_other_files_is_refused_and_left_as_it_was(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(vt.VoxtideError, match=r"notes\.txt"):
        run([1])
    assert list(tmp_path.iterdir()) == [tmp_path / "notes.txt"]


@pytest.mark.parametrize("name", ["index.html", "meta.json", "frames/000007.npz"])
def test_a_foreign_file_with_one_of_our_names_survives_overwrite(run, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(vt.VoxtideError, match="in the way"):
        run([1], overwrite=True)
    assert contents(tmp_path) == {name: b"mine"}


def test_overwrite_leaves_nothing_stale_and_spares_foreign_files(run, tmp_path, make_occupancy):
    run([1, 2, 3], files=("index.html", "old.png"))
    (tmp_path / "frames/mine.npz").write_text("mine")
    run([7], overwrite=True, log_path="/b")
    names = {"meta.json", "index.html", "frames/000000.npz", "frames/mine.npz"}
    assert set(contents(tmp_path)) == names
    output = vt.open_output(tmp_path)
    assert output.timestamps_ns() == [make_occupancy(7).timestamp_ns]
    assert (output.meta.log_path, output.meta.finished) == ("/b", True)
    assert (tmp_path / "index.html").read_text() == "[7]"


@pytest.mark.parametrize(("seeds", "overwrite"), [([7, 8, None], True), ([1, None, 3], False)])
def test_a_run_that_fails_part_way_leaves_the_earlier_result(run, tmp_path, seeds, overwrite):
    run([1, 2, 3])
    before = contents(tmp_path)
    with pytest.raises(vt.VoxtideError, match="bad scan"):
        run(seeds, overwrite)
    assert contents(tmp_path) == before


def test_a_second_run_at_once_is_refused_and_the_first_finishes(
    run, tmp_path, meta, make_occupancy
):
    with write_output(tmp_path, replace(meta, frame_count=2)) as first:
        first.append(make_occupancy(1))
        with pytest.raises(vt.VoxtideError, match="Another voxtide run"):
            run([5, 6], overwrite=True)
        first.append(make_occupancy(2))
    assert vt.open_output(tmp_path).timestamps_ns()[0] == make_occupancy(1).timestamp_ns
