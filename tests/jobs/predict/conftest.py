import pytest

import voxtide as vt


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A training folder, with its export beside the weights."""
    pytest.importorskip("torch")
    from tests.runtime.networks import lively
    from voxtide.learn.checkpoint import save_model

    folder = tmp_path_factory.mktemp("models")
    save_model(lively(live_map=True), folder / "model.safetensors")
    vt.export_model(folder, folder / "model.onnx")
    return folder


@pytest.fixture(scope="session")
def drive():
    return vt.simulate(frames=3, options=vt.SimOptions(lidar="32", azimuth_steps=360))
