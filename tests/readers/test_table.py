import pytest

from voxtide import VoxtideError
from voxtide.readers.stamps import Stamps
from voxtide.readers.table import read_table


def table(tmp_path, text):
    (tmp_path / "t.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / "t.txt")


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2\n3 4e1",
        "1.5,-2,\r\n3,40,\r\n",
        "\ufeff1.5;-2\r3;40\r",
        "1,5;-2\n3;40\n;\n",
        '"1.5"\t"-2"\n\n  3 \t 40  \n\n',
        "Run 7 of 2024\n\nx,y\n1.5, -2\n3, 40\n",
        "Run 7\nx y\n1.5 -2\n3 40\n",
        "# Run 7\n1.5 -2\n3 40\n",
        "2024-05-01 12:00\n1.5 -2\n3 40\n",
        "# x y\n1.5 -2 # first\n# gap\n3 40\n",
        "# M\u00fcnchen\n1.5 -2\n3 40".encode("cp1252"),
    ],
)
def test_numbers_are_the_same_however_they_were_saved(tmp_path, text):
    assert table(tmp_path, text).values.tolist() == [[1.5, -2], [3, 40]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n\n3\n", "line 3 has 1 numbers but line 1 has 2"),
        ("1 2\n3 x\n", "line 2: 'x' is not"),
        ("1 2 O\n3 4 5\n", "line 1: 'O' is not"),
        ("0.0s\n0.1\n", "line 1: '0.0s' is not"),
        ("1 2\nnan 4\n", "line 2: 'nan' is not"),
        ("1 2\n#REF!,4\n", "line 2: '#REF!' is not"),
        ("x,y\nn/a,0\n1,2\n", "line 2: 'n/a 0' may be a title or a damaged row"),
        ("1,2,#REF!,#REF!\n1,2,3,4\n", "line 1: .* damaged row"),
        ("O.0\n0.1\n", "line 1: .* damaged row"),
        ("1 2\n3 1e300\n", "line 2: 1e300 is too large"),
        ("x y\n", "no rows"),
        ("1 2".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_table_names_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(VoxtideError, match=rf"t\.txt.*{message}"):
        table(tmp_path, text).numbers([0, -1])


def test_epoch_times_keep_their_nanoseconds(tmp_path):
    cells = table(tmp_path, "1700000000.000000001\n1.700000000123456789e9").column(0)
    times_ns = Stamps(cells, str).times_ns()
    assert times_ns.tolist() == [1_700_000_000_000_000_001, 1_700_000_000_123_456_789]
