import pytest

from voxtide.core.errors import VoxtideError
from voxtide.readers.class_set import read_class_set

TEXT = (
    'ground = ["deck"]\n[classes]\ndeck = ["ramp"]\nvehicle = ["car", "truck"]\nrest = "static"\n'
)


@pytest.mark.parametrize(
    "text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n\r\n"), TEXT.replace("classes", "Classes")]
)
def test_classes_keep_their_order_however_the_file_is_saved(tmp_path, text):
    (path := tmp_path / "set.toml").write_bytes(text.encode())
    chosen = read_class_set(path)
    assert list(chosen.takes) == ["deck", "vehicle", "rest"]
    assert chosen.ids() == {"ramp": 0, "car": 1, "truck": 1, "static": 2}
    assert list(map(chosen.is_ground, chosen.takes)) == [True, False, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table of classes"),
        ("[classes]", "no classes"),
        ("car, truck", "not TOML"),
        ('grund = ["a"]\n[classes]\na = []', "'grund' is not a key"),
        ('ground = ["b"]\n[classes]\na = []', "'b' is ground, but has no such class"),
        ('[classes]\na = []\nground = ["a"]', "above"),
        ("[classes]\na = [1]", "list of names"),
        ('[classes]\na = "car, van"', "list of names"),
        ("[classes]\nvehicle.car = []", "in quotes"),
        ("[classes]\ncar = []\nCar = []", "twice"),
        ('[classes]\na = ["car"]\nb = ["CAR"]', "both 'a' and 'b'"),
    ],
)
def test_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    (path := tmp_path / "set.toml").write_text(text)
    with pytest.raises(VoxtideError, match=f"set.toml.*{cause}"):
        read_class_set(path)
