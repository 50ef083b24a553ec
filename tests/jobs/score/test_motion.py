import json
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

import voxtide as vt
from tests.planning.worlds import World
from voxtide.core.forecast import Forecast
from voxtide.core.poses import make_pose
from voxtide.metrics.later import seen_from
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output
from voxtide.view.report import terminal

GRID = vt.GridSpec((-8.0, -6.0, -1.0), 0.4, (60, 30, 8))


def car(time_s, ego_s):
    """The ego drives at 0.8 m/s, and a car at 2.4 m/s. It floats, so it shares no road voxel."""
    x_m = 2.4 * time_s - 0.8 * ego_s
    return World(GRID).solid((x_m, x_m + 1.6), (2, 3.6), 1.4, 0.3, flow_mps=(2.4, 0))


def truth(time_s):
    pose = make_pose((0.8 * time_s, 0, 0))
    now = car(time_s, time_s).occupancy()
    return replace(now, world_from_grid=pose, timestamp_ns=round(time_s * 1e9))


def foreseen(time_s):
    """The likelier mode has the car stop, and the other is right."""
    ways = [[car(time_s + k * h, time_s).state[:, :, 4] == 2 for h in (1, 2)] for k in (0, 1)]
    modes, span = np.float32(ways), np.full((2, *GRID.shape[:2], 2), [3, 6])
    forecast = Forecast([1, 2], 0.7 * modes[0] + 0.3 * modes[1], span, modes, [0.7, 0.3])
    return replace(truth(time_s), forecast=forecast)


def folder(path, make):
    with write_output(path, Meta(GRID, frame_count=7)) as writer:
        for time_s in np.arange(7) / 2:
            writer.append(make(time_s))
    return path


@pytest.fixture(scope="module")
def true(tmp_path_factory):
    return folder(tmp_path_factory.mktemp("truth"), truth)


def test_flow_alone_is_advected_and_set_beside_the_baseline(true, tmp_path):
    slow = folder(tmp_path, lambda t: replace(truth(t), flow_mps=truth(t).flow_mps / 2))
    result = vt.score(true, true, compare=slow, require="flow.movers_error_mps<0.1")
    motion, other = result["motion"], result["comparison"]["motion"]
    assert motion["frames"] == [4, 2, 0] and result["requirements"][0]["passed"]
    assert list(motion["futures"]) == ["baseline", "advected"]
    assert motion["futures"]["advected"]["movers"] == [100, 100, None]
    assert motion["futures"]["baseline"]["movers"] == [0, 0, None]
    assert motion["futures"]["baseline"]["static"] == [100, 100, None]
    assert other["futures"]["advected"]["movers"][0] == pytest.approx(100 / 7)  # 1 of 4 + 4 - 1
    assert list(other["flow"].values()) == pytest.approx([1.2, 2.4, 0])


def test_a_forecast_is_scored_in_the_json_the_console_and_the_page(true, tmp_path):
    result = vt.score(folder(tmp_path / "p", foreseen), true, out=tmp_path / "r.html")
    rows = json.loads(json.dumps(result, allow_nan=False))["motion"]["futures"]
    assert list(rows) == ["baseline", "advected", "marginal", "likeliest", "best_of_k"]
    assert [row["movers"][1] for row in rows.values()] == [0, 100, 50, 0, 100]
    with (console := Console()).capture() as printed:
        console.print(terminal(result))
    assert all("Best of K" in text for text in (printed.get(), (tmp_path / "r.html").read_text()))


def test_a_prediction_with_neither_reads_no_later_frame(true, tmp_path, monkeypatch):
    monkeypatch.delattr("voxtide.jobs.score.motion.seen_from")
    plain = folder(tmp_path, lambda t: replace(truth(t), flow_mps=None))
    result = vt.score(plain, true, require="flow.static_error_mps<1")
    assert result["motion"] is None and not result["requirements"][0]["passed"]


def test_a_height_that_drifts_in_the_poses_moves_no_surface(tmp_path):
    def drifting(time_s):
        return replace(truth(time_s), world_from_grid=make_pose((0.8 * time_s, 0, 0.3 * time_s)))

    rows = vt.score(folder(tmp_path, drifting), tmp_path)["motion"]["futures"]
    assert rows["advected"]["iou"] == [100, 100, None]


def test_a_turned_ego_loses_no_pole_and_turns_its_flow():
    world = World(GRID).solid((2, 2.4), (0, 0.4), 1.4, 0.3, flow_mps=(1, 0))
    for yaw_rad in np.linspace(-1.5, 1.5, 13):
        later = replace(world.occupancy(), world_from_grid=make_pose((1.1, 0, 0), yaw_rad=yaw_rad))
        seen, way = seen_from(later, np.eye(4)), np.exp(1j * yaw_rad)
        place_m = 1.1 + (2.2 + 0.2j) * way
        cell = tuple(GRID.locate([[place_m.real, place_m.imag, 0.8]])[0][0])
        assert seen.state[cell] == 2 and (seen.state[:, :, 4] == 2).sum() == 1
        assert seen.flow_mps[cell] == pytest.approx([way.real, way.imag], abs=1e-6)
        assert not seen.state[0, 0].any()  # it lay outside the later grid
