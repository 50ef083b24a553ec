import io
import pickle
import struct
import tracemalloc
import zipfile

import laspy
import lzf
import numpy as np
import pypcd4
import pytest
import trimesh

from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds import cloud_from_fields, read_cloud

N = 12
POINTS = np.random.default_rng(0).uniform(-50, 50, (N, 3)).round(2).astype(np.float32)
POINTS[0, 0] = np.frombuffer(b"\n\0\x80\x3f", "<f4")[0]  # a binary body that starts with a LF
POINTS[3], POINTS[4], POINTS[6] = np.nan, 0, POINTS[5]
ROWS = np.zeros(N, "<f4,<f4,<f8,(3,)u1,(2,)<f4,u1,<u2,u1,<u8")
ROWS["f0"], ROWS["f1"], ROWS["f2"] = POINTS.T
ROWS["f4"], ROWS["f5"], ROWS["f6"], ROWS["f8"] = 7, range(N), range(300, 300 + N), range(N)


def as_text(rows):
    return "".join(" ".join(f"{v:.10g}" for v in np.hstack(row)) + "\n" for row in rows).encode()


def pcd(encoding, end="\n", count=N):
    header = (
        "# .PCD v0.7\nVERSION .7\nFIELDS x y z _ normal intensity ring _ t\n"
        "SIZE 4 4 8 1 4 1 2 1 8\nTYPE F F F U F U U U U\nCOUNT 1 1 1 3 2 1 1 1 1\n"
        f"WIDTH 4\nHEIGHT 3\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA {encoding}\n"
    )
    columns = b"".join(ROWS[name].tobytes() for name in ROWS.dtype.names)
    packed = lzf.compress(columns, 2 * len(columns))
    body = {
        "ascii": as_text(ROWS.tolist()).replace(b"\n", end.encode()),
        "binary": ROWS.tobytes(),
        "binary_compressed": struct.pack("<II", len(packed), len(columns)) + packed,
    }
    return header.replace("\n", end).encode() + body[encoding]


def ply(form, end="\n", count=N, lists=False):
    header = (
        f"ply\nformat {form} 1.0\ncomment end_header\nelement view 1\nproperty list short int a\n"
        f"element vertex {count}\nproperty float x\nproperty float32 y\n"
        + "property list uchar uchar seen\n" * lists
        + "property double z\nproperty uchar scalar_Intensity\nend_header\n"
    )
    rows = [(x, y, *(1, 9) * lists, z, i) for i, (x, y, z) in enumerate(POINTS.tolist())]
    order = ">" if "big" in form else "<"
    body = struct.pack(order + "hii", 2, 5, 6)
    body += b"".join(struct.pack(f"{order}ff{'BB' * lists}dB", *row) for row in rows)
    if form == "ascii":
        body = as_text([(2, 5, 6), *rows]).replace(b"\n", end.encode())
    return header.replace("\n", end).encode() + body


def saved(save, *arrays, **named):
    save(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


def las(compress, offsets=(0, 0, 0), version="1.4", form=6):
    data = laspy.create(point_format=form, file_version=version)
    data.header.offsets, data.header.scales = np.array(offsets, float), np.full(3, 1e-3)
    data.x, data.y, data.z = (np.nan_to_num(POINTS).astype(float) + offsets).T
    data.intensity, data.classification, data.gps_time = [np.arange(N)] * 3
    return saved(data.write, do_compress=compress)


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return read_cloud(tmp_path / name)


XYZI = np.c_[POINTS, np.arange(N)]
FORMS = ("ascii", "binary_little_endian", "binary_big_endian")
ENCODINGS = ("ascii", "binary", "binary_compressed")
FILES = {
    **{f"{e}{len(end)}.pcd": pcd(e, end) for e in ENCODINGS for end in ("\n", "\r\n")},
    **{f"{f}{len(end)}.PLY": ply(f, end) for f in FORMS for end in ("\n", "\r\n")},
    **{f"{f}_lists.ply": ply(f, lists=True) for f in FORMS},
    "rows.npy": saved(np.save, XYZI),
    "fortran.npy": saved(np.save, np.asfortranarray(XYZI, ">f4")),
    "organised.npy": saved(np.save, XYZI.reshape(3, 4, 4)),
    "named.npy": saved(np.save, np.rec.fromarrays(XYZI.T[::-1], names="Intensity,Z,Y,X")),
    "one.npz": saved(np.savez_compressed, XYZI, pose=np.eye(4), meta={"a": 1}),
    "obvious.npz": saved(np.savez, points=POINTS, normals=-POINTS, intensity=np.arange(N)),
    "columns.npz": saved(np.savez, **dict(zip("xyzi", XYZI.T, strict=True))),
}
LAS_FILES = {"a.las": las(False), "a.laz": las(True), "old.laz": las(True, version="1.2", form=1)}


@pytest.mark.parametrize("name", FILES)
def test_every_form_keeps_every_row_in_order(tmp_path, name):
    cloud = read(tmp_path, name, FILES[name])
    assert cloud.points.dtype == np.float32
    assert np.array_equal(cloud.points, POINTS, equal_nan=True)
    assert cloud.intensity.tolist() == list(range(N))
    if name.endswith("pcd"):
        assert (cloud.ring - 300).tolist() == cloud.times.tolist() == list(range(N))


def test_points_saved_as_columns_are_turned(tmp_path):
    points = np.tile(POINTS, (3, 1))
    cloud = read(tmp_path, "a.npy", saved(np.save, points.T))
    assert np.array_equal(cloud.points, points, equal_nan=True)


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_las_keeps_millimetres_at_utm_sizes(tmp_path, name):
    cloud = read(tmp_path, name, las(name == "a.laz", (5e5, 5e6, 0)))
    assert np.abs(cloud.points - (5e5, 5e6, 0) - np.nan_to_num(POINTS)).max() < 1e-5
    assert cloud.classes.tolist() == cloud.times.tolist() == list(range(N))


def test_empty_scans_have_no_points(tmp_path):
    empty = {
        f"{e}.pcd": pcd(e, count=0).split(b"DATA")[0] + b"DATA " + e.encode() for e in ENCODINGS
    }
    empty["a.ply"] = ply(FORMS[1], count=0)[: -17 * N]
    empty["a.npy"] = saved(np.save, np.empty((0, 4)))
    empty["a.laz"] = saved(laspy.create().write, do_compress=True)
    for name, content in empty.items():
        assert read(tmp_path, name, content).points.shape == (0, 3)


@pytest.mark.parametrize("name", [*FILES, *LAS_FILES])
def test_a_cut_file_is_named_and_a_damaged_one_raises_nothing_else(tmp_path, name):
    content, rng = (FILES | LAS_FILES)[name], np.random.default_rng(0)
    for size in range(0, len(content) - 30, 37):
        with pytest.raises(VoxtideError, match=name):
            read(tmp_path, name, content[:size])
    for at in rng.integers(len(content), size=60):
        try:
            read(tmp_path, name, content[:at] + rng.bytes(1) + content[at + 1 :])
        except VoxtideError as error:
            assert name in str(error)


def patched(content, at, code, value):
    struct.pack_into(code, changed := bytearray(content), at, value)
    return bytes(changed)


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("points.npy", content)
    return buffer.getvalue()


HUGE_NPY = FILES["rows.npy"].replace(b"(12, 4), }        ", b"(1200000000, 4), }")
LZF_AT = pcd("binary_compressed").index(b"compressed\n") + 11
LIES = {
    **{f"{e}.pcd": pcd(e, count=10**9) for e in ENCODINGS},
    **{f"few_{e}.pcd": pcd(e, count=N - 1) for e in ENCODINGS},
    **{f"{f}.ply": ply(f, count=10**9) for f in FORMS},
    **{f"few_{f}.ply": ply(f, count=N - 1) for f in FORMS},
    "lzf.pcd": patched(pcd("binary_compressed", count=10**7), LZF_AT + 10, "<I", 39 * 10**7),
    "a.npy": HUGE_NPY,
    "a.npz": zipped(HUGE_NPY),
    "a.las": patched(las(False), 247, "<Q", 10**7),
    "a.laz": patched(las(True), 247, "<Q", 10**7),
    "limit.laz": patched(las(True), 247, "<Q", 10**12),
    "layer.laz": patched(las(True), 523, "<I", 10**9),
    "records.las": patched(las(False), 100, "<I", 4 * 10**9),
}


@pytest.mark.parametrize("name", LIES)
def test_a_false_size_is_refused_before_it_is_allocated(tmp_path, name):
    tracemalloc.start()
    with pytest.raises(VoxtideError, match=rf"{name} .*(truncated|limit|header|list)"):
        read(tmp_path, name, LIES[name])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize("form", range(6, 11))
def test_a_layered_laz_of_several_chunks_with_extra_fields_reads(tmp_path, form):
    data = laspy.create(point_format=form, file_version="1.4")
    data.add_extra_dim(laspy.ExtraBytesParams("ring", "u2"))
    data.x = data.y = data.z = np.arange(50_010) % 100
    data.ring = np.arange(50_010)
    cloud = read(tmp_path, "a.laz", saved(data.write, do_compress=True))
    assert (cloud.points[-1].tolist(), cloud.ring[-1]) == ([9, 9, 9], 50_009)


def test_pickles_are_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    array = np.array([Trap()])
    traps = {"a.npy": saved(np.save, array), "a.npz": saved(np.savez, array)}
    for name, content in (traps | {"b.npy": pickle.dumps(array)}).items():
        with pytest.raises(VoxtideError, match=name):
            read(tmp_path, name, content)
    assert not (tmp_path / "ran").exists()


def test_ambiguous_and_missing_points_are_named(tmp_path):
    with pytest.raises(VoxtideError, match=r"several arrays .* a \(12, 3\), b \(12, 3\)"):
        read(tmp_path, "a.npz", saved(np.savez, a=POINTS, b=POINTS))
    with pytest.raises(VoxtideError, match="/scan has the fields x, y, without"):
        cloud_from_fields({"x": np.ones(2), "y": np.ones(2)}, "/scan")
    with pytest.raises(VoxtideError, match=r"point 4: 'n,a .* decimal points"):
        read(tmp_path, "a.pcd", pcd("ascii").replace(b"nan", b"n,a"))


def test_an_unfilled_time_field_and_wide_labels_are_passed_over():
    fields = dict(zip("xyz", POINTS.T, strict=True), t=np.zeros(N), timestamp=np.arange(N))
    cloud = cloud_from_fields(fields | {"label": np.arange(N) * 100}, "scan")
    assert cloud.times.tolist() == list(range(N))
    assert cloud.classes is None


def test_real_files_agree_with_their_usual_libraries(data):
    for name in ("clouds/vlp16_mixed_fields.pcd", "utm-log/scans/2021-10-26-16-21-29-468.pcd"):
        ours, theirs = read_cloud(data(name)), pypcd4.PointCloud.from_path(data(name))
        assert np.array_equal(ours.points, theirs.numpy(("x", "y", "z")), equal_nan=True)
        assert np.array_equal(ours.times, theirs.pc_data[theirs.fields[-1]])
    path = data("clouds/argoverse1.ply")
    assert np.array_equal(read_cloud(path).points, trimesh.load(path, process=False).vertices)
    path = data("clouds/tree.las")
    assert np.array_equal(read_cloud(path).points, laspy.read(path).xyz)
