import numpy as np
import pytest

import voxtide as vt


def test_poses_on_another_clock_are_paired_by_line_and_the_offset_is_named(tmp_path):
    for index in range(3):
        np.full((4, 4), 5, "<f4").tofile(tmp_path / f"{index}.bin")
    (tmp_path / "times.txt").write_text("100.0\n100.1\n100.2\n")
    (tmp_path / "poses.txt").write_text("".join(f"118.{i} {i} 0 0 0 0 0 1\n" for i in range(3)))
    log = vt.open_log(tmp_path)
    assert [frame.world_from_ego[0, 3] for frame in log] == [0, 1, 2]
    assert "clock offset of 18.000 s" in log.notes[0]


def test_a_label_file_is_not_taken_for_a_scan(tmp_path):
    np.savez(tmp_path / "0.npz", semantics=np.zeros((20, 20, 16), np.uint8))
    with pytest.raises(vt.VoxtideError, match="voxel grid, not a scan"):
        vt.open_log(tmp_path)[0]
