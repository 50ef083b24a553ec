import pytest

from voxtide.jobs.diagnose.finding import finding


def rows(**gains):
    """Return a table with these gains: as given, and then at 0.1 m and 0.2 m of error."""
    return [
        {"motion": motion, "memory": memory, "pose_error_m": error_m, "iou": 40 + gain}
        for motion, each in gains.items()
        for memory, error_m, gain in zip((0, 1, 1, 1), (0, 0, 0.1, 0.2), (0, *each), strict=False)
    ]


@pytest.mark.parametrize(
    ("gains", "words"),
    [
        ({"standing": [3], "moving": [-2]}, "only when standing: suspect the odometry"),
        ({"standing": [0], "moving": [-2]}, "hurts only when moving"),
        ({"standing": [0], "moving": [4]}, "helps only when moving"),
        ({"standing": [0.2], "moving": [-0.2]}, "no difference"),
        ({"standing": [-3], "moving": [-3]}, "even when standing"),
        ({"moving": [-3]}, "A standing stretch would tell"),
        ({"moving": [6, 4, 1]}, "+6.0 when moving. It helps. When moving, 0.2 m of pose error"),
        ({"standing": [6, 5, 4]}, "outlasts 0.2 m"),
    ],
)
def test_the_finding_follows_the_gains(gains, words):
    assert words in finding(rows(**gains), has_memory=True)
