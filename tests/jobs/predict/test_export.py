import subprocess
import sys

import numpy as np
import pytest

import voxtide as vt
from voxtide.jobs.models import open_engine
from voxtide.runtime.agreement import disagreement, made_up_stream

torch, onnx = pytest.importorskip("torch"), pytest.importorskip("onnx")
lively = pytest.importorskip("tests.runtime.networks").lively


def assert_agrees_over_fifty_frames(original, path):
    engines = open_engine(original), open_engine(path)
    stream = list(made_up_stream(engines[0].config, 50))
    stream[20]["dt_s"] = np.array(-1, "f4")
    for inputs in stream:
        expected, found = (engine(inputs) for engine in engines)
        assert disagreement(expected, found) < 1e-3
    assert np.abs(expected["probability"] - found["probability"]).max() < 1e-3
    assert found["probability"].std() > 0.05 and found["state"].std() > 0
    if engines[0].config.memory:  # so the agreement is not that of two amnesiacs
        assert disagreement(found, open_engine(path)(inputs | {"dt_s": stream[0]["dt_s"]})) > 0.5


def test_a_lidar_model_agrees_with_pytorch_over_fifty_frames(models):
    assert_agrees_over_fifty_frames(models, models / "model.onnx")


@pytest.mark.parametrize("fused", [True, False])
def test_so_do_a_fused_model_and_one_of_cameras_alone_with_no_memory(fused, tmp_path):
    network = lively(cameras=True, lidar=fused, memory=fused, image_size=(32, 48))
    assert_agrees_over_fifty_frames(network, vt.export_model(network, tmp_path / "m.onnx").path)


def test_the_file_is_standard_whole_and_free_of_local_paths(models):
    content = (models / "model.onnx").read_bytes()
    graph = onnx.load_from_string(content).graph
    assert {node.domain for node in graph.node} == {""}
    assert not any(tensor.external_data for tensor in graph.initializer)
    names = {"sweep", "live_map", "curr_from_prev", "dt_s", "memory"}
    assert {port.name for port in graph.input} == names
    assert not any(text in content for text in (b'.py"', b"site-packages", b"stack_trace"))


def test_it_runs_without_importing_pytorch(models):
    program = (
        "import sys, voxtide as vt, numpy as np;"
        "vt.Predictor(sys.argv[1]).update(vt.Frame(0, np.eye(4), ()));"
        "assert not {'torch', 'onnx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, models / "model.onnx"], check=True)


def test_an_export_that_differs_is_not_written(models, tmp_path, monkeypatch):
    other = (models / "model.onnx").read_bytes()
    monkeypatch.setattr("voxtide.learn.export.to_onnx", lambda *_: other)
    with pytest.raises(vt.VoxtideError, match="differs from PyTorch"):
        vt.export_model(lively(seed=1, live_map=True), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_a_file_is_not_replaced_unasked(models):
    with pytest.raises(vt.VoxtideError, match="--overwrite"):
        vt.export_model(models, models / "model.onnx")


def test_wrong_files_are_named_with_their_fault(models, tmp_path):
    content = (models / "model.onnx").read_bytes()
    foreign = onnx.load_from_string(content)
    foreign.ClearField("metadata_props")
    files = {
        "cut.onnx": (content[:999], "damaged"),
        "empty.onnx": (b"", "damaged"),
        "foreign.onnx": (foreign.SerializeToString(), "not a voxtide model"),
        "edited.onnx": (content.replace(b'"half_width_m":6', b'"half_width_m":8'), "do not fit"),
        "renamed.safetensors": (content, "safetensors"),
        "pickled.pt": (b"", "not a kind of model"),
    }
    for name, (held, cause) in files.items():
        (tmp_path / name).write_bytes(held)
        with pytest.raises(vt.VoxtideError, match=f"{name}.*{cause}"):
            vt.Predictor(tmp_path / name)
    with pytest.raises(vt.VoxtideError, match="no model at"):
        vt.Predictor(tmp_path)
