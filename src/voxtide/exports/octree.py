"""A dense block of states as the nodes of OctoMap's tree.

A node is a 16-bit word with two bits for each child: 0 unknown, 1 a free leaf, 2 an occupied leaf,
3 an inner node. The first three are `State`'s own values. Each level is built from the one below
for all nodes at once. Depth-first order is then a sort by the Morton code of each node's lowest
corner, with a parent before the children that share its corner.
"""

import itertools

import numpy as np

from voxtide.core.arrays import I64, U8, Array

DEPTH = 16
_INNER = 3
_ALL_ALIKE = 0x5555  # times a child's code
_CHILDREN = list(itertools.product((0, 1), repeat=3))


def encode_tree(state: U8, first_key: I64) -> tuple[int, bytes]:
    """Return the node count and bytes of (X, Y, Z) states whose first voxel has the (3,) key."""
    words, places = [], []
    for depth in reversed(range(DEPTH)):
        word, first_key = _parents(state, first_key), first_key >> 1
        state = (word & 3).astype(np.uint8)
        inner = np.flatnonzero((word != (word & 3) * _ALL_ALIKE) | (state == _INNER))
        state.ravel()[inner] = _INNER
        words.append(word.ravel()[inner])
        places.append(_morton(inner, word.shape, first_key) << 3 * (DEPTH - depth) + 4 | depth)
    nodes = np.concatenate(words)[np.argsort(np.concatenate(places))]
    children = int(np.bitwise_count((nodes | nodes >> 1) & _ALL_ALIKE).sum())
    return children + (len(nodes) > 0), nodes.astype("<u2").tobytes()


def _parents(codes: U8, first_key: I64) -> Array:
    before = first_key & 1
    codes = np.pad(codes, np.column_stack([before, (before + codes.shape) & 1]))
    word = np.zeros([n // 2 for n in codes.shape], np.uint16)
    for x, y, z in _CHILDREN:
        word |= np.left_shift(codes[x::2, y::2, z::2], 2 * (x + 2 * y + 4 * z), dtype=np.uint16)
    return word


def _morton(cells: I64, shape: tuple[int, ...], first_key: I64) -> I64:
    """Return the interleaved bits of the keys of flat `cells`, with x the lowest."""
    bits, codes = np.arange(DEPTH), np.zeros(len(cells), np.int64)
    for axis, index in enumerate(np.unravel_index(cells, shape)):
        keys = first_key[axis] + np.arange(shape[axis])
        codes |= ((keys[:, None] >> bits & 1) << 3 * bits + axis).sum(axis=1)[index]
    return codes
