"""Tiles of voxels held as bits, which both sensor models and all their kernels share.

A tile is 16 x 16 columns of 64 voxels. A column is one int64 whose bit z is voxel z, so a tile
is 256 words and one operation updates a whole column. A voxel's place in its tile is the 14-bit
number `column * 64 + z`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from voxtide.core.arrays import I64
from voxtide.kernels.jit import inline

TILE_SHAPE = (16, 16, 64)
COLUMNS = 256
PLACE_BITS = 14
PLACE_MASK = (1 << PLACE_BITS) - 1

KEY_REACH = (1 << 23, 1 << 23, 1 << 12)
"""How many tiles a key can name on either side of the map's anchor, along x, y and z."""


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_: Any, word: Any) -> Any:
    """Return the number of set bits, in one instruction."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the element at a flat index into the cache. The index may be out of bounds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.int64), emit


@inline
def at(index: int) -> int:
    """Mark an index as not negative, which spares Numba's wrap-around test."""
    return np.uint64(index)  # type: ignore[return-value]


@inline
def place_of(x: int, y: int, z: int) -> int:
    """Return a voxel's place in its tile."""
    return (x & 15) << 10 | (y & 15) << 6 | z & 63


@inline
def is_set(tile: I64, place: int) -> bool:
    """Return one voxel's bit."""
    return bool(tile[at(place >> 6)] >> (place & 63) & 1)


@inline
def set_bit(tile: I64, place: int) -> None:
    """Set one voxel's bit."""
    tile[at(place >> 6)] |= 1 << (place & 63)


@inline
def key_of(x: int, y: int, z: int) -> int:
    """Return the key of the tile that holds a voxel, or -1 past the map's reach.

    The low two bits are left clear, for a model that splits its tiles into layers.
    """
    x, y, z = (x >> 4) + KEY_REACH[0], (y >> 4) + KEY_REACH[1], (z >> 6) + KEY_REACH[2]
    return -1 if (x | y) >> 24 or z >> 13 else x << 39 | y << 15 | z << 2


@inline
def corner_of(key: int) -> tuple[int, int, int]:
    """Return the lowest voxel of a key's tile."""
    x, y, z = key >> 39, key >> 15 & 0xFFFFFF, key >> 2 & 0x1FFF
    return (x - KEY_REACH[0]) << 4, (y - KEY_REACH[1]) << 4, (z - KEY_REACH[2]) << 6


@inline
def find_slot(keys: I64, slots: I64, key: int) -> int:
    """Return the slot that goes with `key` in the sorted `keys`. Slot 0, always empty, if none."""
    low, count = 0, len(keys)
    while count > 1:
        half = count >> 1
        low += half if keys[at(low + half)] <= key else 0
        count -= half
    return int(slots[at(low)]) if count and keys[at(low)] == key else 0
