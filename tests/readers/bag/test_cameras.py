from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import voxtide as vt
from benchmarks.bag_writer import BagWriter
from tests.readers.bag.scenes import (
    EGO_FROM_LIDAR,
    TIMES_NS,
    ego,
    write_scans,
    write_tf,
)
from voxtide.readers.bag.pictures import decode_picture

RGB = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
K, D = np.array([[5.0, 0, 2.5], [0, 5, 1.5], [0, 0, 1]]), np.array([-0.1, 0.01, 0, 0, 0])
P = np.array([[4.0, 0, 2.5, -2], [0, 4, 1.5, 0], [0, 0, 1, 0]])


def info(bag, header):
    roi = bag.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = D, K.ravel(), np.eye(3).ravel(), P.ravel()
    return bag.make("sensor_msgs/CameraInfo", header, 4, 6, "plumb_bob", *matrices, 0, 0, roi)


@pytest.mark.parametrize("kind", ["bag", "db3"])
def test_pictures_with_camera_info_become_cameras_at_their_own_time(tmp_path, kind):
    png, time_ns = BytesIO(), TIMES_NS[1] + 2 * 10**7
    Image.fromarray(RGB).save(png, "PNG")
    with BagWriter(tmp_path, kind) as bag:
        write_tf(bag)
        write_scans(bag)
        bag.static("base_link", "eye", EGO_FROM_LIDAR)
        header, packed = bag.header(time_ns, "eye"), np.frombuffer(png.getvalue(), np.uint8)
        raw = bag.make("sensor_msgs/Image", header, 4, 6, "bgr8", 0, 18, RGB[..., ::-1].ravel())
        compressed = bag.make("sensor_msgs/CompressedImage", header, "png", packed)
        bag.write("/left/image_raw", raw)
        bag.write("/uncalibrated/image_raw", raw)
        bag.write("/right/image_rect/compressed", compressed)
        for side in ("left", "right"):
            bag.write(f"/{side}/camera_info", info(bag, header))
    log = vt.open_log(bag.path)
    assert [len(frame.cameras) for frame in log] == [0, 2, 0, 0, 0]
    left, right = log[1].cameras
    assert (left.name, right.name, right.distortion) == ("left", "right", None)
    np.testing.assert_array_equal([left.image(), right.image()], [RGB, RGB])
    np.testing.assert_allclose([left.intrinsics, right.intrinsics], [K, P[:, :3]])
    np.testing.assert_array_equal(left.distortion, D)
    np.testing.assert_allclose(left.world_from_camera, ego(time_ns) @ EGO_FROM_LIDAR, atol=1e-6)
    baseline = np.linalg.inv(left.world_from_camera) @ right.world_from_camera
    np.testing.assert_allclose(baseline[:3, 3], [0.5, 0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("encoding", "rows", "rgb"),
    [
        ("mono8", [[7, 7, 0]] * 2, (7, 7, 7)),
        ("mono16", [[1, 9, 1, 9]] * 2, (9, 9, 9)),
        ("bgra8", [[3, 2, 1, 255] * 2] * 2, (1, 2, 3)),
        ("bayer_grbg8", [[2, 1], [3, 2]], (1, 2, 3)),
        ("yuv422", [[90, 81, 240, 81]] * 2, (254, 0, 0)),
        ("yuv422_yuy2", [[81, 90, 81, 240]] * 2, (254, 0, 0)),
    ],
)
def test_raw_encodings_give_rgb(encoding, rows, rgb):
    layout = {"height": 2, "width": 2, "step": len(rows[0]), "is_bigendian": 0}
    message = SimpleNamespace(encoding=encoding, data=np.array(rows, np.uint8).ravel(), **layout)
    np.testing.assert_array_equal(decode_picture(message, "it"), np.broadcast_to(rgb, (2, 2, 3)))
