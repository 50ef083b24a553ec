import numpy as np
import pytest

import voxtide as vt
from voxtide.jobs.models import open_engine
from voxtide.runtime.agreement import disagreement, made_up_stream

torch = pytest.importorskip("torch")
lively = pytest.importorskip("tests.runtime.networks").lively
HORIZONS_S = (0.1, 0.2)


@pytest.fixture(scope="module")
def network():
    """Its fresh heads would give zeros, whatever they were told."""
    network = lively(flow=True, horizons_s=HORIZONS_S, modes=2, plan=True)
    for name, weights in network.named_parameters():
        if name.startswith(("flow", "futures")):
            weights += 0.1 * torch.randn_like(weights)
    network.futures.source.bias += 2  # so that some columns hold movers
    return network


def test_flow_modes_and_a_plan_agree_with_pytorch_over_fifty_frames(network, tmp_path):
    engines = open_engine(network), open_engine(vt.export_model(network, tmp_path / "m.onnx").path)
    for inputs in made_up_stream(network.config, 50):
        expected, found = (engine(inputs) for engine in engines)
        assert disagreement(expected, found) < 1e-3
    for name in ("velocity", "future", "mode_probability"):
        assert np.abs(expected[name] - found[name]).max() < 1e-3 < found[name].std()
    assert np.abs(found["future"][1] - found["future"][2]).max() > 0.01


def test_the_logs_own_poses_are_the_plan_only_when_asked(network, drive, tmp_path):
    later_m = (np.linalg.inv(drive.ego_pose(1)) @ drive.ego_pose(2))[:2, 3]  # the log ends there
    found = []
    for name, plan_xy_m in (("free", None), ("planned", [later_m, (np.nan, np.nan)])):
        vt.predict_log(drive, tmp_path / name, network, plan_from_log=plan_xy_m is not None)
        (predictor := vt.Predictor(network, log=drive)).update(drive[0])
        live = predictor.update(drive[1], plan_xy_m)
        stored = vt.open_output(tmp_path / name)[1]
        assert stored.forecast.horizons_s == pytest.approx(HORIZONS_S)
        assert np.allclose(stored.forecast.marginal, live.forecast.marginal, atol=1e-6)
        assert np.allclose(stored.forecast.mode_probabilities, live.forecast.mode_probabilities)
        found.append(stored.forecast.mode_probabilities)
    assert not np.allclose(*found)
    with pytest.raises(vt.VoxtideError, match="plan_from_log"):
        vt.predict_log(drive, tmp_path / "free", network, plan_from_log=True)
    with pytest.raises(vt.VoxtideError, match="takes no plan"):
        vt.predict_log(drive, tmp_path / "other", lively(), plan_from_log=True)
