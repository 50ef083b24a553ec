"""H5: the width of a row is told by evidence, and a cut file is named."""

import numpy as np
import pytest

from voxtide import VoxtideError
from voxtide.readers.clouds.bin_scan import read_bin


def widen(rows, width):
    index = np.arange(len(rows))
    return np.column_stack([rows, index % 32, index / len(rows) / 10])[:, :width].astype("<f4")


@pytest.mark.parametrize("width", [3, 4, 5, 6])
@pytest.mark.parametrize("count", [60, 600, 6000])
def test_width_is_found_when_the_size_divides_every_way(tmp_path, street, width, count):
    rows = widen(np.random.default_rng(0).permutation(street)[:count], width)
    rows.tofile(tmp_path / "0.bin")
    np.testing.assert_array_equal(read_bin(tmp_path / "0.bin"), rows)


@pytest.mark.parametrize("width", [3, 4, 5, 6])
def test_width_of_real_scans_is_found(tmp_path, drive, width):
    for path in sorted(drive.glob("velodyne_points/data/*.bin"))[::4]:
        rows = widen(np.fromfile(path, "<f4").reshape(-1, 4)[:114_000], width)
        rows.tofile(tmp_path / "0.bin")
        assert read_bin(tmp_path / "0.bin").shape == rows.shape


def test_real_nuscenes_scans_have_five_floats(data):
    paths = list(data("nuscenes").rglob("*.pcd.bin"))
    assert {read_bin(path).shape[1] for path in paths} == {5}


def test_three_floats_with_no_favoured_axis_are_not_read_as_four(tmp_path):
    np.random.default_rng(0).normal(0, 10, (6000, 3)).astype("<f4").tofile(tmp_path / "0.bin")
    assert read_bin(tmp_path / "0.bin").shape == (6000, 3)


def test_beams_that_alternate_do_not_double_the_width(tmp_path, street):
    street[::2, 2] = -street[::2, 2]
    street.tofile(tmp_path / "0.bin")
    assert read_bin(tmp_path / "0.bin").shape == street.shape


@pytest.mark.parametrize("invalid", [0, np.nan, np.inf])
@pytest.mark.parametrize("width", [3, 4, 5])
def test_many_invalid_points_do_not_hide_the_width(tmp_path, street, invalid, width):
    rows = widen(street, width)
    rows[np.random.default_rng(0).random(len(rows)) < 0.6, :3] = invalid
    rows.tofile(tmp_path / "0.bin")
    np.testing.assert_array_equal(read_bin(tmp_path / "0.bin"), rows)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 5, 15])
def test_a_handful_of_points_have_the_usual_width(tmp_path, street, count):
    street[:count].tofile(tmp_path / "0.bin")
    assert read_bin(tmp_path / "0.bin").shape == (count, 4)


@pytest.mark.parametrize("cut", [1, 4, 8, 12, 20, 60])  # some leave whole rows of 3 or 5
def test_truncated_scan_is_named(tmp_path, street, cut):
    (tmp_path / "7.bin").write_bytes(street.tobytes()[:-cut])
    with pytest.raises(VoxtideError, match=r"7\.bin is truncated"):
        read_bin(tmp_path / "7.bin")


@pytest.mark.parametrize("width", [3, 4])
def test_float64_scan_is_refused(tmp_path, street, width):
    street[:, :width].astype("<f8").tofile(tmp_path / "0.bin")
    with pytest.raises(VoxtideError, match="float32"):
        read_bin(tmp_path / "0.bin")
