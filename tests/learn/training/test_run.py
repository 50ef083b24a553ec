import csv
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn

from voxtide.cli.app import app
from voxtide.core.errors import VoxtideError
from voxtide.learn import (
    OccupancyDataset,
    OccupancyNetwork,
    load_config,
    load_model,
    prepare,
    train,
)
from voxtide.learn.checkpoint import load_tensors
from voxtide.learn.training.config import OptimisationConfig
from voxtide.learn.training.step import Unrolled, learning_rate

ENV = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
KILLED = """
import os, signal, sys
from voxtide.learn import load_config, train
train(load_config(file=sys.argv[1]), sys.argv[2],
      tell=lambda line: "held-out" in line and os.kill(os.getpid(), signal.SIGKILL))
"""
TWO = """
import os, sys, torch
from voxtide.learn import load_config, train
from voxtide.learn.checkpoint import save_model
config, out = load_config(file=sys.argv[1], overrides={"optimisation.steps": 4}), sys.argv[2]

def trunk(calls=10**6):
    torch.manual_seed(0)
    module, left = torch.nn.Dropout(0.1), iter(range(calls))
    module.register_forward_hook(lambda *_: [next(left)] and None)
    return module

whole = train(config, f"{out}/whole", trunk=trunk())
try:
    train(config, f"{out}/broken", trunk=trunk(6 + 4 * (os.environ["RANK"] == "0")))
except StopIteration:
    resumed = train(config, f"{out}/broken", trunk=trunk())
save_model(whole.network, f"{out}/whole{os.environ['RANK']}")
save_model(resumed.network, f"{out}/resumed{os.environ['RANK']}")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The tiny preset, trained to its end on one thread."""
    folder, threads = tmp_path_factory.mktemp("training"), torch.get_num_threads()
    torch.set_num_threads(1)
    config = load_config("tiny", overrides={"data.cache": str(folder / "cache"), "data.workers": 1})
    yield config, train(config, folder / "run")
    torch.set_num_threads(threads)


def short(config, **changes):
    changes = {"steps": 2, "validations": 1} | changes
    return replace(config, optimisation=replace(config.optimisation, **changes))


def curves(folder):
    return list(csv.DictReader((folder / "curves.csv").read_text().splitlines()))


def test_the_loss_falls_and_the_saved_model_gets_the_reported_score(run):
    config, done = run
    rows = curves(done.model.parent)
    assert float(rows[-1]["loss"]) < 0.8 * float(rows[0]["loss"])
    network, hits, union = load_model(done.model), 0, 0
    state = network.initial_state()
    for example in OccupancyDataset(prepare(config.model, config.data).val, config.model):
        batch = {name: tensor[None] for name, tensor in example.items()}
        outputs, state = network(batch, state)
        scored = batch["target"] != 255
        said, true = (
            (network.decode(outputs, batch).state == 2)[scored],
            batch["target"][scored] > 0,
        )
        hits, union = hits + int((said & true).sum()), union + int((said | true).sum())
    assert hits and done.scores["iou"] == pytest.approx(100 * hits / union, abs=0.2)
    assert (
        network.config
        == config.model
        == load_config(file=done.model.with_name("config.toml")).model
    )
    assert '"half_life_s":2.0' in load_tensors(done.model)[1]["voxtide_config"]  # a default
    assert done.page.read_text().count("data:image/png") == 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU's sums vary from run to run")
def test_a_killed_run_carries_on_to_the_same_weights_moments_and_state(run, tmp_path):
    config, done = run
    command = [sys.executable, "-c", KILLED, done.model.with_name("config.toml"), tmp_path]
    assert subprocess.run(command, env=ENV).returncode == -signal.SIGKILL
    assert load_model(tmp_path / "model.safetensors").config == config.model
    lines = []
    train(config, tmp_path, tell=lines.append)
    assert lines[0].endswith("from step 10.")
    whole, resumed = (
        load_tensors(f / "resume.safetensors")[0] for f in (done.model.parent, tmp_path)
    )
    assert whole["state"].any()
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


@pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named lo")
def test_two_processes_agree_on_the_weights_and_resume_exactly(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    (script := tmp_path / "two.py").write_text(TWO)
    flags = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    arguments = script, run[1].model.with_name("config.toml"), tmp_path
    command = [sys.executable, "-m", "torch.distributed.run", *flags, *arguments]
    subprocess.run(command, env=ENV, check=True, timeout=300)
    first, second, resumed = (
        load_tensors(tmp_path / n)[0] for n in ("whole0", "whole1", "resumed0")
    )
    torch.testing.assert_close(resumed, first, rtol=0, atol=0)
    assert torch.equal(first["lidar.mix.weight"], second["lidar.mix.weight"])
    streams = load_tensors(tmp_path / "whole" / "resume.safetensors")[0]["state"]
    assert len(streams) == 4 and not torch.equal(streams[:2], streams[2:])


def test_another_run_or_a_strangers_model_is_not_overwritten(run, tmp_path):
    config, done = run
    with pytest.raises(VoxtideError, match="seed is 0, not 1"):
        train(replace(config, seed=1), done.model.parent)
    (tmp_path / "model.safetensors").write_text("precious")
    with pytest.raises(VoxtideError, match="--overwrite"):
        train(config, tmp_path)
    assert (tmp_path / "model.safetensors").read_text() == "precious"


def test_an_own_trunk_is_trained_saved_and_loaded(run, tmp_path):
    trunk = nn.Conv2d(8, 8, 3, padding=1)
    before = trunk.weight.detach().clone()
    done = train(short(run[0], precision="bf16"), tmp_path, trunk=trunk)
    loaded = load_model(done.model, nn.Conv2d(8, 8, 3, padding=1))
    assert torch.equal(loaded.trunk.weight, trunk.weight.cpu())
    assert not torch.equal(loaded.trunk.weight, before)
    with pytest.raises(VoxtideError, match="trunk"):
        load_model(done.model)


def test_an_own_network_trains_by_the_clock_to_the_schedules_end(run, tmp_path):
    network = OccupancyNetwork(replace(run[0].model, memory=False))
    done = train(short(run[0], minutes=0.002, warmup_steps=0), tmp_path, network=network)
    assert done.network is network and done.seconds >= 0.12
    assert float(curves(tmp_path)[-1]["learning_rate"]) == pytest.approx(1e-4)
    assert not load_model(done.model).config.memory


def test_a_run_that_diverges_says_so_and_saves_nothing_broken(run, tmp_path):
    network = OccupancyNetwork(run[0].model)
    nn.init.constant_(network.place.weight, torch.nan)
    with pytest.raises(VoxtideError, match="loss is nan"):
        train(short(run[0], save_every_s=0), tmp_path, network=network)
    assert not (tmp_path / "model.safetensors").exists()


def test_the_command_fine_tunes_from_a_models_weights_and_config(run, tmp_path, capsys):
    config, done = run
    flags = f"--from {done.model} --out {tmp_path} --cache {config.data.cache} --steps 2"
    settings = "data.clips=9", "data.frames=4", "data.val_clips=1", "data.prepare_minutes=1e-6"
    app(["train", *flags.split(), *(f"--set={setting}" for setting in settings)])
    printed = capsys.readouterr()
    assert "8 frames of 2 clips" in printed.err and "Trained for 2 steps" in printed.out
    tuned = load_model(tmp_path / "model.safetensors")
    assert tuned.config == config.model
    change = tuned.lidar.mix.weight - done.network.lidar.mix.weight.cpu()
    assert 0 < change.abs().max() < 1e-3


def test_gradients_flow_back_through_the_carried_state(run):
    config, done = run
    dataset = OccupancyDataset(prepare(config.model, config.data).train, config.model)
    frames = [{name: tensor[None] for name, tensor in dataset[i].items()} for i in (0, 1)]
    network, states = load_model(done.model), []
    network.register_forward_hook(lambda module, inputs, result: states.append(result[1]))
    terms, _ = Unrolled(network, config.optimisation, None)(frames, network.initial_state())
    assert torch.autograd.grad(terms["classes"], states[0])[0].any()


def test_the_rate_warms_up_and_then_follows_a_cosine():
    plan = OptimisationConfig(learning_rate=1, warmup_steps=3)
    rates = [learning_rate(plan, *at) for at in ((0, 0), (3, 0), (50, 0.5), (100, 1))]
    assert rates == pytest.approx([0.25, 1, 0.505, 0.01])
