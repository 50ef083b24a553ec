import io
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core import memory
from voxtide.core.occupancy import LAYERS


def test_every_layer_of_an_off_centre_grid_comes_back(make_occupancy, tmp_path):
    instance = np.random.default_rng(0).integers(0, 100_000, (7, 11, 5), np.int32)
    names = ("interior", "mask_lidar", "mask_camera", "ignored")
    masks = {name: instance % 5 == index for index, name in enumerate(names)}
    saved = replace(make_occupancy(1), instance=instance, recent=np.uint8(instance % 3), **masks)
    vt.save_occupancy(saved, tmp_path / "frame.npz")
    loaded = vt.load_occupancy(tmp_path / "frame.npz")
    assert (loaded.grid, loaded.timestamp_ns) == (saved.grid, saved.timestamp_ns)
    with np.load(tmp_path / "frame.npz", allow_pickle=False) as plain:
        assert plain["timestamp_ns"].dtype == np.int64
        assert int(plain["timestamp_ns"]) == saved.timestamp_ns
        for name in ("state", "world_from_grid", *LAYERS):
            np.testing.assert_array_equal(getattr(loaded, name), getattr(saved, name), strict=True)
            np.testing.assert_array_equal(plain[name], getattr(saved, name), strict=True)


def test_the_file_is_a_sound_zip_with_no_date_and_only_the_known_layers(grid, tmp_path):
    vt.save_occupancy(vt.Occupancy(grid, np.ones(grid.shape, np.uint8)), tmp_path / "frame.npz")
    with zipfile.ZipFile(tmp_path / "frame.npz") as archive:
        assert archive.testzip() is None
        assert {member.date_time for member in archive.filelist} == {(1980, 1, 1, 0, 0, 0)}
        assert not {f"{name}.npy" for name in LAYERS} & set(archive.namelist())


def test_a_damaged_file_is_an_error_that_names_it_or_reads_as_before(make_occupancy, tmp_path):
    path, saved = tmp_path / "frame.npz", make_occupancy(1)
    vt.save_occupancy(saved, path)
    sound, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for position in [*rng.integers(0, len(sound), 200), *range(len(sound) - 150, len(sound))]:
        damaged = bytearray(sound)
        damaged[position] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            np.testing.assert_array_equal(vt.load_occupancy(path).state, saved.state)
        except vt.VoxtideError as error:
            assert "frame.npz" in str(error)
            refused += 1
    assert refused > 150


@pytest.mark.parametrize("kept_bytes", [0, 3, 1000])
def test_a_cut_file_is_refused(make_occupancy, tmp_path, kept_bytes):
    path = tmp_path / "frame.npz"
    vt.save_occupancy(make_occupancy(1), path)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(vt.VoxtideError, match=r"frame\.npz is damaged"):
        vt.load_occupancy(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"state": np.zeros((11, 7, 5), np.uint8)}, r"shape \(11, 7, 5\)"),
        ({"state": np.full((7, 11, 5), 17, np.uint8)}, "0 unobserved"),
        ({"state": np.array([{}], object)}, "holds object"),
        ({"top_m": np.zeros((7, 11))}, "top_m has shape"),
        ({"timestamp_ns": np.arange(2)}, "timestamp_ns"),
        ({"timestamp_ns": 1e19}, "timestamp_ns"),
        ({"flow_mps": np.full((7, 11, 5, 2), np.inf)}, "infinity"),
        ({"recent": np.full((7, 11, 5), 3)}, "recent must"),
        ({"world_from_grid": np.zeros((4, 4))}, "world_from_grid"),
        ({"lower_m": np.zeros(3), "voxel_size_m": 0.3}, "its folder's grid"),
    ],
)
def test_a_wrong_array_is_refused_with_its_cause(grid, tmp_path, change, cause):
    np.savez(tmp_path / "frame.npz", **{"state": np.zeros(grid.shape, np.uint8)} | change)
    with pytest.raises(vt.VoxtideError, match=rf"frame\.npz.*{cause}"):
        vt.load_occupancy(tmp_path / "frame.npz", grid)


def test_a_header_that_claims_a_petabyte_is_not_believed(grid, tmp_path):
    header = io.BytesIO()
    claim = {"descr": "|u1", "fortran_order": False, "shape": (10**5,) * 3}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "frame.npz", "w") as archive:
        archive.writestr("state.npy", header.getvalue() + bytes(10))
    with pytest.raises(vt.VoxtideError, match="holds 10 bytes"):
        vt.load_occupancy(tmp_path / "frame.npz", grid)


def test_a_frame_too_large_for_memory_is_refused(make_occupancy, tmp_path, monkeypatch):
    vt.save_occupancy(make_occupancy(1), tmp_path / "frame.npz")
    monkeypatch.setattr(memory, "machine_bytes", lambda: 1000)
    with pytest.raises(vt.VoxtideError, match=r"frame\.npz would need"):
        vt.load_occupancy(tmp_path / "frame.npz")


def test_only_the_layers_asked_for_are_read(make_occupancy, tmp_path):
    occupancy = make_occupancy(0)
    vt.save_occupancy(occupancy, tmp_path / "0.npz")
    (lean,) = vt.open_output(tmp_path / "0.npz").only("top_m")[:1]
    assert np.array_equal(lean.top_m, occupancy.top_m, equal_nan=True)
    assert (lean.flow_mps, lean.semantics, lean.probability) == (None, None, None)
    with pytest.raises(vt.VoxtideError, match="no layer 'tops'"):
        vt.load_occupancy(tmp_path / "0.npz", layers=["tops"])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_large_frame_is_read_whole_and_is_in_memory_only_once(tmp_path, save):
    state = np.zeros((400, 400, 64), np.uint8)
    state[..., :6] = np.random.default_rng(0).integers(0, 3, (400, 400, 6))
    save(tmp_path / "0.npz", state=state, lower_m=np.zeros(3), voxel_size_m=0.1)
    tracemalloc.start()
    read = vt.load_occupancy(tmp_path / "0.npz").state
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(read, state)
    assert read.flags.writeable
    assert peak_bytes < 1.5 * state.nbytes
