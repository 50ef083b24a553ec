"""The mapper's flow, against the simulator's truth."""

import json
from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt

GRID = vt.GridSpec.around_ego(0.4, half_width_m=30)
OCCUPIED = vt.State.OCCUPIED


@pytest.fixture(scope="module")
def log():
    return vt.simulate("street", frames=12, options=vt.SimOptions(azimuth_steps=700))


@pytest.fixture(scope="module")
def frames(log):
    return list(log)


def mapped(frames, flow=True):
    mapper = vt.Mapper(0.4, flow=flow, threads=1)
    for frame in frames:
        mapper.update(frame)
    return mapper


def read(mapper, frame):
    return mapper.occupancy(GRID, frame.world_from_ego)


@pytest.fixture(scope="module")
def last(frames):
    return read(mapped(frames), frames[-1])


def test_movers_have_their_true_velocity_and_scenery_stands(log, last):
    truth = log.truth(len(log) - 1, GRID)
    both = (last.state == OCCUPIED) & (truth.state == OCCUPIED)
    true, found = truth.flow_mps[both][:, :2], last.flow_mps[both]
    moves, tracked = np.hypot(*true.T) > 0.5, last.instance[both] > 0
    assert (moves & tracked).sum() > 0.5 * moves.sum() > 10
    errors, speeds = (np.hypot(*flows[moves & tracked].T) for flows in (found - true, true))
    assert errors.mean() < 0.4 * speeds.mean()
    assert (found[~true.any(axis=1)] == 0).all(axis=1).mean() > 0.85
    assert (found[moves] == 0).all(axis=1).mean() < 0.15


def test_flow_changes_no_state_and_is_off_by_default(frames, last):
    plain = read(mapped(frames, flow=False), frames[-1])
    assert plain.flow_mps is None
    assert plain.instance is None
    np.testing.assert_array_equal(plain.state, last.state)
    assert np.isnan(last.flow_mps[last.state != OCCUPIED]).all()


def test_what_is_seen_for_the_first_time_is_not_known_to_stand(frames):
    first = read(mapped(frames[:1]), frames[0])
    raised = (first.top_m > 0.7) & (first.top_m < 2)
    assert np.isnan(first.flow_mps[raised]).mean() > 0.97


def test_sweeps_of_one_instant_are_one_scan_even_far_from_the_origin(frames, last):
    whole, halves = (vt.Mapper(0.4, flow=True, threads=1) for _ in range(2))
    shift = np.array([4e5, 5e6, 0])
    for frame in frames:
        sweep = frame.sweeps[0]
        points = sweep.points_world()[slice(None) if sweep.on_body is None else ~sweep.on_body]
        whole.insert(points + shift, sweep.origin_world() + shift, frame.timestamp_ns)
        for half in np.array_split(points + shift, 2):
            halves.insert(half, sweep.origin_world() + shift, frame.timestamp_ns)
    pose = frames[-1].world_from_ego.copy()
    pose[:3, 3] += shift
    one, two = whole.occupancy(GRID, pose), halves.occupancy(GRID, pose)
    moving = one.instance > 0
    assert (last.instance[moving] > 0).mean() > 0.7
    assert (np.hypot(*(one.flow_mps - two.flow_mps)[moving].T) < 0.3).mean() > 0.8


def test_late_repeated_and_empty_sweeps_disturb_no_track(frames, last):
    mapper = mapped(frames[:8])
    read(mapper, frames[7])
    mapper.update(frames[7])
    mapper.update(frames[3])
    mapper.update(replace(frames[7], sweeps=(), timestamp_ns=frames[7].timestamp_ns + 50_000_000))
    assert not (np.abs(read(mapper, frames[7]).flow_mps) > 0).any()
    for frame in frames[8:]:
        mapper.update(frame)
    found, moving = read(mapper, frames[-1]), last.instance > 0
    np.testing.assert_array_equal(found.flow_mps[moving], last.flow_mps[moving])


def test_tracking_resumes_after_the_clock_is_reset(frames):
    before = [replace(frame, timestamp_ns=frame.timestamp_ns + 10**12) for frame in frames[:2]]
    empty = [
        replace(frames[0], sweeps=(), timestamp_ns=frames[0].timestamp_ns - n)
        for n in range(10, 0, -1)
    ]
    assert read(mapped(before + empty + frames), frames[-1]).instance.any()


def test_a_map_records_flow_only_if_it_has_it(log, tmp_path):
    for flow in (False, True):
        out = tmp_path / str(flow)
        vt.map_log(log[:2], out, vt.MapOptions(half_width_m=10, flow=flow), check=False)
        assert ("flow" in json.loads((out / "meta.json").read_text())["options"]) == flow
        assert (vt.open_output(out)[1].flow_mps is not None) == flow
