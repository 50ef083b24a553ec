import csv
import math

import numpy as np
import pytest

import voxtide as vt
from voxtide.cli.app import app
from voxtide.core.poses import make_pose
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output

GRID = vt.GridSpec((-16, -6, -1), 0.4, (100, 28, 10))


def drive(folder, xs=(0, 1, 2), times_s=None, wall_m=14.1):
    """Store a level road with a wall across it."""
    meta = Meta(GRID, command="map", log_name="<b>x</b>", credit="A & B", frame_count=len(xs))
    with write_output(folder, meta) as writer:
        for x, time_s in zip(xs, times_s or np.arange(len(xs)) / 10, strict=True):
            state = np.ones(GRID.shape, np.uint8)
            state[..., :2], state[..., 2] = 0, 2
            state[int((wall_m - x + 16) / 0.4), :, 2:] = 2
            writer.append(vt.Occupancy(GRID, state, make_pose((x, 0, 0)), round(time_s * 1e9)))
    return folder


def speeds(source, **options):
    summary = vt.plan_output(source, source.with_name(f"{source.name}-plan"), **options)
    return [row.speed_mps for row in summary.rows]


def stoppable_mps(clear_m):
    return math.sqrt(2.5**2 + 10 * clear_m) - 2.5


def test_the_table_holds_the_speed_that_stops_before_the_wall(tmp_path):
    summary = vt.plan_output(drive(tmp_path / "run"), tmp_path / "plan")
    rows = list(csv.DictReader(summary.limits.read_text().splitlines()))
    for x, row in zip(range(3), rows, strict=True):
        assert (row["reason"], row["driver_mps"]) == ("obstacle", "10.000")
        assert stoppable_mps(9.4 - x) < float(row["speed_mps"]) < stoppable_mps(10.4 - x)
    assert summary.share == pytest.approx(2 / 3)
    assert summary.worst[0].frame == 2
    html = summary.page.read_text()
    assert "A &amp; B" in html
    assert "<b>x" not in html


def test_reversing_stops_the_back_before_the_wall(tmp_path):
    limit_mps = speeds(drive(tmp_path / "run", (0, -1, -2), wall_m=-8.1))[0]
    assert stoppable_mps(6.2) < limit_mps < stoppable_mps(7.2)


@pytest.mark.parametrize("times_s", [(0, 0.1, 0.2, 1.2), (0, 0.1, 0.3, 0.2)])
def test_faults_in_time_lower_the_limit(tmp_path, times_s):
    clean = np.array(speeds(drive(tmp_path / "a", (0, 0, 0, 0))))
    faulty = np.array(speeds(drive(tmp_path / "b", (0, 0, 0, 0), times_s)))
    assert (faulty <= clean).all()
    assert (faulty < clean).sum() == 1


def test_a_given_path_replaces_the_driven_one(tmp_path):
    (tmp_path / "path.csv").write_text("t;Y;X\n0;0;5,0\n1;0;-30,0\n")
    run = drive(tmp_path / "run")
    assert speeds(run, path=tmp_path / "path.csv")[0] > stoppable_mps(13) > speeds(run)[0]


def test_nothing_foreign_is_overwritten(tmp_path):
    run, other, out = drive(tmp_path / "run"), drive(tmp_path / "other"), tmp_path / "plan"
    (tmp_path / "limits.csv").write_text("mine")
    for folder in (run, run / "frames", other, tmp_path):
        with pytest.raises(vt.VoxtideError):
            vt.plan_output(run, folder, overwrite=True)
    assert (tmp_path / "limits.csv").read_text() == "mine"
    first = vt.plan_output(run, out).limits.read_bytes()
    assert vt.plan_output(run, out).limits.read_bytes() == first
    with pytest.raises(vt.VoxtideError, match="--overwrite"):
        vt.plan_output(other, out)


def test_a_log_is_sent_to_map_first(tmp_path):
    with pytest.raises(vt.VoxtideError, match="voxtide map"):
        vt.plan_output(tmp_path, tmp_path / "plan")


def test_a_short_vehicle_needs_only_its_length(tmp_path):
    run, out = drive(tmp_path / "run"), tmp_path / "plan"
    app(["plan", str(run), "--out", str(out), "--length", "1"])
    first = next(csv.DictReader((out / "limits.csv").read_text().splitlines()))
    assert stoppable_mps(12.3) < float(first["speed_mps"]) < stoppable_mps(13.3)  # 0.8 m of front


def test_another_library_reads_the_wall_from_the_costmaps(tmp_path):
    read_ros2_messages = pytest.importorskip("mcap_ros2.reader").read_ros2_messages
    run, bag = drive(tmp_path / "run"), tmp_path / "plan/costmaps.mcap"
    vt.plan_output(run, bag.parent, mcap=True)
    maps = [message.ros_msg for message in read_ros2_messages(bag, topics=["/map"])]
    assert [each.header.stamp.nanosec for each in maps] == [0, 10**8, 2 * 10**8]
    for each in maps:
        info = each.info
        cells = np.reshape(each.data, (info.height, info.width))
        rows, columns = np.nonzero(cells == 100)
        assert len(set(rows)) == info.height
        xs_m = info.origin.position.x + (columns + 0.5) * info.resolution
        np.testing.assert_allclose(xs_m, 14.1, atol=0.21)
        assert (cells[:, : columns.min() - 10] == 0).all()
    vt.plan_output(run, bag.parent)
    assert not bag.exists()
