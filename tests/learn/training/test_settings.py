import subprocess
import sys

import pytest

from voxtide.core.errors import VoxtideError
from voxtide.learn.training.settings import load_config, parse_overrides, preset_names


@pytest.mark.parametrize("preset", preset_names())
def test_a_preset_changes_the_defaults(preset):
    assert load_config(preset) != load_config()


def test_overrides_go_over_a_file_which_goes_over_a_preset(tmp_path):
    path = tmp_path / "run.toml"
    path.write_bytes(b"\xef\xbb\xbf[data]\r\nclips = 7\r\nframes = 9\r\n")
    texts = ["data.frames=3", "model.memory=False", "model.widths=[4, 8]", "data.cache=2027"]
    config = load_config("tiny", path, parse_overrides([*texts, "model.class_names=a, 7"]))
    assert (config.data.val_clips, config.data.clips, config.data.frames) == (1, 7, 3)
    assert (config.model.memory, config.model.widths) == (False, (4, 8))
    assert (config.data.cache, config.model.class_names) == ("2027", ("a", "7"))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("steps=3", "Did you mean optimisation.steps"),
        ("optimization.learningrate=1", "Did you mean optimisation.learning_rate"),
        ("optimisation.batch=0", "optimisation.batch is wrong"),
        ("optimisation.learning_rate=nan", "optimisation.learning_rate is wrong"),
        ("model.memory=maybe", "model.memory is wrong"),
        ("model.lidar=false", "no input"),
        ("model.voxel_size_m=0", "voxel size"),
        ("data.held_out_debris=piano", "mattress"),
        ("data.clips", "has no value"),
    ],
)
def test_a_wrong_setting_is_named(setting, message):
    with pytest.raises(VoxtideError, match=message):
        load_config(overrides=parse_overrides([setting]))


def test_configs_and_the_making_of_examples_need_no_pytorch():
    program = (
        "import sys; sys.modules['torch'] = None; "
        "from voxtide.learn import load_config, prepare; load_config('nuscenes')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
