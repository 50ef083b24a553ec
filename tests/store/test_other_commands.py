import pytest

import voxtide as vt


def test_a_map_does_not_replace_a_plan_unasked(tmp_path):
    log = vt.simulate(frames=2, options=vt.SimOptions(lidar="16", azimuth_steps=200))
    options = vt.MapOptions(half_width_m=8)
    vt.map_log(log, tmp_path / "map", options, check=False)
    vt.plan_output(tmp_path / "map", tmp_path / "plan")
    with pytest.raises(vt.VoxtideError, match="result of voxtide plan"):
        vt.map_log(log, tmp_path / "plan", options, check=False)
    assert (tmp_path / "plan" / "limits.csv").exists()
