import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import voxtide as vt
from voxtide.cli.app import app
from voxtide.core.errors import VoxtideError
from voxtide.jobs.simulate import simulate_to
from voxtide.jobs.train import choose_config
from voxtide.learn import OccupancyNetwork, load_config, load_model, train
from voxtide.learn.data.cache import write_clip
from voxtide.learn.data.sources import sources_of
from voxtide.learn.training.step import Unrolled

SMALL = {"model.half_width_m": 6.4, "model.image_size": [16, 32], "data.cameras": True}
SMALL |= {"data.clips": 1, "data.frames": 2, "optimisation.batch": 1}
SMALL |= {"optimisation.steps": 2, "optimisation.validations": 1}
LABELS = ("target", "target_top", "moves", "flow_mps", "ray_classes", "pixel_classes")
LIDAR = ("rays_xyz_m", "sweep", "live_map")


def clips_of(config):
    _, clips, val = sources_of(config.model, config.data, print)
    return {source.name: list(source.examples()) for source in (*clips, *val)}


@pytest.fixture(scope="module")
def simulated():
    return clips_of(load_config("tiny", overrides=SMALL))


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    out = tmp_path_factory.mktemp("targets") / "drive"
    options = vt.SimOptions(lidar="16", azimuth_steps=200, cameras="stereo", image_size=(16, 32))
    simulate_to(out, "street", seed=1, frames=10, options=options, half_width_m=2)
    shutil.rmtree(out / "truth")
    return out


def trained(clips, folder, kinds, scrambled=(), **more):
    rng = np.random.default_rng(0)
    for name, examples in clips.items():
        noise = [{k: rng.integers(5, size=e[k].shape) for k in scrambled} for e in examples]
        changed = zip(examples, noise, strict=True)
        write_clip(
            folder / "cache" / name,
            (e | {k: n[k].astype(e[k].dtype) for k in n} for e, n in changed),
        )
    return train(load_config("tiny", None, SMALL | more, kinds), folder)


def are_equal(first, second):
    pairs = zip(first.network.parameters(), second.network.parameters(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU's sums vary from run to run")
@pytest.mark.parametrize(
    ("kinds", "unused", "used"),
    [
        ("rays", (*LABELS, "depth_m", "images"), "rays_xyz_m"),
        ("images", (*LABELS, *LIDAR, "depth_m"), "images"),
    ],
)
def test_nothing_but_the_chosen_targets_reaches_the_weights(
    simulated, tmp_path, kinds, unused, used
):
    plain = trained(simulated, tmp_path / "plain", kinds)
    assert are_equal(plain, trained(simulated, tmp_path / "unused", kinds, unused))
    assert not are_equal(plain, trained(simulated, tmp_path / "used", kinds, [used]))


def test_a_model_gives_no_classes_or_flow_that_it_was_not_taught(simulated, tmp_path):
    done = trained(simulated, tmp_path, "rays", **{"model.flow": True})
    config = load_model(done.model).config
    assert config.class_names == ("others",) and not config.flow
    assert done.scores["miou"] == done.scores["iou"] > 0


def test_labels_and_rendering_mix(simulated, tmp_path):
    trained(simulated, tmp_path, "voxels,rays")
    heading = (tmp_path / "curves.csv").read_text().splitlines()[0].split(",")
    assert {"loss_classes", "loss_rays_passing"} <= set(heading)


def command(drive, out, kinds):
    settings = {k: v for k, v in SMALL.items() if k != "data.cameras"}
    config = choose_config("tiny", None, settings, [drive], kinds)
    for name, examples in clips_of(config).items():
        write_clip(out / "cache" / name, examples)
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    app(["train", str(drive), "--preset=tiny", f"--learn-from={kinds}", f"--out={out}", *flags])
    return load_model(out / "model.safetensors").config, json.loads(
        (out / "scores.json").read_text()
    )


def test_the_command_learns_classes_from_a_plain_log(drive, tmp_path):
    config, scores = command(drive, tmp_path, "rays,masks")
    assert len(config.class_names) == 6
    assert scores["ray_error"] > 0 and scores["photometric_error"] is None


def test_a_log_with_no_lidar_teaches_by_images_and_is_refused_for_rays(drive, tmp_path):
    log = shutil.copytree(drive, tmp_path / "log")
    for folder in ("scans", "labels"):
        shutil.rmtree(log / folder)
    rig = re.sub(r"\[\[lidar]].*?\n\n", "", (log / "rig.toml").read_text(), flags=re.DOTALL)
    (log / "rig.toml").write_text(rig.replace('poses_of = "lidar"', ""))
    config, scores = command(log, tmp_path / "run", "images")
    assert config.cameras and not config.lidar
    assert scores["ray_error"] is None and scores["photometric_error"] > 0
    with pytest.raises(VoxtideError, match="rays"):
        command(log, tmp_path / "other", "rays")


def test_a_changed_log_is_read_anew_but_a_run_inside_it_changes_nothing(drive, tmp_path):
    log = shutil.copytree(drive, tmp_path / "log")
    config = choose_config("tiny", None, {}, [log], "rays")
    data = replace(config.data, cache=str(log / "cache"))

    def name():
        return sources_of(config.model, data, print).train[0].name

    before = name()
    for folder in ("cache", "run"):
        (log / folder).mkdir()
    (log / "cache" / "x").touch(), (log / "run" / "config.toml").touch()
    assert name() == before
    next(log.rglob("poses.txt")).touch()
    assert name() != before


@pytest.mark.parametrize(
    ("kinds", "settings", "message"),
    [
        ("lidar", {}, "Give some of voxels, rays"),
        ("masks", {}, "Nothing teaches"),
        ("voxels", {"data.logs": ["drive"]}, "no voxel labels"),
        ("images", {"optimisation.unroll": 1}, "neighbouring frames"),
        ("images", {"model.cameras": False, "model.lidar": True}, "model.cameras=true"),
        ("rays", {"supervision.renderer": "splatting"}, "what cameras see"),
    ],
)
def test_choices_that_cannot_work_are_refused(kinds, settings, message):
    with pytest.raises(VoxtideError, match=message):
        load_config("tiny", None, settings, kinds)


def test_the_field_cannot_bend_the_depth_that_teaches_it(simulated):
    config = load_config("tiny", None, SMALL, "images")
    network, depths = OccupancyNetwork(config.model), []
    network.register_forward_hook(lambda module, inputs, result: depths.append(result[0].depth))
    example = next(iter(simulated.values()))[0] | {"curr_from_prev": np.eye(4), "dt_s": 0.1}
    batch = {k: torch.tensor(v)[None] for k, v in example.items()}
    batch["curr_from_prev"] = batch["curr_from_prev"].float()
    step = Unrolled(network, config.optimisation, None, config.supervision, config.rendered_arrays)
    terms, _ = step([batch, batch], network.initial_state())
    reached = {
        name: torch.autograd.grad(term, depths[0], retain_graph=True, allow_unused=True)[0]
        for name, term in terms.items()
    }
    assert {k for k, v in reached.items() if v is not None} == {"images_matching", "images_warping"}
