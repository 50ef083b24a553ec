from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from tests.view.scenes import odd
from voxtide.core.poses import make_pose

TIME_NS = 1_317_042_272_123_456_789


def frames():
    for x in range(3):
        pose = make_pose((10 + x, 20, 3), yaw_rad=np.pi / 2)
        occupancy = odd((x, 2, 1), unobserved=[(1, 9)])
        yield replace(occupancy, world_from_grid=pose, timestamp_ns=TIME_NS + x)


def with_mcap(path):
    for item in pytest.importorskip("mcap_ros2.reader").read_ros2_messages(path):
        yield item.channel.topic, item.log_time_ns, item.ros_msg


def with_rosbags(path):
    with pytest.importorskip("rosbags.highlevel").AnyReader([path]) as bag:
        for channel, time_ns, content in bag.messages():
            yield channel.topic, time_ns, bag.deserialize(content, channel.msgtype)


@pytest.mark.parametrize("read", [with_mcap, with_rosbags])
def test_every_frame_comes_back_with_its_stamp_cells_and_tf(tmp_path, read):
    vt.write_mcap(frames(), tmp_path / "a.mcap")
    messages = {(topic, ns - TIME_NS): message for topic, ns, message in read(tmp_path / "a.mcap")}
    assert len(messages) == 6 and len(list(tmp_path.iterdir())) == 1
    for x in range(3):
        grid, (tf,) = messages["/map", x], messages["/tf", x].transforms
        assert grid.header.stamp.sec * 10**9 + grid.header.stamp.nanosec == TIME_NS + x
        assert (grid.info.width, grid.info.height, grid.info.resolution) == (7, 11, 0.5)
        assert {i: v for i, v in enumerate(grid.data) if v} == {2 * 7 + x: 100, 9 * 7 + 1: -1}
        at, turn = grid.info.origin.position, grid.info.origin.orientation
        assert (at.x, at.y, turn.z, turn.w) == pytest.approx((14 + x, 19, 0.5**0.5, 0.5**0.5))
        assert grid.header.frame_id == tf.header.frame_id == "map"
        assert (tf.child_frame_id, tf.transform.translation.x) == ("base_link", 10 + x)


def test_a_bad_frame_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (tmp_path / "a.mcap").write_bytes(b"earlier")
    with pytest.raises(vt.VoxtideError, match="ROS holds"):
        vt.write_mcap([*frames(), replace(odd(), timestamp_ns=-1)], tmp_path / "a.mcap")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]
