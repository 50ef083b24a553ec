"""Compare logs, and folders."""

import numpy as np


def tree(folder):
    """Return the bytes of each file, hidden or not, but for locks."""
    files = [p for p in folder.rglob("*") if p.is_file() and p.name != ".voxtide-lock"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_same_frames(found, expected):
    assert (found.pose_source, found.notes) == ("given", ())
    assert (found.class_names, found.ground_z_m) == (expected.class_names, expected.ground_z_m)
    for frame, true in zip(found, expected, strict=True):
        _same(frame, true, "timestamp_ns")
        _near(frame.world_from_ego, true.world_from_ego)
        for sweep, other in zip(frame.sweeps, true.sweeps, strict=True):
            _same(sweep, other, "sensor", "timestamp_ns", "points", "intensity", "classes")
            _near(sweep.world_from_sensor, other.world_from_sensor)
            assert not sweep.on_body.any()
        for camera, other in zip(frame.cameras, true.cameras, strict=True):
            _same(camera, other, "name", "timestamp_ns", "intrinsics", "distortion", "fisheye")
            _near(camera.world_from_camera, other.world_from_camera)
            for name in ("image", "mask", "depth"):
                np.testing.assert_array_equal(getattr(camera, name)(), getattr(other, name)())
        for box, other in zip(frame.boxes, true.boxes, strict=True):
            _same(box, other, "size_m", "category", "track_id")
            _near(box.world_from_box, other.world_from_box)


def _same(found, expected, *names):
    for name in names:
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)


def _near(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-7)
