import pytest

from voxtide.core.errors import VoxtideError
from voxtide.learn.training.run import train
from voxtide.learn.training.settings import load_config
from voxtide.store.claim import locked


def test_a_folder_that_another_run_holds_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(VoxtideError, match="Another voxtide run"):
        train(load_config("tiny"), tmp_path, overwrite=True)


@pytest.mark.parametrize("name", ["config.toml", "model.safetensors"])
def test_overwrite_spares_a_file_that_is_of_no_run(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(VoxtideError, match="in the way"):
        train(load_config("tiny"), tmp_path, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
