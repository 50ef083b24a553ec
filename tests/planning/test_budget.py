import json
import subprocess
import sys

import numpy as np
import pytest

import voxtide as vt
from voxtide.cli.budget import budget_command
from voxtide.core.vehicle import margin_for


@pytest.mark.parametrize(
    ("size_m", "voxels", "logits"),
    [
        (0.8, "80,000", "2.6 MB"),
        (0.4, "640,000", "20.5 MB"),
        (0.2, "5,120,000", "164 MB"),
        (0.1, "40,960,000", "1.3 GB"),
    ],
)
def test_the_usual_grids_cost_what_is_known(size_m, voxels, logits, capsys):
    budget_command(voxel_size_m=size_m)
    printed = capsys.readouterr().out
    assert f" {voxels} (" in printed
    assert f" {logits} a frame, for 16" in printed


def test_the_budget_is_that_of_the_mappers_own_grid():
    grid, mapper = vt.GridSpec.around_ego(0.3, half_width_m=7, height_m=4), vt.Mapper(0.3, 10)
    occupancy, budget = (
        mapper.occupancy(grid, np.eye(4)),
        vt.budget(0.3, half_width_m=7, height_m=4),
    )
    assert budget.shape == grid.shape
    assert budget.occupancy_bytes == occupancy.state.nbytes + occupancy.top_m.nbytes


@pytest.mark.parametrize(
    ("object_m", "margin_m", "expected"),
    [(0.6, 0.5, (0.3, "object")), (0.6, 0.2, (0.28, "margin")), (None, None, (None, None))],
)
def test_the_tighter_bound_sets_the_voxel_size(object_m, margin_m, expected):
    budget = vt.budget(smallest_object_m=object_m, margin_m=margin_m)
    assert (budget.recommended_voxel_size_m, budget.bound_by) == expected


@pytest.mark.parametrize("margin_m", [0.05, 0.4 / 2**0.5, 1.0])
def test_the_planner_accepts_the_margin_at_the_recommended_size(margin_m):
    assert margin_for(vt.budget(margin_m=margin_m).voxel_size_m, margin_m) == margin_m


@pytest.mark.parametrize("name", ["voxel_size_m", "height_m", "classes", "margin_m"])
@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_senseless_number_is_refused(name, value):
    with pytest.raises(vt.VoxtideError, match=name.split("_")[0]):
        vt.budget(**{name: value})


def test_the_command_prints_json_without_loading_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "voxtide", "budget", "--json"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(run.stdout)["shape"] == [200, 200, 16]
    assert "numpy" not in run.stderr
