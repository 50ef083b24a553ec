"""Seeded damage to a file: to its bytes, and to the values inside where its type is known."""

import io
import json
import re
import struct
import zipfile

import numpy as np

NUMBERS = (
    *("0", "-1", "nan", "inf", "-inf", "1e308", "-1e39", "1e-320", "1e18", "3e9", "0.5", "256"),
    *("4294967296", "9223372036854775808", "9" * 5000, "", "x", "true", "[]", '"1"', "1_0"),
    *("\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT THREE}", "2299-01-01T00:00:00", "1e-99999999"),
)
VALUES = (None, True, -1, 0, 2**70, 1e308, 1e-320, 1e12, "", "a\0b", "x" * 5000, "../..", [], {})
WORDS = (b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0" * 8, b"\0\0\0\x80", b"\0\0\0\x30", b"\0\0\xc0\x7f")
WORDS += tuple(struct.pack("<d", value) for value in (np.nan, np.inf, 1e300, -1e12, 1e-300))
DEEP = b"[" * 20_000 + b"]" * 20_000
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


def damaged(content, suffix, rng):
    """Return `content` with one fault. `rng` is a `random.Random`."""
    ways = [_cut, _flipped, _overwritten, _spliced]
    if b"\0" not in content[:100] and _NUMBER.search(content):
        ways += [_number, _number, _number, _line, _nested]
    ways += [_INSIDE[suffix]] * 4 if suffix in _INSIDE else []
    return rng.choice(ways)(content, rng)


def _cut(content, rng):
    return content[: rng.randrange(len(content))]


def _flipped(content, rng):
    changed = bytearray(content)
    changed[_place(content, rng)] ^= 1 << rng.randrange(8)
    return bytes(changed)


def _overwritten(content, rng):
    at, word = _place(content, rng), rng.choice(WORDS)
    return (content[:at] + word + content[at + len(word) :])[: len(content)]


def _spliced(content, rng):
    start = _place(content, rng)
    return content[:start] + content[max(start + rng.randint(-40, 40), 0) :]


def _place(content, rng):
    """Return a byte's index: more often near an end, where headers and indices are."""
    near = rng.randrange(min(len(content), 400))
    return rng.choice([near, len(content) - 1 - near, *rng.choices(range(len(content)), k=2)])


def _number(content, rng, choices=NUMBERS):
    found = rng.choice(list(_NUMBER.finditer(content)))
    return content[: found.start()] + rng.choice(choices).encode() + content[found.end() :]


def _nested(content, rng):
    return _number(content, rng, [DEEP.decode(), '{"a":' * 20_000 + "1" + "}" * 20_000])


def _line(content, rng):
    lines = content.split(b"\n")
    at = rng.randrange(len(lines))
    lines[at : at + 1] = rng.choice([[], [lines[at]] * 2, [lines[at][: len(lines[at]) // 2]]])
    return b"\n".join(lines)


def _in_json(content, rng):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    root = [json.loads(content)]
    node, key = rng.choice(list(places(root)))
    node[key] = rng.choice(VALUES)
    if node is not root and rng.random() < 0.2:
        del node[key]
    return json.dumps(root[0]).encode()


def _other_array(array, rng):
    if rng.random() < 0.4 and array.size and array.dtype.kind in "biuf":
        value = rng.choice([np.nan, np.inf, 1e300, -1, 255, 2**40, 0.5, 1e-300, 0])
        changed = array.astype(float if isinstance(value, float) else np.result_type(array, "i8"))
        changed.flat[rng.choice([rng.randrange(array.size), slice(None)])] = value
        return changed
    if rng.random() < 0.5:
        return rng.choice([array.T, array[None], array.ravel(), array.ravel()[:0], array.flat[0]])
    kind = rng.choice(["?", "i1", ">u8", "f2", ">f4", "c8", "S1", "m8[s]", "f4,f4"])
    with np.errstate(all="ignore"):
        return array.astype(kind) if array.dtype.kind in "biuf" else array


def _in_npy(content, rng):
    array = np.load(io.BytesIO(content), allow_pickle=True)
    np.save(buffer := io.BytesIO(), _other_array(array, rng))
    return buffer.getvalue()


def _in_zip(content, rng):
    """Damage or drop one member, under a checksum that holds."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice(list(members))
    members[name] = damaged(members[name], name[-4:], rng)
    if rng.random() < 0.1:
        del members[name]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return buffer.getvalue()


def _in_feather(content, rng):
    import pyarrow as pa

    table = pa.ipc.open_file(content).read_all()
    columns, name = table.to_pydict(), rng.choice(table.column_names)
    value = rng.choice([None, np.nan, np.inf, 1e300, 1e-300, -1, 0, 2**62, "x", [1]])
    columns[name] = [value] * len(table)
    table = pa.table(columns).slice(0, rng.choice([0, *[None] * 5]))
    with pa.ipc.new_file(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return buffer.getvalue()


_INSIDE = {".json": _in_json, ".npy": _in_npy, ".npz": _in_zip, ".zip": _in_zip}
_INSIDE[".feather"] = _in_feather
