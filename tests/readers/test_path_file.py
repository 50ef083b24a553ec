import pytest

from voxtide.core.errors import VoxtideError
from voxtide.readers.path_file import read_path


@pytest.mark.parametrize("text", ["1 2\n3.5 4", "Route 7\r\nY;X\r\n2;1\r\n\r\n4;3,5\r\n"])
def test_a_path_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "path").write_text(text)
    assert read_path(tmp_path / "path").tolist() == [[1, 2], [3.5, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x,y\nn/a,0\n1,2\n3,4", "damaged row"), ("0 1 2\n1 3 4", "header"), ("1 2", "0 m long")],
)
def test_a_doubtful_path_is_refused(tmp_path, text, cause):
    (tmp_path / "path").write_text(text)
    with pytest.raises(VoxtideError, match=cause):
        read_path(tmp_path / "path")
