"""A confusion matrix that skips, 64 at a time, the voxels that are free on both sides."""

import numpy as np

from voxtide.core.arrays import I64, Array
from voxtide.kernels.bits import at, count_ones
from voxtide.kernels.jit import inline, kernel


def packed(flags: Array) -> I64:
    """Return an array's truth values in C order, 64 to a word, and at least one word of zeros."""
    octets = np.packbits(flags.reshape(-1), bitorder="little")
    words = np.zeros(len(octets) // 8 + 2, np.int64)
    words.view(np.uint8)[: len(octets)] = octets
    return words


@inline
def lowest_bit(word: int) -> int:
    """Return the position of the lowest set bit."""
    return int(count_ones(~word & (word - 1)))


@inline
def bin_of(label: int, ids: int) -> int:
    """Return a label below `ids` as it is, and any other as `ids + 1`."""
    return np.int64(label) if at(label) < at(ids) else ids + 1  # type: ignore[return-value]


@kernel
def confusion(
    scored: I64, true_solid: I64, predicted_solid: I64, truth: Array, prediction: Array, ids: int
) -> I64:
    """Count the scored voxels by true label (row) and predicted label (column).

    The first three arguments are `packed`, and the labels flat. After the `ids` labels come two
    more rows and columns: not solid, and solid with a label out of range.
    """
    side = ids + 2
    counts = np.zeros(side * side, np.int64)
    empty = 0
    for index in range(len(scored)):
        true_word, predicted_word = true_solid[index], predicted_solid[index]
        todo = scored[index] & (true_word | predicted_word)
        empty += count_ones(scored[index] ^ todo)
        while todo:
            bit = lowest_bit(todo)
            todo &= todo - 1
            row = bin_of(truth[at(index * 64 + bit)], ids)
            column = bin_of(prediction[at(index * 64 + bit)], ids)
            row = row if true_word >> bit & 1 else ids
            column = column if predicted_word >> bit & 1 else ids
            counts[at(row * side + column)] += 1
    counts[ids * side + ids] = empty
    return counts.reshape(side, side)
