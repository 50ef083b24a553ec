import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import voxtide as vt
from benchmarks.bag_writer import KINDS, BagWriter, write_frames
from tests.readers.bag.scenes import (
    PERIOD_NS,
    START_NS,
    TIMES_NS,
    WORLD,
    assert_true_to_world,
    read_raw,
    write_scans,
    write_tf,
)
from voxtide.core.errors import VoxtideError
from voxtide.readers.bag import chunks


def written(folder, kind, times_ns=TIMES_NS):
    with BagWriter(folder, kind) as bag:
        write_tf(bag, times_ns)
        write_scans(bag, times_ns=times_ns)
    return bag.path


def only_file(path):
    return path if path.is_file() else next(path.glob(f"{path.name}*"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_container_gives_the_true_world_and_is_left_untouched(tmp_path, kind):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    path = written(tmp_path, kind)
    path = path.rename(folder / path.name)
    before = sorted(folder.rglob("*"))
    for given in (folder, path, only_file(path)):
        assert_true_to_world(given)
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize("kind", ["db3", "mcap"])
def test_a_split_bag_is_one_log_and_a_lost_part_is_named(tmp_path, kind):
    folder = tmp_path / "run"
    folder.mkdir()
    for number, times_ns in enumerate((TIMES_NS[:2], TIMES_NS[2:])):
        (tmp_path / str(number)).mkdir()
        part = only_file(written(tmp_path / str(number), kind, times_ns))
        part.rename(folder / f"run_{number}.{kind}")
    assert_true_to_world(folder)
    listed = f"rosbag2_bagfile_information:\n  relative_file_paths: [run_0.{kind}, run_1.{kind}]"
    (folder / "metadata.yaml").write_text(listed)
    assert_true_to_world(folder)
    (folder / f"run_1.{kind}").unlink()
    with pytest.raises(VoxtideError, match=f"run_1.{kind}, which is missing"):
        vt.open_log(folder)


@pytest.mark.parametrize("chunked", [False, True])
def test_an_mcap_of_ros1_messages_needs_no_index(tmp_path, chunked):
    def record(kind, body):
        return struct.pack("<BQ", kind, len(body)) + body

    def text(*values):
        return b"".join(struct.pack("<I", len(value)) + value.encode() for value in values)

    bag = BagWriter(tmp_path, "bag")
    message = bag.cloud_message(5, "lidar", WORLD)
    data = bytes(bag.store.serialize_ros1(message, message.__msgtype__))
    body = record(3, b"\1\0" + text("sensor_msgs/PointCloud2", "ros1msg", ""))
    body += record(4, b"\7\0\1\0" + text("/points", "ros1", ""))
    body += record(5, struct.pack("<HIQQ", 7, 0, 9, 9) + data)
    if chunked:
        body = record(
            6, struct.pack("<QQQIIQ", 9, 9, len(body), zlib.crc32(body), 0, len(body)) + body
        )
    magic, path = b"\x89MCAP0\r\n", tmp_path / "a.mcap"
    path.write_bytes(magic + record(1, text("ros1", "")) + body + record(2, bytes(20)) + magic)
    np.testing.assert_allclose(read_raw(path)[0].sweeps[0].points, WORLD, atol=1e-5)
    if chunked:
        path.write_bytes(path.read_bytes().replace(data[-50:-20], bytes(30)))
        with pytest.raises(VoxtideError, match=r"a\.mcap .*fails its checksum"):
            read_raw(path)[0]


def test_a_bag_packed_whole_is_not_unpacked_onto_a_full_disk(tmp_path, monkeypatch):
    path = written(tmp_path, "db3-file")
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(VoxtideError, match=r"db3\.zstd is packed whole.*TMPDIR"):
        read_raw(path)


@pytest.mark.parametrize(
    ("kind", "remedy"), [("bag", "rosbag reindex"), ("mcap", "mcap recover"), ("db3", ".recover")]
)
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_cut_file_says_how_to_repair_it(tmp_path, kind, remedy, share):
    file = only_file(written(tmp_path, kind))
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(VoxtideError, match=remedy):
        vt.open_log(file)


@pytest.mark.parametrize("kind", ["bag-lz4", "mcap-storage"])
def test_opening_unpacks_only_the_start_of_a_chunk_and_reading_each_once(
    tmp_path, kind, monkeypatch
):
    scans = np.random.default_rng(0).normal(size=(6, 100_000, 3)).astype(np.float32).round(2)
    with BagWriter(tmp_path, kind) as bag:
        for index, scan in enumerate(scans):
            bag.cloud("/points", START_NS + index * PERIOD_NS, "lidar", scan)
    sizes, unpack = [], chunks._unpack
    monkeypatch.setattr(chunks, "_unpack", lambda *a: sizes.append(a[2]) or unpack(*a))
    log = read_raw(bag.path)
    assert 0 < sum(sizes) < 0.1 * scans.nbytes
    order = [*range(6)] * 2
    with ThreadPoolExecutor(4) as pool:
        for index, frame in zip(order, pool.map(log.__getitem__, order), strict=True):
            np.testing.assert_array_equal(frame.sweeps[0].points, scans[index])
    assert sum(size > 10**6 for size in sizes) == 6


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ouster-packets.bag", r"(?s)raw Ouster packets.*/os_node0/lidar_packets"),
        ("velodyne-packets", r"(?s)raw Velodyne packets.*/velodyne_packets"),
        ("turtlesim-bz2.bag", r"(?s)no PointCloud2.*/turtle1/pose"),
        ("depth-camera-mcap.tar.xz", "Unpack it"),
    ],
)
def test_a_real_bag_without_clouds_fails_with_its_cause(data, name, cause):
    with pytest.raises(VoxtideError, match=cause):
        vt.open_log(data(f"bags/{name}"))


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
def test_an_empty_bag_says_so(tmp_path, kind):
    with BagWriter(tmp_path, kind) as bag:
        pass
    with pytest.raises(VoxtideError, match="has no messages"):
        vt.open_log(bag.path)


def test_kitti_as_a_bag_an_mcap_and_a_pcd_folder_gives_the_same_map(tmp_path, drive):
    from pypcd4 import PointCloud

    frames, folder = list(vt.open_log(drive)[:3]), tmp_path / "pcd"
    sweeps = [frame.sweeps[0] for frame in frames]
    folder.mkdir()
    for index, sweep in enumerate(sweeps):
        PointCloud.from_xyz_points(sweep.points).save(folder / f"{index}.pcd")
    np.savetxt(folder / "poses.txt", [sweep.world_from_sensor[:3].ravel() for sweep in sweeps])
    states, grid = [], vt.GridSpec.around_ego(0.4, ground_z_m=-0.93)
    for path in (folder, *(write_frames(tmp_path, kind, frames) for kind in ("bag", "mcap"))):
        mapper = vt.Mapper(voxel_size_m=0.4, max_range_m=50.0)
        for frame in vt.open_log(path):
            mapper.update(frame)
        states.append(mapper.occupancy(grid, frames[-1].world_from_ego).state)
    assert (states[0] == vt.State.OCCUPIED).sum() > 5000
    np.testing.assert_array_equal(states[0], states[1])
    np.testing.assert_array_equal(states[0], states[2])
