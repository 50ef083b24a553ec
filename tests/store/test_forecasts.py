from dataclasses import asdict, replace

import numpy as np
import pytest

import voxtide as vt
from tests.planning.forecasts import junction
from voxtide.core.benchmarks import OPENOCC
from voxtide.formats import to_benchmark

NOW = junction()


def test_a_forecast_comes_back_and_plain_numpy_reads_it(tmp_path):
    vt.save_occupancy(NOW, path := tmp_path / "a.npz")
    back, plain = vt.load_occupancy(path), np.load(path)
    for name, array in asdict(NOW.forecast).items():
        assert np.array_equal(getattr(back.forecast, name), array)
        assert np.array_equal(plain[f"forecast_{name}"], array)
    assert vt.load_occupancy(path, layers=["flow_mps"]).forecast is None


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("span", None, "lacks forecast_span"),
        ("span", lambda a: a.astype(int) + 256, "from 0 to 255"),
        ("span", lambda a: a / 2, "whole numbers"),
        ("marginal", lambda a: a[:, 1:], "shape"),
        ("marginal", lambda a: a * np.nan, "probabilities"),
        ("modes", lambda a: a[0, 0, 0, 0], "shape"),
        ("horizons_s", lambda a: a[::-1], "rising"),
        ("horizons_s", lambda a: a[0], "rising"),
        ("horizons_s", lambda a: a * [1, 1, np.inf], "within 60 s"),
        ("horizons_s", lambda a: np.linspace(1, 3, 65), "over 64"),
        ("mode_probabilities", lambda a: a / 2, "sums to 1"),
        ("modes", lambda a: a.astype(object), "damaged"),
    ],
)
def test_a_damaged_forecast_is_named(tmp_path, name, change, cause):
    vt.save_occupancy(NOW, path := tmp_path / "a.npz")
    arrays = dict(np.load(path))
    array = arrays.pop(key := f"forecast_{name}")
    np.savez(path, **arrays, **({key: change(array)} if change else {}))
    with pytest.raises(vt.VoxtideError, match=rf"a\.npz.*{cause}"):
        vt.load_occupancy(path)


def test_a_forecast_moves_with_its_voxels_to_a_benchmarks_grid():
    lowered = replace(NOW, grid=replace(NOW.grid, lower_m=(-8.0, -24.0, -1.4)))
    forecast = to_benchmark(lowered, (), OPENOCC).forecast
    assert np.array_equal(forecast.modes[:, :, 80:190, 40:160], NOW.forecast.modes)
    assert forecast.marginal.sum() == pytest.approx(NOW.forecast.marginal.sum())
    assert forecast.span[0, 100, 100].tolist() == [2, 5]


def test_a_ply_has_the_flow_along_the_files_own_axes(tmp_path):
    turned = replace(NOW, world_from_grid=np.eye(4)[[1, 0, 2, 3]] * [1, -1, 1, 1])
    vt.write_ply(turned, tmp_path / "a.ply")
    header, body = (tmp_path / "a.ply").read_bytes().split(b"end_header\n")
    rows = np.frombuffer(body, [("rest", "V19"), ("v", "<f4", 3)])
    assert header.split()[-7::3] == [b"vx", b"vy", b"vz"]
    assert np.unique(rows["v"], axis=0).tolist() == [[0, -8, 0], [0, 0, 0]]
