"""Argoverse 2's Feather tables, as NumPy columns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from voxtide.core.arrays import F64, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.core.poses import poses_from_quaternions
from voxtide.readers.files import reading, require_size
from voxtide.readers.sound import is_pose

POSE = dict.fromkeys(("tx_m", "ty_m", "tz_m", "qx", "qy", "qz", "qw"), float)
_MAX_MB = 256  # the data set's largest tables have a few megabytes
_REMEDY = "Download it again."


def read_columns(path: Path, kinds: Mapping[str, type]) -> dict[str, Array]:
    """Return the named columns, each of which must hold its kind: int, float or str."""
    with needs_extra("formats", "Reading Argoverse 2"):
        import pyarrow

    with reading(path):
        require_size(path, path.stat().st_size, _MAX_MB)
        packed = path.read_bytes()
    try:
        reader, batches, size = pyarrow.ipc.open_file(packed), [], 0
        for index in range(reader.num_record_batches):
            batches.append(reader.get_batch(index))
            require_size(path, size := size + batches[-1].get_total_buffer_size(), _MAX_MB)
        table = pyarrow.Table.from_batches(batches, reader.schema)
        table.validate(full=True)  # the row counts against the bytes that are there
        return {name: _column(path, table, name, kind) for name, kind in kinds.items()}
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise VoxtideError(f"{path} is cut or is not a Feather table: {error}. {_REMEDY}") from None


def poses_in(path: Path, columns: Mapping[str, Array]) -> F64:
    """Return the (N, 4, 4) transforms in a table's `POSE` columns."""
    rows = np.stack([columns[name] for name in POSE], axis=1).astype(np.float64)
    if not all(sound := list(map(is_pose, rows.tolist()))):
        raise VoxtideError(
            f"{path}, row {sound.index(False)}: the pose is not a rotation and a place. {_REMEDY}"
        )
    return poses_from_quaternions(rows[:, :3], rows[:, 3:])


def _column(path: Path, table: Any, name: str, kind: type) -> Array:
    if table.column_names.count(name) != 1:
        raise VoxtideError(f"{path} has no column {name}. {_REMEDY}")
    column = table[name]
    values = column.to_numpy()
    if kind is str and all(isinstance(value, str) for value in values):
        values = values.astype(np.str_)
    if values.dtype.kind not in {int: "iu", float: "iuf", str: "U"}[kind] and len(values):
        raise VoxtideError(
            f"{path}: the column {name} holds {column.type} or gaps, not {kind.__name__}. {_REMEDY}"
        )
    return np.asarray(values)
