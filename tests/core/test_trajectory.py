import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from voxtide.core.errors import VoxtideError
from voxtide.core.poses import make_pose, pad_poses, poses_from_quaternions, quaternion_of
from voxtide.core.trajectory import Trajectory

EPOCH_NS = 1_700_000_000_123_456_789
UTM_M = np.array([4.5e5, 1.2e7, 30.0])


def drive(times_s, speed_mps=10.0):
    poses = [make_pose(UTM_M + np.array([speed_mps * t, 0, 0])) for t in times_s]
    return Trajectory([EPOCH_NS + round(t * 1e9) for t in times_s], poses, "poses.txt")


def test_turns_of_any_size_match_slerp_and_samples_are_exact():
    rotations = Rotation.random(60, random_state=0)
    poses = pad_poses(rotations.as_matrix())
    track = Trajectory(EPOCH_NS + np.arange(60) * 10**8, poses, "poses")
    for i in range(59):
        expected = Slerp(range(60), rotations)(i + 0.3).as_matrix()
        assert np.allclose(track.at(EPOCH_NS + i * 10**8 + 3 * 10**7)[:3, :3], expected, atol=1e-12)
        assert np.array_equal(track.at(EPOCH_NS + i * 10**8), poses[i])


def test_one_nanosecond_counts_at_epoch_times_and_utm_positions():
    track = drive([0, 0.1], speed_mps=1e3)
    assert track.at(EPOCH_NS + 1)[:3, 3] - UTM_M == pytest.approx([1e-6, 0, 0], abs=1e-9)


@pytest.mark.parametrize("rate_hz", [1, 2, 10, 200])
def test_a_lost_sample_is_bridged_and_an_outage_is_named(rate_hz):
    period_s, outage_s = 1 / rate_hz, max(0.5, 4 / rate_hz)
    before = np.delete(np.arange(20), 5) * period_s
    track = drive([*before, *(before + before[-1] + outage_s)])
    assert track.at(EPOCH_NS + round(5e9 * period_s))[0, 3] == pytest.approx(
        UTM_M[0] + 50 * period_s, abs=1e-6
    )
    inside_ns = EPOCH_NS + round((before[-1] + outage_s / 2) * 1e9)
    assert not track.covers(inside_ns)
    with pytest.raises(VoxtideError, match=rf"poses\.txt has a gap of {outage_s:.3f} s"):
        track.at(inside_ns)


def test_a_standing_vehicle_needs_no_poses():
    assert drive([0, 0.1, 0.2, 60], speed_mps=0).covers(EPOCH_NS + 30 * 10**9)
    assert not drive([0, 0.1, 0.2, 60], speed_mps=0.01).covers(EPOCH_NS + 30 * 10**9)


@pytest.mark.parametrize(("offset_ms", "words"), [(-20, "before"), (120, "after")])
def test_ends_are_not_extrapolated(offset_ms, words):
    with pytest.raises(VoxtideError, match=rf"poses\.txt covers .* 0\.020 s {words}"):
        drive([0, 0.1]).at(EPOCH_NS + offset_ms * 10**6)


def test_disorder_and_repeats_are_accepted_but_contradictions_are_not():
    assert drive([0.2, 0, 0.1, 0.1]).at(EPOCH_NS + 15 * 10**7)[0, 3] == UTM_M[0] + 1.5
    with pytest.raises(VoxtideError, match=r"two poses 3\.00 m apart"):
        Trajectory([5, 5], [np.eye(4), make_pose((3, 0, 0))], "tf")


@pytest.mark.parametrize(
    "pose",
    [
        np.diag([1, 1, -1, 1]),
        np.diag([2, 2, 2, 1]),
        make_pose((np.nan, 0, 0)),
        *poses_from_quaternions(np.zeros((1, 3)), np.zeros((1, 4))),
    ],
)
def test_a_pose_that_is_not_rigid_is_refused(pose):
    with pytest.raises(VoxtideError, match=r"The pose at 1\.000 s in tf"):
        Trajectory([0, 10**9], [np.eye(4), pose], "tf")


def test_quaternions_come_back_normalised_even_at_half_turns():
    for xyzw in [*np.eye(4), *Rotation.random(30, random_state=1).as_quat()]:
        (pose,) = poses_from_quaternions(np.zeros((1, 3)), 1.02 * xyzw[None])
        assert abs(quaternion_of(pose) @ xyzw) == pytest.approx(1, abs=1e-12)
