import numpy as np
import pytest

from benchmarks.bag_writer import BagWriter
from voxtide.core.errors import VoxtideError
from voxtide.readers.bag import messages
from voxtide.readers.bag.point_cloud import decode_cloud

POINTS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)


@pytest.fixture
def message(tmp_path):
    return lambda rows: BagWriter(tmp_path).cloud_message(1, "lidar", rows)


def organised(cloud, padding, row_step):
    rows = np.pad(cloud.data.reshape(3, -1), ((0, 0), (0, padding)), constant_values=255)
    cloud.height, cloud.width, cloud.row_step, cloud.data = 3, 4, row_step, rows.ravel()
    return cloud


@pytest.mark.parametrize(
    "layout",
    [
        {"names": [*"xyz"], "formats": ["<f4"] * 3, "offsets": [0, 4, 8], "itemsize": 32},
        {"names": [*"zxy"], "formats": ["<f8"] * 3, "offsets": [1, 19, 9], "itemsize": 29},
        [("y", ">f4"), ("ring", ">u2"), ("x", ">f8"), ("z", ">f4")],
        [("normal", "<f4", 3), ("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("intensity", "u1", 2)],
    ],
)
def test_any_layout_gives_the_packed_points(message, layout):
    rows = np.zeros(12, layout)
    rows["x"], rows["y"], rows["z"] = POINTS.T
    np.testing.assert_array_equal(decode_cloud(message(rows), "it").points, POINTS)


@pytest.mark.parametrize(
    ("padding", "row_step"), [(8, 72), (0, 0), (0, 4), (0, 192), (0, 72), (8, 0), (8, 216)]
)
def test_rows_are_found_whatever_row_step_claims(message, padding, row_step):
    cloud = organised(message(POINTS), padding, row_step)
    np.testing.assert_array_equal(decode_cloud(cloud, "it").points, POINTS)


def test_rows_that_could_be_padded_or_followed_by_spare_bytes_are_refused(message):
    with pytest.raises(VoxtideError, match="do not explain"):
        decode_cloud(organised(message(POINTS), 8, 64), "it")


def test_short_data_and_a_field_past_the_point_are_errors(message):
    short, overhanging = message(POINTS), message(POINTS)
    short.data, overhanging.fields[2].offset = short.data[:-1], 14
    with pytest.raises(VoxtideError, match=r"191 bytes.*need 192"):
        decode_cloud(short, "it")
    with pytest.raises(VoxtideError, match="'z' at byte 14"):
        decode_cloud(overhanging, "it")


def test_an_empty_cloud_needs_no_fields(message):
    cloud = message(POINTS[:0])
    cloud.fields = []
    assert decode_cloud(cloud, "it").points.shape == (0, 3)


def test_a_real_unaligned_cloud_matches_its_bytes(data):
    raw = data("clouds/pointcloud2_unaligned.cdr").read_bytes()
    cloud = messages.deserialise(raw, messages.CLOUD, ros1=False)
    rows, decoded = cloud.data.reshape(-1, 26), decode_cloud(cloud, "it")
    np.testing.assert_array_equal(decoded.points, rows[:, :12].copy().view("<f4"))
    np.testing.assert_array_equal(decoded.times, rows[:, 18:].copy().view("<f8")[:, 0])
    assert messages.peek_header(raw[:512], ros1=False) == messages.header_of(cloud)
