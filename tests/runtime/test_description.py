import pytest

import voxtide as vt
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import decode_config, encode_config


def test_a_config_comes_back_as_it_was():
    config = ModelConfig(cameras=True, widths=(8, 16), class_names=("a", "é"))
    assert decode_config(encode_config(config), "m") == config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no config"),
        ("{", "cannot be used"),
        ('{"lidar": false}', "no input"),
        ('{"widths": []}', "widths"),
        ('{"class_names": ["a", "a"]}', "class_names"),
        ('{"half_life_s": 0}', "half_life_s"),
        ('{"half_width_m": 1e6}', "grid"),
    ],
)
def test_a_bad_config_names_its_file_and_cause(text, cause):
    with pytest.raises(vt.VoxtideError, match=f"m.onnx .*{cause}"):
        decode_config(text, "m.onnx")
