import json
import tracemalloc

import numpy as np
import pytest

from voxtide.core.errors import VoxtideError
from voxtide.readers.nuscenes import rows
from voxtide.readers.nuscenes.records import Scene

LAYOUTS = {
    "compact": lambda table: json.dumps(table, separators=(",", ":")),
    "indented": lambda table: json.dumps(table, indent=0),
    "windows": lambda table: "\ufeff " + json.dumps(table, indent="\t").replace("\n", "\r\n"),
    "sorted and unescaped": lambda table: json.dumps(table, sort_keys=True, ensure_ascii=False),
    "escaped keys": lambda table: json.dumps(table).replace('"name": "a', '"n\\u0061me": "\\u0061'),
}


@pytest.fixture
def table(monkeypatch):
    """Return rows full of false seams, for chunks of a few rows."""
    monkeypatch.setattr(rows, "_CHUNK_BYTES", 512)
    rng = np.random.default_rng(0)
    return [
        {
            "token": str(index),
            "note": 'é"},{"name":"a1"},{' * int(rng.integers(9)),
            "nested": [{"name": "a1"}] * int(rng.choice([0, 2, 150], p=[0.5, 0.48, 0.02])),
            "name": f"a{rng.integers(20)}",
        }
        for index in range(400)
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_rows_that_json_does(tmp_path, table, layout):
    path = tmp_path / "table.json"
    path.write_bytes(LAYOUTS[layout](table).encode())
    assert [row.token for row in rows.read_rows(path, Scene)] == [row["token"] for row in table]
    for names in ({"a1"}, {"a2", "a19", "absent"}, {"absent"}, set()):
        found = rows.select_rows(path, Scene, "name", names)
        assert [row.token for row in found] == [r["token"] for r in table if r["name"] in names]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text[:-1],
        lambda text: "",
        lambda text: "{" + text[1:],
        lambda text: text.replace('"token": "200"', '"token" "200"'),
        lambda text: text.replace('"name": "a7"}', '"name": 7}'),
    ],
)
def test_broken_table_is_named(tmp_path, table, spoil):
    path = tmp_path / "table.json"
    path.write_text(spoil(json.dumps(table)))
    with pytest.raises(VoxtideError, match=r"table\.json is not a whole table"):
        rows.select_rows(path, Scene, "name", ["a1"])


def test_changed_table_is_read_afresh(tmp_path):
    path = tmp_path / "table.json"
    for name in ("one", "another"):
        path.write_text(json.dumps([{"token": "t", "name": name}]))
        assert rows.select_rows(path, Scene, "name", [name]) == [Scene("t", name)]


def test_large_table_is_never_held_whole(tmp_path):
    path = tmp_path / "table.json"
    path.write_text(json.dumps([{"token": str(i), "name": "n" * 400} for i in range(40_000)]))
    tracemalloc.start()
    found = rows.select_rows(path, Scene, "token", ["31234"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 1
    assert peak < path.stat().st_size / 8
