"""sensor_msgs/PointCloud2, in any layout."""

from typing import Any

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds import Cloud, cloud_from_fields

_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"], 1))
_REMEDY = "Mend the node that published it, or filter that message out."


def decode_cloud(message: Any, name: str) -> Cloud:
    """Return a message's points, one for each of its rows and columns."""
    if message.height * message.width == 0:
        return cloud_from_fields({axis: np.empty(0, np.float32) for axis in "xyz"}, name)
    shape, strides = (message.height, message.width), (_row_step(message, name), message.point_step)
    columns: dict[str, Array] = {}
    for field in message.fields:
        if field.datatype not in _TYPES or field.name in columns:
            continue
        # Of a field with a count above 1, such as several echoes, this takes the first.
        dtype = np.dtype((">" if message.is_bigendian else "<") + _TYPES[field.datatype])
        if field.offset + dtype.itemsize > message.point_step:
            raise VoxtideError(
                f"{name} has the field {field.name!r} at byte {field.offset}, which does not fit "
                f"its point_step of {message.point_step}. {_REMEDY}"
            )
        column = np.ndarray(shape, dtype, message.data, field.offset, strides)
        columns[field.name] = column.reshape(-1).astype(dtype.newbyteorder("="), copy=False)
    return cloud_from_fields(columns, name)


def _row_step(message: Any, name: str) -> int:
    """Return the bytes from row to row: as stated, unless the data's length says otherwise."""
    height, size = int(message.height), len(message.data)
    packed, stated = int(message.width * message.point_step), int(message.row_step)
    if size < height * packed:
        raise VoxtideError(
            f"{name} has {size} bytes of data, but {height} x {message.width} points of "
            f"{message.point_step} bytes need {height * packed}. {_REMEDY}"
        )
    if height == 1 or size == height * packed:
        return packed
    # The last row may lack its padding, and a publisher may send a buffer that is too long.
    if stated >= packed and (height - 1) * stated + packed <= size < height * (stated + 1):
        return stated
    if size % height == 0 and not packed <= stated <= size // height:
        return size // height
    if stated >= packed and size % height and size > height * stated:
        return stated
    raise VoxtideError(
        f"{name} has {size} bytes of data, which its {height} rows with a row_step of {stated} do "
        f"not explain. {_REMEDY}"
    )
